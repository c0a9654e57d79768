"""What Hermes tells the plugin: each hook's payload, where a turn runs, and what started it.

An event's fields have Hermes's names for them.
"""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

from .. import markers
from ..policy.situation import Surface
from . import hermes, private

Payload = Mapping[str, Any]
E = TypeVar("E")


def read(event: type[E], payload: Payload) -> E:
    """Hermes adds keys from release to release, and passes None for what it does not know."""
    names = vars(event)["__dataclass_fields__"]
    return event(**{name: value for name in names if (value := payload.get(name)) is not None})


@dataclass(frozen=True, kw_only=True)
class TurnStart:
    turn_id: str
    task_id: str = ""
    session_id: str = ""
    platform: str = ""
    model: str = ""
    user_message: object = None
    conversation_history: Sequence[Mapping[str, Any]] = ()
    parent_session_id: str | None = None
    max_iterations: int | None = None
    """Only our turn-facts patch passes it."""


@dataclass(frozen=True, kw_only=True)
class ModelCall(TurnStart):
    """It can start a turn too, if the hook that should have done so failed."""

    request: dict[str, Any]
    api_mode: str
    provider: str = ""
    base_url: str = ""
    api_request_id: str
    """A retry has the same id."""
    api_call_count: int


@dataclass(frozen=True)
class ModelResponse:
    turn_id: str
    assistant_message: Any


@dataclass(frozen=True)
class SideCall:
    """A model call that is no step, such as the one for a title."""

    turn_id: str = ""
    session_id: str = ""
    platform: str = ""
    model: str = ""
    provider: str = ""
    base_url: str = ""
    usage: Payload = field(default_factory=dict)


@dataclass(frozen=True)
class ProviderError:
    turn_id: str
    status_code: int | None = None
    reason: str = ""
    """Hermes's word for the kind of error, such as `timeout`."""


@dataclass(frozen=True)
class ToolCall:
    tool_name: str
    args: object = field(default_factory=dict)
    turn_id: str = ""
    task_id: str = ""
    tool_call_id: str = ""
    result: object = None
    status: str = ""

    @property
    def is_nested(self) -> bool:
        """The calls that a script makes come with a task id alone."""
        return not self.turn_id


@dataclass(frozen=True)
class Approval:
    turn_id: str = ""
    choice: str = ""


@dataclass(frozen=True)
class Subagent:
    child_session_id: str = ""
    parent_turn_id: str = ""


@dataclass(frozen=True)
class Answer:
    response_text: str
    turn_id: str = ""
    """A Hermes that passes none calls the hook on the turn's own thread."""


@dataclass(frozen=True)
class FinalAnswer:
    assistant_response: str = ""
    turn_id: str = ""


@dataclass(frozen=True)
class TurnEnd:
    turn_id: str = ""
    interrupted: bool = False
    turn_exit_reason: str = ""
    reason: str = ""
    """Our turn-facts patch has this name for the exit reason."""


@dataclass(frozen=True)
class InboundMessage:
    event: Any
    gateway: Any


@dataclass(frozen=True)
class Click:
    action_id: str
    nonce: str
    user_id: str
    message_ts: str


def click(body: Payload, action: Payload) -> Click:
    return Click(action["action_id"], str(action["value"]), str(body["user"]["id"]), body["message"]["ts"])


_ONE_ANSWER_PLATFORMS = ("api_server", "webhook", "msgraph_webhook")
_INTERACTIVE_PLATFORMS = ("tui", "desktop", "acp")
_ONE_SHOT_FLAGS = ("-q", "--query", "-z", "--oneshot")


@dataclass(frozen=True)
class Place:
    surface: Surface
    platform: str
    profile: str
    session_id: str
    session_key: str = ""
    origin: str | None = None
    """JSON: the chat, and the sender whom the gateway has just authorised."""

    @classmethod
    def of_thread(cls, platform: str, profile: str, session_key: str, origin: str | None = None) -> "Place":
        return cls(Surface.CHAT, platform, profile, "", session_key, origin)


def origin_of(platform: str, chat_id: object, thread_id: object, user_id: object) -> str:
    ids = {"chat_id": chat_id, "thread_id": thread_id, "user_id": user_id}
    return json.dumps({name: str(value or "") for name, value in ids.items()} | {"platform": platform})


def kanban_task() -> str:
    return os.environ.get("HERMES_KANBAN_TASK", "")


def place_of(start: TurnStart) -> Place:
    platform, profile, session_id = start.platform, hermes.profile(), start.session_id
    if platform in (Surface.SUBAGENT, Surface.CRON):
        return Place(Surface(platform), platform, profile, session_id)
    if kanban_task():
        return Place(Surface.KANBAN, "kanban", profile, session_id)
    if platform in _INTERACTIVE_PLATFORMS or (platform == "cli" and _has_prompt()):
        return Place(Surface.TERMINAL, platform, profile, session_id)
    if not platform or platform in _ONE_ANSWER_PLATFORMS or hermes.session_fact("PLATFORM") != platform:
        return Place(Surface.ONE_SHOT, platform, profile, session_id)
    surface = Surface.GOAL if hermes.has_active_goal(session_id) else Surface.CHAT
    key, chat_id, thread_id, user_id = map(hermes.session_fact, ("KEY", "CHAT_ID", "THREAD_ID", "USER_ID"))
    # For a message that waited its turn, Hermes's session facts still name the sender before.
    sender = private.turn_source(key) if private.gateway() else None
    origin = origin_of(platform, chat_id, thread_id, sender.user_id if sender else user_id)
    return Place(surface, platform, profile, session_id, key, origin)


def _has_prompt() -> bool:
    asked_once = any(word.partition("=")[0] in _ONE_SHOT_FLAGS for word in sys.argv[1:])
    return not asked_once and sys.stdin is not None and sys.stdin.isatty()


class Cause(StrEnum):
    MESSAGE = "message"
    PHASE = "phase"
    GOAL = "goal"
    LOOP = "loop"
    WAKE_UP = "wake_up"
    BOT = "bot"
    """Another bot has replied to our answer."""
    RESTART = "restart"
    SUBAGENT = "subagent"
    KANBAN = "kanban"


_READ_CHARACTERS = 10_000


def cause_of(message: object) -> tuple[Cause, str]:
    """Only a turn's opening message shows its cause. The text is a nonce, a tick's number or a work id."""
    if not isinstance(message, str):  # only people send pictures
        return Cause.MESSAGE, ""
    text = message[:_READ_CHARACTERS]
    if phase := markers.PHASE.match(text):
        return Cause.PHASE, phase[1]
    if markers.GOAL.match(text):
        return Cause.GOAL, ""
    if tick := markers.LOOP.match(text):
        return Cause.LOOP, tick[1]
    if wake_up := markers.WAKE_UP.match(text):
        work = markers.WORK_ID.search(text, wake_up.end())
        return Cause.WAKE_UP, work[0] if work else ""
    return Cause.RESTART if markers.RESTART.fullmatch(text) else Cause.MESSAGE, ""
