"""Where a turn runs, and who is there to read its answer."""

import json
import os
import sys
from dataclasses import dataclass

from ..policy.situation import Surface
from . import hermes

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


def kanban_task() -> str:
    return os.environ.get("HERMES_KANBAN_TASK", "")


def place_of(platform: str, session_id: str) -> Place:
    if surface := _surface_outside_chats(platform):
        return Place(
            surface, "kanban" if surface == Surface.KANBAN else platform, hermes.profile(), session_id
        )
    origin = {name: hermes.session_fact(name.upper()) for name in ("chat_id", "thread_id", "user_id")}
    surface = Surface.GOAL if hermes.has_active_goal(session_id) else Surface.CHAT
    key = hermes.session_fact("KEY")
    return Place(
        surface, platform, hermes.profile(), session_id, key, json.dumps(origin | {"platform": platform})
    )


def _surface_outside_chats(platform: str) -> Surface | None:
    if platform in (Surface.SUBAGENT, Surface.CRON):
        return Surface(platform)
    if kanban_task():
        return Surface.KANBAN
    if platform in _INTERACTIVE_PLATFORMS or (platform == "cli" and _has_prompt()):
        return Surface.TERMINAL
    is_chat = (
        platform not in _ONE_ANSWER_PLATFORMS and platform and hermes.session_fact("PLATFORM") == platform
    )
    return None if is_chat else Surface.ONE_SHOT


def _has_prompt() -> bool:
    asked_once = any(word.partition("=")[0] in _ONE_SHOT_FLAGS for word in sys.argv[1:])
    return not asked_once and sys.stdin is not None and sys.stdin.isatty()
