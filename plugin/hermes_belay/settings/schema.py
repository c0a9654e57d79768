"""Every setting, with its default and the reader of its value. 0 switches a threshold or limit off."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from . import values
from .prices import Price

T = TypeVar("T")


class Mode(StrEnum):
    ENFORCE = "enforce"
    ADVISE = "advise"
    OBSERVE = "observe"


class Continue(StrEnum):
    AUTO = "auto"
    ASK = "ask"
    NEVER = "never"


class Judge(StrEnum):
    ALWAYS = "always"
    WHEN_OPEN = "when_open"
    OFF = "off"


def _setting(default: T, read: Callable[[object], T]) -> T:
    return field(default=default, metadata={"read": read})


@dataclass(frozen=True)
class CheckpointTriggers:
    streak: int = _setting(40, values.count)
    budget_ratio: float = _setting(0.7, values.ratio)


@dataclass(frozen=True)
class Phases:
    continue_: Continue = _setting(Continue.AUTO, values.choice(Continue, Continue.AUTO, Continue.NEVER))


@dataclass(frozen=True)
class DeadEnd:
    advise_after: int = _setting(3, values.count)
    refuse_after: int = _setting(5, values.count)
    search_tools: tuple[str, ...] = _setting((), values.names)


@dataclass(frozen=True)
class NoProgress:
    refuse_after: int = _setting(5, values.count)


@dataclass(frozen=True)
class Limits:
    max_model_calls: int = _setting(600, values.large_count(10))
    max_tool_calls: int = _setting(1500, values.large_count(10))
    max_tokens: int = _setting(0, values.large_count(1000))
    max_minutes: float = _setting(180.0, values.duration("minutes"))
    max_subagents: int = _setting(20, values.count)
    max_phases: int = _setting(0, values.count)
    max_cost: float = _setting(0.0, values.dollars)
    max_bot_replies: int = _setting(8, values.count)


@dataclass(frozen=True)
class PerUser:
    max_cost: float = _setting(0.0, values.dollars)
    max_model_calls: int = _setting(0, values.large_count(10))


@dataclass(frozen=True)
class Daily:
    max_cost: float = _setting(0.0, values.dollars)
    max_model_calls: int = _setting(0, values.large_count(100))
    per_user: PerUser = field(default_factory=PerUser)


@dataclass(frozen=True)
class Delegate:
    kanban_profile: str | None = _setting(None, values.profile_name)
    max_minutes: float = _setting(60.0, values.duration("minutes"))


@dataclass(frozen=True)
class Alerts:
    target: str | None = _setting(None, values.target)


@dataclass(frozen=True)
class Settings:
    mode: Mode = _setting(Mode.ENFORCE, values.choice(Mode, Mode.ENFORCE, Mode.OBSERVE))
    checkpoint: CheckpointTriggers = field(default_factory=CheckpointTriggers)
    phases: Phases = field(default_factory=Phases)
    dead_end: DeadEnd = field(default_factory=DeadEnd)
    no_progress: NoProgress = field(default_factory=NoProgress)
    request: Limits = field(default_factory=Limits)
    delegate: Delegate = field(default_factory=Delegate)
    alerts: Alerts = field(default_factory=Alerts)
    retention_days: float = _setting(90.0, values.duration("days"))
    daily: Daily = field(default_factory=Daily)
    judge: Judge = _setting(Judge.ALWAYS, values.choice(Judge, Judge.ALWAYS, Judge.OFF))
    prices: Mapping[str, Price] = field(default_factory=dict, hash=False)
    """By the model's name in lower case. Each is a setting of its own, `prices.MODEL`."""


class Key(NamedTuple):
    path: tuple[str, ...]
    """Attribute names, from `Settings` down."""
    default: Any
    read: Callable[[object], Any]


def _keys(section: Any, path: tuple[str, ...] = ()) -> Iterator[Key]:
    for each in fields(section):
        value = getattr(section, each.name)
        if is_dataclass(value):
            yield from _keys(value, (*path, each.name))
        elif each.metadata:
            yield Key((*path, each.name), value, each.metadata["read"])


KEYS = {".".join(key.path).rstrip("_"): key for key in _keys(Settings())}


def defaults() -> dict[str, Any]:
    """By dotted name, as in `request.max_tokens`."""
    return {name: key.default for name, key in KEYS.items()} | {"prices": {}}
