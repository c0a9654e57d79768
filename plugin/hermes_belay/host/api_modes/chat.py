"""OpenAI's Chat Completions."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from types import SimpleNamespace
from typing import Any

from .base import ApiMode, Request, is_early_claude, signature_of

# Mistral's models refuse a user's message straight after a tool's. For Gemini, Hermes fuses the two into one
# content, which Gemini 3 answers with nothing.
_NEEDS_A_TURN_BETWEEN = re.compile("stral|[mp]ixtral|gemini", re.I)
_PREPARED = "_moa_prepared_request"


class ChatCompletions(ApiMode):
    name = "chat_completions"

    def with_system(self, request: Request, text: str) -> Request:
        messages = list(request["messages"])
        if (first := messages[0]).get("role") in ("system", "developer"):
            messages[0] = first | {"content": self._extended(first["content"], text)}
        else:
            messages.insert(0, {"role": "system", "content": text})
        return request | {"messages": messages}

    def with_data(self, request: Request, text: str) -> Request:
        messages = request["messages"]
        if messages[-1].get("role") == "tool" and _NEEDS_A_TURN_BETWEEN.search(request.get("model", "")):
            request = request | {"messages": [*messages, {"role": "assistant", "content": "Noted."}]}
        return super().with_data(request, text)

    def rewrite(self, request: Request, edit: Callable[[Request], Request]) -> Request:
        """With `provider: moa`, Hermes sends a prepared copy, whose closing advice moves at every step."""
        if not (prepared := request.get(_PREPARED)):
            return edit(request)
        messages = prepared["messages"]
        end = len(messages) - (messages[-1] == {"role": "user", "content": prepared.get("guidance")})
        edited = edit(request | {"messages": messages[:end]})
        messages = [*edited["messages"], *messages[end:]]
        return edited | {"messages": messages, _PREPARED: prepared | {"messages": messages}}

    def thinking_in(self, request: Request) -> set[str]:
        """Gateways such as OpenRouter pass Claude's signed thinking on as `reasoning_details`."""
        if is_early_claude(request) or "claude" not in request.get("model", ""):
            return set()
        return {signature for message in request["messages"] for signature in _signatures(message)}

    def without_thinking(self, request: Request, signatures: Collection[str]) -> Request:
        messages = [
            message
            if _signatures(message).isdisjoint(signatures)
            else {key: value for key, value in message.items() if key != "reasoning_details"}
            for message in request["messages"]
        ]
        return request | {"messages": messages}

    def answer(self, text: str, model: str) -> object:
        return _response(model, "stop", content=text, tool_calls=None)

    def tool_call(self, call_id: str, tool: str, arguments: Mapping[str, str], model: str) -> object:
        function = SimpleNamespace(name=tool, arguments=json.dumps(arguments))
        call = SimpleNamespace(id=call_id, type="function", function=function)
        return _response(model, "tool_calls", content=None, tool_calls=[call])


def _signatures(message: Mapping[str, Any]) -> set[str]:
    return {signature_of(detail) for detail in message.get("reasoning_details") or ()} - {""}


def _response(model: str, finish_reason: str, **message: object) -> object:
    said = SimpleNamespace(role="assistant", **message)
    choice = SimpleNamespace(index=0, finish_reason=finish_reason, message=said)
    return SimpleNamespace(choices=[choice], model=model, usage=None)
