"""Finds the unset settings whose value changes with the release, and pins those that matter."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from belay_upgrade.config import lookup, read_env
from belay_upgrade.config.reading import leaves
from belay_upgrade.config.secrets import holds_mask
from belay_upgrade.install import Profile
from belay_upgrade.install.gateway import read_record
from belay_upgrade.losses import Loss
from belay_upgrade.rehearsal.changes import Change, differences
from belay_upgrade.rehearsal.migration import VERSION, Migration, plan_migration

LEAVES_THE_BRANCH = "updates.auto_switch_parked_branch"
"""From 0.22 Hermes rebuilds its venv without our refusal of `hermes update`. This setting outlasts that."""
# A change in one of these alters safety, what a runaway can spend, what is deleted, or what people see.
GUARDED = (
    "approvals.*",
    "agent.max_turns",
    "agent.restart_drain_timeout",
    "delegation.max_iterations",
    "delegation.max_concurrent_children",
    "display.show_reasoning",
    "session_reset.*",
    "sessions.auto_prune",
    LEAVES_THE_BRANCH,
)
# The settings of each begin with its name, as `terminal.docker_image` does.
_BACKENDS = ("daytona", "docker", "modal", "singularity", "vercel")


@dataclass(frozen=True)
class ChangedDefault:
    key: str
    old: Any
    new: Any
    pinned: bool
    in_use: bool = True
    """False for a setting of a platform or a terminal backend that the profile does not use."""


@dataclass(frozen=True)
class ConfigPlan:
    defaults: list[ChangedDefault]
    changes: list[Change]
    """The migration's edits come first, then the pins."""
    losses: list[Loss]
    notes: list[str]


def plan_config(
    profile: Profile, old_python: Path, new_python: Path, accepted: Collection[str]
) -> ConfigPlan:
    migration = plan_migration(profile, old_python, new_python)
    unused = _unused_platforms(profile, migration.config, migration.new.platforms)
    of_other_backends = tuple(f"terminal.{name}_" for name in _unused_backends(profile, migration.config))

    def is_in_use(key: str) -> bool:
        platform = key.rpartition("platforms.")[2].partition(".")[0]
        return platform not in unused and not key.startswith(of_other_backends)

    defaults = [
        replace(default, in_use=is_in_use(default.key))
        for default in _changed_defaults(profile, migration, accepted)
    ]
    pins = [
        Change(tuple(default.key.split(".")), None, default.old) for default in defaults if default.pinned
    ]
    return ConfigPlan(defaults, [*migration.changes, *pins], migration.losses, migration.notes)


def _changed_defaults(
    profile: Profile, migration: Migration, accepted: Collection[str]
) -> list[ChangedDefault]:
    settled = {key for key, value in leaves(migration.config) if value is not None}
    settled |= {change.key for change in migration.changes}
    if read_env(profile.home / ".env").get("HERMES_MAX_ITERATIONS"):
        settled.add(("agent", "max_turns"))  # the variable counts until the config names a number
    changes = (
        replace(each, before=False) if each.name == LEAVES_THE_BRANCH and each.before is None else each
        for each in differences(migration.old.effective, migration.new.effective)
    )
    return [
        ChangedDefault(change.name, change.before, change.after, _is_guarded(change.name, accepted))
        for change in changes
        if None not in (change.before, change.after)
        and change.key not in settled
        and change.name != VERSION
        and not holds_mask(change)
    ]


def _unused_platforms(profile: Profile, config: Mapping[str, Any], platforms: Collection[str]) -> set[str]:
    """A platform is in use if the gateway has reported it, or the config or `.env` sets it up."""
    used = {*(read_record(profile.home / "gateway_state.json").get("platforms") or ())}
    used |= {
        part for key, _ in leaves(config) if "platforms" in key[:2] and key[0] != "display" for part in key
    }
    variables = [name.lower() for name, value in read_env(profile.home / ".env").items() if value]
    return {
        name
        for name in platforms
        if name not in used and not any(v.startswith(f"{name}_") for v in variables)
    }


def _unused_backends(profile: Profile, config: Mapping[str, Any]) -> list[str]:
    """If the config or `.env` names a backend that is not known here, any of these settings may be its."""
    named = (lookup(config, "terminal.backend"), read_env(profile.home / ".env").get("TERMINAL_ENV"))
    used = {str(name).strip().lower().removesuffix("_sandbox") for name in named if name}
    return [name for name in _BACKENDS if name not in used] if used <= {*_BACKENDS, "local", "ssh"} else []


def _is_guarded(name: str, accepted: Collection[str]) -> bool:
    return name not in accepted and any(fnmatchcase(name, pattern) for pattern in GUARDED)
