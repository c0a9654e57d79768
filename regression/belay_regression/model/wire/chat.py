"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterator
from itertools import pairwise

from belay_regression.model.call import Message, ModelCall
from belay_regression.model.provider import ApiMode
from belay_regression.model.reply import Reply, ToolUse, new_id
from belay_regression.model.validity import thinking_fault
from belay_regression.model.wire.base import Json, Usage, arguments_of, halves, text_of

_SYSTEM_ROLES = ("system", "developer")


class ChatCompletions:
    path = "/v1/chat/completions"

    def read(self, body: Json) -> ModelCall:
        sent = body["messages"]
        system = "\n".join(text_of(each["content"]) for each in sent if each["role"] in _SYSTEM_ROLES)
        messages = [_message(each) for each in sent if each["role"] not in _SYSTEM_ROLES]
        tools = [tool["function"]["name"] for tool in body.get("tools") or []]
        return ModelCall(ApiMode.CHAT, body, system, messages, tools)

    def fault(self, call: ModelCall) -> str | None:
        if len(set(call.tools)) < len(call.tools):
            return "tool names must be unique"
        strangers = {message.role for message in call.messages} - {"user", "assistant", "tool"}
        if strangers:
            return f"unknown role {strangers.pop()}"
        roles = [message.role for message in call.messages]
        if "stral" in call.body["model"] and ("tool", "user") in pairwise(roles):  # Mistral's models
            return "Unexpected role 'user' after role 'tool'"
        return thinking_fault(call)

    def whole(self, reply: Reply, usage: Usage) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or None}
        if reply.reasoning:
            message["reasoning_content"] = reply.reasoning
        if reply.signature:
            detail = {"type": "reasoning.text", "text": reply.reasoning, "signature": reply.signature}
            message["reasoning_details"] = [detail]
        if reply.tools:
            message["tool_calls"] = [_tool_call(tool) for tool in reply.tools]
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
        return {**_envelope("chat.completion"), "choices": [choice], "usage": _usage(usage) | reply.bill}

    def stream(self, reply: Reply, usage: Usage) -> Iterator[str]:
        deltas: list[Json] = [{"role": "assistant"}]
        deltas += [{"reasoning_content": piece} for piece in halves(reply.reasoning)]
        deltas += [{"content": piece} for piece in halves(reply.text)]
        deltas += [{"tool_calls": [{"index": at, **_tool_call(tool)}]} for at, tool in enumerate(reply.tools)]
        chunks: list[Json] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": _finish_reason(reply)}]})
        chunks.append({"choices": [], "usage": _usage(usage) | reply.bill})
        envelope = _envelope("chat.completion.chunk")
        for chunk in chunks:
            yield f"data: {json.dumps({**envelope, **chunk})}\n\n"
        yield "data: [DONE]\n\n"


def _message(sent: Json) -> Message:
    tools = tuple(
        ToolUse(call["function"]["name"], arguments_of(call["function"]["arguments"]), call["id"])
        for call in sent.get("tool_calls") or []
    )
    return Message(sent["role"], text_of(sent.get("content")), tools, sent.get("tool_call_id", ""))


def _tool_call(tool: ToolUse) -> Json:
    function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
    return {"id": tool.id, "type": "function", "function": function}


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.is_cut_off else "tool_calls" if reply.tools else "stop"


def _envelope(kind: str) -> Json:
    return {"id": new_id("chatcmpl"), "object": kind, "created": 0, "model": "scripted"}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
