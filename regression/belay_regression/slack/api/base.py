"""The table of methods, and the look-ups that several of them share."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from belay_regression.slack.directory import CONVERSATIONS, Json
from belay_regression.slack.workspace import Workspace

Method = Callable[[Workspace, Json], Awaitable[Json]]
METHODS: dict[str, Method] = {}


class SlackError(Exception):
    def __init__(self, error: str, *details: str) -> None:
        super().__init__(error)
        self.error = error
        self.details = details


def method(*names: str) -> Callable[[Method], Method]:
    def register(function: Method) -> Method:
        METHODS.update(dict.fromkeys(names, function))
        return function

    return register


def known_channel(channel: str | None) -> str:
    if channel is None or channel not in CONVERSATIONS:
        raise SlackError("channel_not_found")
    return channel


def thread_of(space: Workspace, channel: str, ts: str | None) -> str | None:
    """A reply to a reply joins the parent's thread. With an unknown `ts` the message lands in the channel."""
    parent = space.find(channel, ts or "")
    return (parent.thread_ts or parent.ts) if parent else None


def decoded(value: Any) -> Any:
    """Forms and query strings carry structured arguments as JSON text."""
    return json.loads(value) if isinstance(value, str) else value


def is_true(value: object) -> bool:
    return value in (True, "1", "true")
