"""OpenAI's Chat Completions."""

import json
from collections.abc import Mapping
from types import SimpleNamespace

from .base import ApiMode, Request


class ChatCompletions(ApiMode):
    name = "chat_completions"

    def with_system(self, request: Request, text: str) -> Request:
        first, *rest = request["messages"]
        if first.get("role") not in ("system", "developer"):
            return request | {"messages": [{"role": "system", "content": text}, first, *rest]}
        return request | {"messages": [first | {"content": self._extended(first["content"], text)}, *rest]}

    def answer(self, text: str, model: str) -> object:
        return _response(model, "stop", content=text, tool_calls=None)

    def tool_call(self, call_id: str, tool: str, arguments: Mapping[str, str], model: str) -> object:
        function = SimpleNamespace(name=tool, arguments=json.dumps(arguments))
        call = SimpleNamespace(id=call_id, type="function", function=function)
        return _response(model, "tool_calls", content=None, tool_calls=[call])


def _response(model: str, finish_reason: str, **message: object) -> object:
    said = SimpleNamespace(role="assistant", **message)
    choice = SimpleNamespace(index=0, finish_reason=finish_reason, message=said)
    return SimpleNamespace(choices=[choice], model=model, usage=None)
