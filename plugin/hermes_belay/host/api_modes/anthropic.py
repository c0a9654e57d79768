"""Anthropic's Messages."""

from collections.abc import Mapping
from types import SimpleNamespace

from .base import ApiMode, Request


class AnthropicMessages(ApiMode):
    name = "anthropic_messages"

    def with_system(self, request: Request, text: str) -> Request:
        return request | {"system": self._extended(request.get("system"), text)}

    def answer(self, text: str, model: str) -> object:
        return _response(model, "end_turn", type="text", text=text)

    def tool_call(self, call_id: str, tool: str, arguments: Mapping[str, str], model: str) -> object:
        return _response(model, "tool_use", type="tool_use", id=call_id, name=tool, input=dict(arguments))


def _response(model: str, stop_reason: str, **block: object) -> object:
    return SimpleNamespace(
        content=[SimpleNamespace(**block)], stop_reason=stop_reason, model=model, usage=None
    )
