"""Lists edits to a config key by key, so that each can later be taken back on its own."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from belay_upgrade.config import ConfigEdit
from belay_upgrade.config.reading import leaves

WRITTEN_BY_THE_GATEWAY = "onboarding"


@dataclass(frozen=True)
class Change:
    key: tuple[str, ...]
    before: Any
    after: Any
    """None stands for a key that is not set."""

    @property
    def name(self) -> str:
        return ".".join(self.key)

    def __str__(self) -> str:
        return f"remove {self.name}" if self.after is None else f"{self.name}: {json.dumps(self.after)}"


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    old, new = dict(leaves(before)), dict(leaves(after))
    return [Change(key, old.get(key), new.get(key)) for key in {**old, **new} if old.get(key) != new.get(key)]


def apply(changes: Iterable[Change], config: ConfigEdit) -> None:
    for change in changes:
        _put(config, change.key, change.after)


def take_back(changes: Iterable[Change], config: ConfigEdit) -> None:
    """A key that somebody has changed since is theirs, and stays."""
    for change in reversed(list(changes)):
        if dict(leaves(config.data)).get(change.key) == change.after:
            _put(config, change.key, change.before)


def _put(config: ConfigEdit, key: tuple[str, ...], value: Any) -> None:
    if value is None:
        config.remove(key)
    else:
        config.set(key, value)
