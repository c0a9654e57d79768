"""Gathers the facts that the checks look at."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from belay_upgrade.carry import applied_patches
from belay_upgrade.config import lookup, read_config, read_env, read_profile_config
from belay_upgrade.install import Install, Profile, root_home, run_snippet
from belay_upgrade.install.gateway import serving_gateway
from belay_upgrade.install.version import UNVERSIONED
from hermes_belay.errors import BadInput as UnreadableHistory
from hermes_belay.insight.audit import Audit, audit
from hermes_belay.insight.processes import LoadedPlugin
from hermes_belay.insight.selection import Selection
from hermes_belay.insight.unseen import Coverage, coverage_of
from hermes_belay.settings import Mode, is_switched_on
from hermes_belay.store import last_settings
from hermes_belay.store.reader import reading

HISTORY_DAYS = 90
_TURNS_JUDGED = 20
_ASK = """
import hermes_constants, os
from hermes_cli.config import DEFAULT_CONFIG
result = [os.path.dirname(hermes_constants.__file__), DEFAULT_CONFIG]
"""
_SOURCES = ("agent", "cron", "gateway", "hermes_cli", "plugins", "tools", "tui_gateway")
_TRUE, _FALSE = {"1", "true", "yes", "on", "enabled"}, {"0", "false", "no", "off", "disabled"}


class NeedsHermes(Exception):
    """A check goes as far as the home alone allows, and is skipped from here on."""


class Hermes:
    def __init__(self, install: Install | None, last_seen_version: str = "") -> None:
        self._install = install
        self.version = install.version if install else last_seen_version
        self.is_at_hand = install is not None

    @property
    def install(self) -> Install:
        if self._install is None:
            raise NeedsHermes
        return self._install

    @cached_property
    def _answer(self) -> Any:
        return run_snippet(self.install.python, _ASK)

    @cached_property
    def root(self) -> Path:
        return Path(self._answer[0])

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return dict(self._answer[1])

    @cached_property
    def patches(self) -> list[str]:
        return list(applied_patches(self.root))

    def at_least(self, version: str) -> bool:
        if not self.version:
            raise NeedsHermes
        try:
            return self.version == UNVERSIONED or Version(self.version).release >= Version(version).release
        except InvalidVersion:
            return True

    def mentions(self, key: str) -> bool:
        """Hermes reads many keys that its defaults do not list, and none that its source does not name."""
        return any(f"{quote}{key}{quote}".encode() in source for source in self._sources for quote in "\"'")

    @cached_property
    def _sources(self) -> list[bytes]:
        files = [*self.root.glob("*.py"), *(f for name in _SOURCES for f in (self.root / name).rglob("*.py"))]
        return [file.read_bytes() for file in files if os.access(file, os.R_OK)]


@dataclass
class CheckedProfile:
    hermes: Hermes
    profile: Profile
    processes: list[LoadedPlugin] | None
    """These are the processes of all profiles, or None if the store cannot be read."""

    def __post_init__(self) -> None:
        self.written = read_config(self.profile.config_path)
        self.config = read_profile_config(self.profile.home)
        self.env = read_env(self.profile.home / ".env")
        self.configured = last_settings.in_force(root_home(self.profile.home), self.profile.name, self.config)
        self.gateway = serving_gateway(self.profile)

    @property
    def loaded(self) -> LoadedPlugin | None:
        """Returns the plugin that is loaded in this profile's gateway."""
        pid = self.gateway.pid if self.gateway else None
        own = (each for each in self.processes or () if each.profile == self.profile.name)
        return next((process for process in own if process.pid == pid), None)

    @cached_property
    def coverage(self) -> Coverage:
        """It is empty if either database cannot be read, or the plugin is behind with its own."""
        if self.processes is None or any(each.store_trouble for each in self.processes):
            return Coverage([], None)
        with suppress(UnreadableHistory), reading(root_home(self.profile.home)) as db:
            return coverage_of(db, self.profile.name, self.profile.home, self.processes)
        return Coverage([], None)

    @cached_property
    def history(self) -> Audit | None:
        """Returns the audit of the last `HISTORY_DAYS`, or None if there is no readable history."""
        name, recent = self.profile.name, Selection(since=time.time() - HISTORY_DAYS * 86_400)
        try:
            return audit(
                {name: self.profile.home}, recent, _TURNS_JUDGED, {name: self.configured.on().prices}
            )
        except UnreadableHistory:
            return None

    @property
    def is_enabled(self) -> bool:
        return is_switched_on(self.config)

    @property
    def is_enforcing(self) -> bool:
        return self.is_enabled and self.configured.on("slack").mode == Mode.ENFORCE

    def value(self, key: str) -> Any:
        written = lookup(self.config, key)
        return lookup(self.hermes.defaults, key) if written is None else written

    def listed(self, key: str) -> list[Any]:
        value = lookup(self.config, key)
        return value if isinstance(value, list) else []

    def flag(self, key: str) -> bool:
        """Reads a switch as Hermes's guardrails do."""
        value = self.value(key)
        if isinstance(value, int | float):
            return bool(value)
        word = str(value).strip().lower()
        return word in _TRUE if word in _TRUE | _FALSE else bool(lookup(self.hermes.defaults, key))


def whole_number(value: Any) -> int | None:
    """Reads a number as Hermes does, with `int`: "150" is a number and "1,000" is not."""
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return None
