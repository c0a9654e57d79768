"""What the model was sent, whatever the API."""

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
    EXHAUSTION = "exhaustion"
    OTHER = "other"


_OPENINGS = {
    "You are a summarization agent": Purpose.COMPRESSION,
    "You are a strict judge": Purpose.JUDGE,
    "Generate a short, descriptive title": Purpose.TITLE,
}
_EXHAUSTED = "You've reached the maximum number of tool-calling iterations"


@dataclass(frozen=True)
class Message:
    role: str
    """`user`, `assistant` or `tool`."""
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

    @property
    def last_text(self) -> str:
        """Everything since the model last spoke."""
        return "\n".join(message.text for message in self._unanswered())

    @property
    def user_text(self) -> str:
        """The latest user message."""
        return next((message.text for message in reversed(self.messages) if message.role == "user"), "")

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

    def _unanswered(self) -> list[Message]:
        spoken = [index for index, message in enumerate(self.messages) if message.role == "assistant"]
        return self.messages[spoken[-1] + 1 :] if spoken else self.messages
