"""Decides what to take from Hermes's config migration, and finds the settings that would lose their effect.

The migration deletes comments, and has deleted settings. So it runs on a copy, and only what it adds is
taken: whatever the operator wrote stays in the file as it is.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from belay_upgrade.config import lookup, merged, read_config
from belay_upgrade.config.editor import without
from belay_upgrade.config.reading import leaves
from belay_upgrade.config.secrets import holds_mask, masked
from belay_upgrade.install import Profile
from belay_upgrade.losses import Loss
from belay_upgrade.rehearsal.changes import WRITTEN_BY_THE_GATEWAY, Change, differences
from belay_upgrade.rehearsal.reading import Reading, read_with

VERSION = "_config_version"
Key = tuple[str, ...]


@dataclass(frozen=True)
class Migration:
    config: dict[str, Any]
    """The operator's, with its secrets masked."""
    old: Reading
    new: Reading
    """Of the config with `changes` made."""
    changes: list[Change]
    losses: list[Loss]
    notes: list[str]


def plan_migration(profile: Profile, old_python: Path, new_python: Path) -> Migration:
    as_written = read_config(profile.config_path)
    config, written = masked(as_written), _written(as_written)
    words = {word for key in written for word in key}
    old = read_with(old_python, profile, config, words=words)
    migrated = read_with(new_python, profile, config, migrate=old.is_current, boot=True, words=words)

    edits = differences(config, migrated.config)
    declined = {edit.key: edit for edit in edits if edit.key in written}
    changes = [edit for edit in edits if edit.key not in written]
    reshaped = {key for key in declined for change in changes if _overlap(key, change.key)}
    if reshaped or any(map(holds_mask, changes)):
        changes = []
    new = migrated if changes == edits else read_with(new_python, profile, _with(config, changes))

    retired = reshaped | set(_retired(written, declined, old, migrated))
    moved = _moved(profile, new_python, config, retired, changes)
    defaults = dict(leaves(old.defaults))
    idle = {key for key in retired - set(moved) if written[key] == defaults.get(key)}
    lost = sorted(retired - set(moved) - idle)
    losses = [Loss(_name(key), "the new release no longer reads this setting") for key in lost]
    losses += _read_differently(config, set(written) - retired, old, new)
    if not new.resets_sessions and lookup(old.effective, "session_reset.mode", "none") != "none":
        why = "the new release ends no conversation by the clock; its plugin hermes-session-reset-policy does"
        losses.append(Loss("session_reset.mode", why))
    if new.migrates_at_boot and migrated.is_current and not new.is_current:
        losses.append(
            Loss("config.yaml", "Hermes migrates it at its first start, and may drop what you wrote")
        )

    # Hermes drops a value that equals its default, which is no news.
    effective = dict(leaves(migrated.effective))
    spared = [
        key for key, edit in declined.items() if key not in retired and effective.get(key) != edit.before
    ]
    notes = [f"{_name(key)} lives on as {name}." for key, name in moved.items()]
    if spared:
        notes.append(f"Kept as you wrote them, though Hermes's migration would not: {_names(spared)}.")
    if idle:
        notes.append(f"No longer read, and set only to their old defaults: {_names(sorted(idle))}.")
    if not (changes or migrated.is_current):
        notes.append("config.yaml is left unmigrated, which Hermes accepts.")
    return Migration(config, old, new, changes, losses, notes)


def _written(config: Mapping[str, Any]) -> dict[Key, Any]:
    not_the_operators = (VERSION, WRITTEN_BY_THE_GATEWAY)
    return {
        key: value for key, value in leaves(config) if value is not None and key[0] not in not_the_operators
    }


def _retired(
    written: Mapping[Key, Any], declined: Mapping[Key, Change], old: Reading, new: Reading
) -> Iterator[Key]:
    """A release may name a retired setting to warn of it, and may still read one that has no default."""
    forgotten = set(old.known_words) - set(new.known_words)
    without_default = dict(leaves(old.defaults)).keys() - dict(leaves(new.defaults)).keys()
    for key in written:
        is_removed = key in declined and declined[key].after is None
        if forgotten.intersection(key) or (is_removed and key in without_default):
            yield key


def _moved(
    profile: Profile, python: Path, config: dict[str, Any], retired: set[Key], changes: list[Change]
) -> dict[Key, str]:
    """A setting has moved if the migration adds its value elsewhere, and does so only when it is there."""
    values, moved = dict(leaves(config)), {}
    for key in sorted(retired):
        if heirs := [change for change in changes if repr(change.after) == repr(values[key])]:
            rest = without(config, list(key))
            anyway = differences(rest, read_with(python, profile, rest, migrate=True).config)
            if names := [heir.name for heir in heirs if heir not in anyway]:
                moved[key] = ", ".join(names)
    return moved


def _read_differently(
    config: Mapping[str, Any], keys: set[Key], old: Reading, new: Reading
) -> Iterator[Loss]:
    values = dict(leaves(config))
    for change in differences(old.effective, new.effective):
        if change.key in keys and change.before == values[change.key] and change.after is not None:
            instead = "something else" if holds_mask(change) else json.dumps(change.after)
            yield Loss(change.name, f"the new release reads this setting as {instead}")


def _with(config: dict[str, Any], additions: list[Change]) -> dict[str, Any]:
    for change in additions:
        nested = change.after
        for name in reversed(change.key):
            nested = {name: nested}
        config = merged(config, nested)
    return config


def _overlap(one: Key, other: Key) -> bool:
    """Whether one is a value where the other needs a section."""
    return one[: len(other)] == other[: len(one)]


def _name(key: Key) -> str:
    return ".".join(key)


def _names(keys: list[Key]) -> str:
    return ", ".join(map(_name, keys))
