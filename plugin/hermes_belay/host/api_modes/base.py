"""What the modes share. A request is Hermes's own object, so every edit makes a copy."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, Self

Request = dict[str, Any]

# These do not check thinking against the messages before it, and need it in the middle of a tool loop.
_EARLY_CLAUDE = re.compile(r"claude-(3|[a-z]+-4)")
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
    base_url = ""

    def at(self, base_url: str) -> Self:
        """Some rules depend on who serves the API."""
        mode = type(self)()
        mode.base_url = base_url
        return mode

    @abstractmethod
    def with_system(self, request: Request, text: str) -> Request: ...

    @abstractmethod
    def answer(self, text: str, model: str) -> object:
        """The response looks as if the model had said this."""

    @abstractmethod
    def tool_call(self, call_id: str, tool: str, arguments: Mapping[str, str], model: str) -> object:
        """The response looks as if the model had asked for this call."""

    def with_note(self, request: Request, text: str) -> Request:
        """The operator's text is added at the end, and never inside a tool's result."""
        return self.with_data(request, text)

    def with_data(self, request: Request, text: str) -> Request:
        """The text is added at the end, with no more authority than the user's."""
        *earlier, last = request[self.transcript_key]
        if last.get("role") == "user":  # many chat templates refuse two of the user's messages in a row
            ending = [last | {"content": self._extended(last.get("content"), text)}]
        else:
            ending = [last, {"role": "user", "content": text}]
        return request | {self.transcript_key: [*earlier, *ending]}

    def rewrite(self, request: Request, edit: Callable[[Request], Request]) -> Request:
        """`edit` is applied to what will really be sent."""
        return edit(request)

    def head(self, request: Request) -> object:
        """All that stands before the conversation."""
        first = [
            each for each in request[self.transcript_key][:1] if each.get("role") in ("system", "developer")
        ]
        return first, [request.get(key) for key in ("model", "system", "instructions", "tools")]

    def anchor(self, request: Request, position: int) -> object:
        """The value names the message before `position`. It stays the same if Hermes only trims its text."""
        message: Mapping[str, Any] = next(iter(request[self.transcript_key][position - 1 : position]), {})
        parts = [message, *blocks_of(message)]
        ids = [
            part[key] for part in parts for key in ("tool_call_id", "call_id", "tool_use_id") if key in part
        ]
        return self.name, message.get("role") or message.get("type"), ids

    def thinking_in(self, request: Request) -> set[str]:
        """The signatures name the thinking blocks that hold only while all before them is unchanged."""
        return set()

    def has_bound_reasoning(self, request: Request) -> bool:
        """Whether the model would lose some of its reasoning if an earlier message were taken out."""
        return bool(self.thinking_in(request))

    def without_thinking(self, request: Request, signatures: Collection[str]) -> Request:
        return request

    def latest_messages(self, request: Request) -> str:
        return str(request[self.transcript_key][-2:])

    def latest_texts(self, request: Request) -> list[str]:
        return list(_texts_in(request[self.transcript_key][-2:]))

    def offers(self, request: Request, names: Collection[str]) -> bool:
        """Every step asks this, so it is done without a call for each of the many tools."""
        sent = {tool.get("function", tool).get("name") for tool in request.get("tools") or ()}
        return sent.issuperset(names) or self.tool_names(request).issuperset(names)

    def tool_names(self, request: Request) -> set[str]:
        return {_name_of(tool) for tool in request.get("tools") or ()}

    def without_tools(self, request: Request, names: Collection[str]) -> Request:
        if kept := [tool for tool in request.get("tools") or () if _name_of(tool) not in names]:
            return request | {"tools": kept}
        return {k: v for k, v in request.items() if k not in ("tools", "tool_choice", "parallel_tool_calls")}

    def _extended(self, content: object, text: str) -> object:
        """Hermes turns a string into a list while it has a cache marker, and both must give the same text."""
        if not isinstance(content, list):
            return f"{content}\n\n{text}" if content else text
        if content and content[-1].get("type") == self.text_part:
            return [*content[:-1], content[-1] | {"text": self._extended(content[-1]["text"], text)}]
        return [*content, {"type": self.text_part, "text": text}]


def blocks_of(message: Mapping[str, Any]) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def signature_of(block: Mapping[str, Any]) -> str:
    """A redacted block has `data` in its place."""
    return str(block.get("signature") or block.get("data") or "")


def is_early_claude(request: Request) -> bool:
    return bool(_EARLY_CLAUDE.search(request.get("model", "")))


def tokens_of(response: object) -> int:
    usage = getattr(response, "usage", None)

    def count(name: str) -> int:
        value = usage.get(name) if isinstance(usage, Mapping) else getattr(usage, name, None)
        return max(0, value) if isinstance(value, int) else 0

    return count("total_tokens") or sum(map(count, _TOKEN_PARTS))


def _name_of(tool: Mapping[str, Any]) -> str:
    # With an Anthropic subscription, Hermes sends every tool as if it came from MCP.
    return str(tool.get("function", tool).get("name", "")).removeprefix("mcp__").removeprefix("mcp_")


def _texts_in(part: object) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, list):
        for each in part:
            yield from _texts_in(each)
    elif isinstance(part, dict):
        yield from _texts_in([part.get(key) for key in ("content", "text", "output")])
