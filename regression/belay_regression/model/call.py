"""What the model was sent, whatever the API."""

import json
import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from belay_regression.model.provider import ApiMode
from belay_regression.model.reply import Reply, ToolUse


class Purpose(StrEnum):
    STEP = "step"
    TITLE = "title"
    COMPRESSION = "compression"
    JUDGE = "judge"
    VERDICT = "verdict"
    """The belay plugin asks how a request stands. `JUDGE` is for Hermes's `/goal`."""
    REPETITION = "repetition"
    """It asks how many more of a repeated call people want."""
    EXHAUSTION = "exhaustion"
    OTHER = "other"


_OPENINGS = {
    "You are a summarization agent": Purpose.COMPRESSION,
    "You are a strict judge": Purpose.JUDGE,
    "You decide how a chat bot's request stands": Purpose.VERDICT,
    "You decide whether a chat bot was asked to repeat": Purpose.REPETITION,
    "Generate a short, descriptive title": Purpose.TITLE,
    "You name chat sessions": Purpose.TITLE,
}
_EXHAUSTED = "You've reached the maximum number of tool-calling iterations"
_NOTE = "[belay] "
_THINKING = ("thinking", "redacted_thinking")


@dataclass(frozen=True)
class Message:
    role: str
    """`user`, `assistant` or `tool`; in Anthropic's API also `system`."""
    text: str = ""
    tools: tuple[ToolUse, ...] = ()
    call_id: str = ""


@dataclass
class ModelCall:
    api_mode: ApiMode
    body: dict[str, Any] = field(repr=False)
    system: str = field(repr=False)
    messages: list[Message] = field(repr=False)
    tools: list[str] = field(repr=False)
    """The names on offer."""
    number: int = 0
    """Its place among the steps of its conversation, from 1."""
    reply: Reply | None = None
    tokens: int = 0
    """The usage that the server reported."""
    received_at: float = field(default_factory=time.time)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """By their names in lower case."""

    @property
    def last_text(self) -> str:
        """Everything since the model last spoke."""
        return "\n".join(message.text for message in self._unanswered())

    @property
    def user_text(self) -> str:
        """The latest user message, the plugin's notes aside."""
        texts = (message.text for message in reversed(self.messages) if message.role == "user")
        return next((text for text in texts if not text.startswith(_NOTE)), "")

    @property
    def results(self) -> list[str]:
        """What the tools of the step before returned."""
        return [message.text for message in self._unanswered() if message.role == "tool"]

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)

    @property
    def purpose(self) -> Purpose:
        """Hermes also calls the model outside its loop, and only the prompt tells what for."""
        if self.messages and _EXHAUSTED in self.messages[-1].text:
            return Purpose.EXHAUSTION
        if self.tools:
            return Purpose.STEP
        opening = self.system[:200] + "".join(message.text[:200] for message in self.messages[:1])
        return next((purpose for sign, purpose in _OPENINGS.items() if sign in opening), Purpose.OTHER)

    @property
    def prefix(self) -> list[str]:
        """What caches and thinking blocks are bound to: the system prompt and tools, then each message."""
        body = self.body
        tools = sorted(body.get("tools") or [], key=lambda tool: tool.get("function", tool).get("name", ""))
        parts = [
            [body.get("system"), body.get("instructions"), tools],
            *(body.get("messages") or body["input"]),
        ]
        return [json.dumps(_as_compared(part), sort_keys=True) for part in parts]

    def extends(self, earlier: "ModelCall") -> bool:
        """Whether this call only adds messages to the earlier one."""
        before = earlier.prefix
        return self.prefix[: len(before)] == before

    def _unanswered(self) -> list[Message]:
        spoken = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return self.messages[spoken[-1] + 1 :] if spoken else self.messages


def _as_compared(value: Any) -> Any:
    """Providers leave out cache markers and earlier thinking, and take a string for one block of text."""
    if isinstance(value, dict):
        kept = {
            k: _as_compared(v) for k, v in value.items() if k not in ("cache_control", "reasoning_details")
        }
        return kept["text"] if kept.keys() == {"type", "text"} else kept
    if isinstance(value, list):
        parts = [_as_compared(v) for v in value if not (isinstance(v, dict) and v.get("type") in _THINKING)]
        return parts[0] if len(parts) == 1 and isinstance(parts[0], str) else parts
    return value
