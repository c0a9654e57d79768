"""What the modes share. A request is Hermes's own object, so every edit makes a copy."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

Request = dict[str, Any]

_TOKEN_PARTS = (
    "prompt_tokens",
    "completion_tokens",
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


class ApiMode(ABC):
    name: ClassVar[str]
    """Hermes's own, as in `model.api_mode`."""
    transcript_key: ClassVar[str] = "messages"
    text_part: ClassVar[str] = "text"

    @abstractmethod
    def with_system(self, request: Request, text: str) -> Request: ...

    @abstractmethod
    def answer(self, text: str, model: str) -> object:
        """A response, as if the model had said this."""

    @abstractmethod
    def tool_call(self, call_id: str, tool: str, arguments: Mapping[str, str], model: str) -> object:
        """A response, as if the model had asked for this call."""

    def with_note(self, request: Request, text: str) -> Request:
        *earlier, last = request[self.transcript_key]
        key = self._note_key(last)
        ending = [last | {key: self._extended(last.get(key), text)}] if key else [last, _from_user(text)]
        return request | {self.transcript_key: [*earlier, *ending]}

    def latest_messages(self, request: Request) -> str:
        return str(request[self.transcript_key][-2:])

    def tool_names(self, request: Request) -> set[str]:
        return {_name_of(tool) for tool in request.get("tools") or ()}

    def without_tools(self, request: Request, names: Collection[str]) -> Request:
        if kept := [tool for tool in request.get("tools") or () if _name_of(tool) not in names]:
            return request | {"tools": kept}
        return {k: v for k, v in request.items() if k not in ("tools", "tool_choice", "parallel_tool_calls")}

    def _note_key(self, message: Mapping[str, Any]) -> str | None:
        """Where this message can take a note; None if the model wrote it."""
        return "content" if message.get("role") in ("user", "tool") else None

    def _extended(self, content: object, text: str) -> object:
        if isinstance(content, list):
            return [*content, {"type": self.text_part, "text": text}]
        return f"{content}\n\n{text}" if content else text


def tokens_of(response: object) -> int:
    usage = getattr(response, "usage", None)

    def count(name: str) -> int:
        value = usage.get(name) if isinstance(usage, Mapping) else getattr(usage, name, None)
        return max(0, value) if isinstance(value, int) else 0

    return count("total_tokens") or sum(map(count, _TOKEN_PARTS))


def _from_user(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}


def _name_of(tool: Mapping[str, Any]) -> str:
    # With an Anthropic subscription, Hermes sends every tool as if it came from MCP.
    return str(tool.get("function", tool).get("name", "")).removeprefix("mcp__").removeprefix("mcp_")
