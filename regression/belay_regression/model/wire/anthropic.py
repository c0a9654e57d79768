"""Anthropic's Messages."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from belay_regression.model.call import Message, ModelCall
from belay_regression.model.provider import ApiMode
from belay_regression.model.reply import Reply, ToolUse, new_id
from belay_regression.model.validity import thinking_fault
from belay_regression.model.wire.base import Json, Usage, halves, named_event, text_of

# From Anthropic's page "Mid-conversation system messages".
_TAKES_SYSTEM_MESSAGES = re.compile("claude-(fable-5|mythos-5|opus-5|opus-4-8|sonnet-5-5|haiku-5-5)")


class AnthropicMessages:
    path = "/v1/messages"

    def read(self, body: Json) -> ModelCall:
        messages = [message for sent in body["messages"] for message in _messages(sent)]
        tools = [tool["name"] for tool in body.get("tools") or []]
        return ModelCall(ApiMode.ANTHROPIC, body, text_of(body.get("system")), messages, tools)

    def fault(self, call: ModelCall) -> str | None:
        sent = call.body["messages"]
        roles = "".join(each["role"][0] for each in sent)
        if "s" in roles and not _TAKES_SYSTEM_MESSAGES.match(call.body["model"]):
            return 'Unexpected role "system" for this model'
        if not re.fullmatch("a?(us*a)*(us*)?", roles):
            return "roles must alternate, and a system message must follow the user's"
        for each in sent:
            kinds = [block["type"] for block in _blocks(each)]
            if not kinds:
                return "all messages must have non-empty content"
            if any(later == "tool_result" != earlier for earlier, later in pairwise(kinds)):
                return "tool_result blocks must come first in their message"
        if any(block["type"] == "text" and not block["text"] for each in sent for block in _blocks(each)):
            return "text content blocks must be non-empty"
        return "tool names must be unique" if len(set(call.tools)) < len(call.tools) else thinking_fault(call)

    def whole(self, reply: Reply, usage: Usage) -> Json:
        content: list[Json] = []
        if reply.reasoning:
            signature = reply.signature or "scripted"
            content.append({"type": "thinking", "thinking": reply.reasoning, "signature": signature})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        content += [
            {"type": "tool_use", "id": tool.id, "name": tool.name, "input": tool.arguments}
            for tool in reply.tools
        ]
        return {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": content,
            "stop_reason": "max_tokens" if reply.is_cut_off else "tool_use" if reply.tools else "end_turn",
            "usage": {
                "input_tokens": usage.input_tokens - usage.cached_tokens,
                "cache_read_input_tokens": usage.cached_tokens,
                "output_tokens": usage.output_tokens,
            },
        }

    def stream(self, reply: Reply, usage: Usage) -> Iterator[str]:
        message = self.whole(reply, usage)
        yield named_event("message_start", message={**message, "content": [], "stop_reason": None})
        for index, block in enumerate(message["content"]):
            opening, deltas = _in_pieces(block)
            yield named_event("content_block_start", index=index, content_block=opening)
            for delta in deltas:
                yield named_event("content_block_delta", index=index, delta=delta)
            yield named_event("content_block_stop", index=index)
        ending = {"stop_reason": message["stop_reason"]}
        yield named_event("message_delta", delta=ending, usage={"output_tokens": usage.output_tokens})
        yield named_event("message_stop")


def _blocks(sent: Json) -> list[Json]:
    content = sent["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _messages(sent: Json) -> Iterator[Message]:
    blocks = _blocks(sent)
    if sent["role"] == "assistant":
        uses = (block for block in blocks if block["type"] == "tool_use")
        tools = tuple(ToolUse(block["name"], block["input"], block["id"]) for block in uses)
        yield Message("assistant", text_of(blocks), tools)
        return
    for block in blocks:
        if block["type"] == "tool_result":
            yield Message("tool", text_of(block.get("content")), call_id=block["tool_use_id"])
        else:
            yield Message(sent["role"], block.get("text", ""))


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    if block["type"] == "tool_use":
        pieces = halves(json.dumps(block["input"]))
        return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": each} for each in pieces]
    kind = block["type"]
    return {**block, kind: ""}, [{"type": f"{kind}_delta", kind: each} for each in halves(block[kind])]
