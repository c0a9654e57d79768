"""What the model answers, whatever the API."""

import threading
import uuid
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    id: str = ""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    tools: tuple[ToolUse, ...] = ()
    reasoning: str = ""
    status: int = 200
    tokens: int | None = None
    """The total to report as usage. By default it is estimated from the request's size."""
    release: threading.Event | None = field(default=None, compare=False)
    commentary: str = ""
    """Text in Codex's commentary phase. The other APIs have no such phase, and send it as text."""
    signature: str = field(default="", compare=False)
    """The server sets it, to bind `reasoning` to all that the request held."""
    cached: int = 0
    """So many of the input tokens are reported as read from the cache."""
    thinking_tokens: int = 0
    """On Gemini, so many of the tokens are reported as thoughts."""
    bill: dict[str, Any] = field(default_factory=dict, hash=False)
    """More fields for the usage in OpenAI's two APIs, such as OpenRouter's `cost`."""
    is_cut_off: bool = False
    body: str | None = None
    """It is sent as it is, in place of all the above."""
    headers: dict[str, str] = field(default_factory=dict, hash=False)
    """For an error, or with `body`."""

    def after(self, release: threading.Event) -> "Reply":
        """The same reply, held back until the event is set."""
        return replace(self, release=release)

    def cut_off(self) -> "Reply":
        """The same reply, reported as ended by the limit on output tokens."""
        return replace(self, is_cut_off=True)

    def costing(self, tokens: int, *, cached: int = 0) -> "Reply":
        """Ten of the tokens are output."""
        return replace(self, tokens=tokens, cached=cached)


def say(text: str) -> Reply:
    return Reply(text=text)


def comment(text: str) -> Reply:
    return Reply(commentary=text)


def use(tool: str, /, **arguments: Any) -> Reply:
    return Reply(tools=(ToolUse(tool, arguments),))


def together(*replies: Reply) -> Reply:
    """The step holds all these tool calls, with their text and reasoning."""
    return Reply(
        text="".join(reply.text for reply in replies),
        tools=tuple(tool for reply in replies for tool in reply.tools),
        reasoning="".join(reply.reasoning for reply in replies),
        commentary="".join(reply.commentary for reply in replies),
    )


def think(thought: str = "Working out what to do next.") -> Reply:
    """Reasoning with neither text nor a tool call."""
    return Reply(reasoning=thought)


def fail(status: int, message: str = "scripted failure", *, headers: dict[str, str] | None = None) -> Reply:
    return Reply(text=message, status=status, headers=headers or {})


def raw(body: str, *, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    """For what a sound provider never sends."""
    return Reply(body=body, status=status, headers=headers or {})


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:20]}"
