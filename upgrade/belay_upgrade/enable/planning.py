"""Works out the changes for every profile before any is made, so that bad input changes nothing."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from belay_upgrade.config import ConfigEdit, lookup, read_profile_config
from belay_upgrade.enable.change import Plan, ProfileChange
from belay_upgrade.enable.mistakes import ISOLATED, SETTINGS_KEY, is_isolated, mistakes_in
from belay_upgrade.errors import BadInput
from belay_upgrade.install import Profile, find_install, find_profiles, root_home
from belay_upgrade.install.discovery import NoHermes
from belay_upgrade.install.plugin_folder import NAME, PluginFolder
from belay_upgrade.protection import Protection
from hermes_belay.settings import settings_in
from hermes_belay.store import last_settings

MODES = ("observe", "advise", "enforce")


def plan_enable(home: Path, mode: str | None = None, profile_names: Sequence[str] = ()) -> Plan:
    """With no `mode`, each profile keeps the one it has."""
    if mode not in (None, *MODES):
        raise BadInput(f"there is no mode {mode!r}; choose from {', '.join(MODES)}")
    changes = [_enabling(profile, mode) for profile in chosen_profiles(home, profile_names)]
    try:
        return Plan(home, changes, Protection.of(find_install(home)))
    except NoHermes:
        return Plan(home, changes)


def plan_disable(home: Path, profile_names: Sequence[str] = ()) -> Plan:
    """Settings and recorded turns stay, for a later `enable`."""
    return Plan(home, [_disabling(profile) for profile in chosen_profiles(home, profile_names)])


def chosen_profiles(home: Path, names: Sequence[str] = ()) -> list[Profile]:
    """The named ones; else the profile whose own home was given; else all."""
    profiles = {profile.name: profile for profile in find_profiles(home)}
    if not names and home.parent.name == "profiles":
        names = [home.name]
    if unknown := [name for name in names if name not in profiles]:
        raise BadInput(f"there is no profile {unknown[0]!r}; choose from {', '.join(profiles)}")
    return [profiles[name] for name in dict.fromkeys(names or profiles)]


def _enabling(profile: Profile, mode: str | None) -> ProfileChange:
    config, notes = ConfigEdit(profile.config_path), []
    enabled = _listed(config, "plugins.enabled")
    if isinstance(lookup(config.data, "plugins.enabled"), str) and set(enabled) - {NAME}:
        notes.append("plugins.enabled was text, which Hermes ignores; as a list, it loads the others too")
    config.set("plugins.enabled", enabled if NAME in enabled else [*enabled, NAME])
    _unlist(config, "plugins.disabled")
    files: Literal["copy"] | None = None if PluginFolder(profile.home).is_current else "copy"
    only_settings = not (files or config.changed)
    effective = read_profile_config(profile.home)
    if mode:
        config.set(f"{SETTINGS_KEY}.mode", mode)
        if isinstance(settings := settings_in(effective), dict):
            settings["mode"] = mode
    in_force = last_settings.in_force(root_home(profile.home), profile.name, effective)
    mode = mode or in_force.on().mode.value
    warnings = [" ".join(mistake) for mistake in mistakes_in(profile.config_path, effective, in_force)]
    warnings += [f"{ISOLATED} Set it to in_process."] * is_isolated(effective)
    if (root_home(profile.home) / ".managed").exists():
        warnings.append(
            f"A package manager owns this config, and may undo this. Add {NAME} to plugins.enabled there."
        )
    return ProfileChange(profile, config, files, mode, notes, only_settings, warnings, enables=True)


def _disabling(profile: Profile) -> ProfileChange:
    config = ConfigEdit(profile.config_path)
    _unlist(config, "plugins.enabled")
    return ProfileChange(profile, config, "remove" if PluginFolder(profile.home).exists else None)


def _listed(config: ConfigEdit, key: str) -> list[Any]:
    value = lookup(config.data, key) or []
    if isinstance(value, str) and "${" not in value:
        return re.findall(r"""[^\s,\[\]"']+""", value)
    if not isinstance(value, list) or any(isinstance(item, dict | list) for item in value):
        raise BadInput(f"{key} in {config.path} is not a list of names; write it as [one, another]")
    return value


def _unlist(config: ConfigEdit, key: str) -> None:
    names = lookup(config.data, key)
    if isinstance(names, list) and NAME in names:
        config.set(key, [name for name in names if name != NAME])
