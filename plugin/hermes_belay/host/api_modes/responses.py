"""OpenAI's Responses."""

import json
from collections.abc import Mapping
from types import SimpleNamespace

from .base import ApiMode, Request


class Responses(ApiMode):
    name = "codex_responses"
    transcript_key = "input"
    text_part = "input_text"

    def with_system(self, request: Request, text: str) -> Request:
        return request | {"instructions": self._extended(request.get("instructions"), text)}

    def answer(self, text: str, model: str) -> object:
        content = [SimpleNamespace(type="output_text", text=text)]
        return _response(model, text, type="message", role="assistant", content=content)

    def tool_call(self, call_id: str, tool: str, arguments: Mapping[str, str], model: str) -> object:
        return _response(
            model, "", type="function_call", call_id=call_id, name=tool, arguments=json.dumps(arguments)
        )

    def has_bound_reasoning(self, request: Request) -> bool:
        """OpenAI drops a reasoning item whose prefix has changed, so we need strip none."""
        return any(item.get("type") == "reasoning" for item in request["input"])

    def with_data(self, request: Request, text: str) -> Request:
        """The text is an item of its own. Hermes lets through no other role for it than the user's."""
        return request | {"input": [*request["input"], {"role": "user", "content": text}]}


def _response(model: str, output_text: str, **item: object) -> object:
    output = [SimpleNamespace(status="completed", **item)]
    return SimpleNamespace(
        status="completed", output=output, output_text=output_text, model=model, usage=None
    )
