"""OpenAI's Responses."""

import json
from collections.abc import Iterator
from dataclasses import replace

from belay_regression.model.call import Message, ModelCall
from belay_regression.model.provider import ApiMode
from belay_regression.model.reply import Reply, ToolUse, new_id
from belay_regression.model.wire.base import Json, Usage, arguments_of, halves, named_event, text_of


class Responses:
    path = "/v1/responses"

    def read(self, body: Json) -> ModelCall:
        items = body["input"]
        messages: list[Message] = []
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
            _add(item, messages)
        tools = [tool.get("name", tool["type"]) for tool in body.get("tools") or []]
        return ModelCall(ApiMode.RESPONSES, body, body.get("instructions") or "", messages, tools)

    def fault(self, call: ModelCall) -> str | None:
        items = call.body["input"]
        for item in items if isinstance(items, list) else []:
            parts = item.get("content") if item.get("role") == "user" else item.get("output")
            if isinstance(parts, list) and any(not part["type"].startswith("input_") for part in parts):
                return "the parts of user messages and tool outputs must be of the input_ kinds"
        return None

    def whole(self, reply: Reply, usage: Usage) -> Json:
        return {
            "id": new_id("resp"),
            "object": "response",
            "created_at": 0,
            "model": "scripted",
            "status": "incomplete" if reply.is_cut_off else "completed",
            **({"incomplete_details": {"reason": "max_output_tokens"}} if reply.is_cut_off else {}),
            "output": list(_output(reply)),
            "usage": {
                "input_tokens": usage.input_tokens,
                "input_tokens_details": {"cached_tokens": usage.cached_tokens},
                "output_tokens": usage.output_tokens,
                "total_tokens": usage.total_tokens,
                **reply.bill,
            },
        }

    def stream(self, reply: Reply, usage: Usage) -> Iterator[str]:
        response = self.whole(reply, usage)
        yield named_event("response.created", response={**response, "status": "in_progress", "output": []})
        for index, item in enumerate(response["output"]):
            yield named_event("response.output_item.added", output_index=index, item=item)
            for piece in halves(item["content"][0]["text"]) if item["type"] == "message" else []:
                place = {"item_id": item["id"], "output_index": index, "content_index": 0}
                yield named_event("response.output_text.delta", delta=piece, **place)
            yield named_event("response.output_item.done", output_index=index, item=item)
        yield named_event(f"response.{response['status']}", response=response)


def _add(item: Json, messages: list[Message]) -> None:
    kind = item.get("type", "message")
    if kind == "message":
        messages.append(Message(item["role"], text_of(item["content"])))
    elif kind == "function_call_output":
        messages.append(Message("tool", text_of(item["output"]), call_id=item["call_id"]))
    elif kind == "function_call":
        # Here each call is an item of its own; elsewhere a batch is one message.
        joined = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant")
        tool = ToolUse(item["name"], arguments_of(item["arguments"]), item["call_id"])
        messages.append(replace(joined, tools=(*joined.tools, tool)))


def _output(reply: Reply) -> Iterator[Json]:
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        yield {"type": "reasoning", "id": new_id("rs"), "summary": summary, "encrypted_content": new_id("e")}
    for text, phase in ((reply.commentary, {"phase": "commentary"}), (reply.text, {})):
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            message = {"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed"}
            yield {**message, **phase, "content": content}
    for tool in reply.tools:
        yield {
            "type": "function_call",
            "id": new_id("fc"),
            "call_id": tool.id,
            "name": tool.name,
            "arguments": json.dumps(tool.arguments),
            "status": "completed",
        }
