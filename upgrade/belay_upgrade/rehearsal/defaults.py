"""Finds the settings whose value changes with the release, and what Hermes's own migration would edit."""

import json
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from belay_upgrade.config import read_config, read_env
from belay_upgrade.config.reading import leaves
from belay_upgrade.config.secrets import holds_mask, masked
from belay_upgrade.install import Profile, run_snippet
from belay_upgrade.install.gateway import read_record
from belay_upgrade.rehearsal.changes import Change, differences

# A change in one of these alters safety, what a runaway can spend, or what the people in Slack see.
GUARDED = (
    "approvals.*",
    "agent.max_turns",
    "agent.restart_drain_timeout",
    "delegation.max_iterations",
    "delegation.max_concurrent_children",
    "display.show_reasoning",
    "session_reset.*",
)

# Hermes's migration deletes every comment, so it runs on a copy and only its effect is carried over.
_EFFECTIVE = """
from gateway.config import Platform, load_gateway_config
from hermes_cli import config
current, latest = config.check_config_version()
if argument["migrate"] and current < latest:
    config.migrate_config(interactive=False, quiet=True)
effective = dict(config.load_config())
effective["session_reset"] = load_gateway_config().default_reset_policy.to_dict()
platforms = [platform.value for platform in Platform if platform is not Platform.LOCAL]
result = {"effective": effective, "is_current": current >= latest, "platforms": platforms}
"""


@dataclass(frozen=True)
class ChangedDefault:
    key: str
    old: Any
    new: Any
    pinned: bool
    in_use: bool = True
    """False for a setting of a platform that the profile does not use."""


@dataclass(frozen=True)
class ConfigPlan:
    defaults: list[ChangedDefault]
    changes: list[Change]
    """The migration's edits come first, then the pins."""
    notes: list[str]


def plan_config(
    profile: Profile, old_python: Path, new_python: Path, accepted: Collection[str]
) -> ConfigPlan:
    config = masked(read_config(profile.config_path))
    old, _ = _ask(old_python, profile, config, migrate=False)
    new, migrated = _ask(new_python, profile, config, migrate=old["is_current"])
    migration, notes = differences(config, migrated), []
    if any(holds_mask(change) for change in migration):
        new, migration = _ask(new_python, profile, config, migrate=False)[0], []
    if not (migration or new["is_current"]):
        notes.append(
            f"{profile.config_path} is left unmigrated, which Hermes accepts. `hermes config migrate` "
            "migrates it after the cutover, and deletes its comments."
        )
    unused = _unused_platforms(profile, config, new["platforms"])
    defaults = [
        replace(default, in_use=default.key.rpartition("platforms.")[2].partition(".")[0] not in unused)
        for default in _changed_defaults(
            profile, config, old["effective"], new["effective"], migration, accepted
        )
    ]
    pins = [
        Change(tuple(default.key.split(".")), None, default.old) for default in defaults if default.pinned
    ]
    return ConfigPlan(defaults, [*migration, *pins], notes)


def _changed_defaults(
    profile: Profile,
    config: Mapping[str, Any],
    old: Mapping[str, Any],
    new: Mapping[str, Any],
    migration: list[Change],
    accepted: Collection[str],
) -> list[ChangedDefault]:
    settled = {key for key, value in leaves(config) if value is not None} | {
        change.key for change in migration
    }
    if read_env(profile.home / ".env").get("HERMES_MAX_ITERATIONS"):
        settled.add(("agent", "max_turns"))  # the variable counts until the config names a number
    return [
        ChangedDefault(change.name, change.before, change.after, _is_guarded(change.name, accepted))
        for change in differences(old, new)
        if None not in (change.before, change.after)
        and change.key not in settled
        and change.name != "_config_version"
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


def _is_guarded(name: str, accepted: Collection[str]) -> bool:
    return name not in accepted and any(fnmatchcase(name, pattern) for pattern in GUARDED)


def _ask(
    python: Path, profile: Profile, config: Mapping[str, Any], *, migrate: bool
) -> tuple[Any, dict[str, Any]]:
    """Returns Hermes's answer, and the config as Hermes left it."""
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        home = Path(folder)
        (home / ".env").touch()
        (home / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
        if policy := read_record(profile.home / "gateway.json").get("default_reset_policy"):
            (home / "gateway.json").write_text(json.dumps({"default_reset_policy": masked(policy)}))
        answer = run_snippet(python, _EFFECTIVE, {"migrate": migrate}, hermes_home=home)
        return answer, read_config(home / "config.yaml")
