"""What `enable` or `disable` is about to do, and doing it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from belay_upgrade.config import ConfigEdit
from belay_upgrade.enable.bound_thinking import describe_bound, unbind
from belay_upgrade.enable.open_requests import EndedRequest, describe_open, end_open
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import Gateway, Profile, belay_dir, changing, root_home
from belay_upgrade.install.gateway import running_gateway, serving_gateway
from belay_upgrade.install.plugin_folder import PluginFolder
from belay_upgrade.protection import Protection
from belay_upgrade.upgrades import Upgrades
from hermes_belay import __version__
from hermes_belay.insight.processes import loaded_plugins

_PROTECT = "fix that, then run `hermes-belay protect`"


@dataclass(frozen=True)
class Outcome:
    profile: str
    changed: bool
    mode: str | None
    backup: Path | None
    restart_command: str | None
    """Set if the profile's gateway is running with the plugins that were there before."""
    gateway_running: bool
    warnings: list[str] = field(default_factory=list)
    ended_requests: list[EndedRequest] = field(default_factory=list)


@dataclass(frozen=True)
class ProfileChange:
    profile: Profile
    config: ConfigEdit
    files: Literal["copy", "remove"] | None = None
    mode: str | None = None
    notes: list[str] = field(default_factory=list)
    only_settings: bool = False
    """The plugin reads its settings anew for each turn, so they need no restart."""
    warnings: list[str] = field(default_factory=list)
    enables: bool = False

    @property
    def is_needed(self) -> bool:
        return self.config.changed or self.files is not None

    @property
    def _folder(self) -> PluginFolder:
        return PluginFolder(self.profile.home)

    def describe(self) -> list[str]:
        actions = {
            "copy": [f"copy the plugin ({__version__}) to {self._folder.path}"],
            "remove": [f"remove {self._folder.path}"],
            None: [],
        }
        lines = [*actions[self.files], *self.config.diff(), *(f"note: {note}" for note in self.notes)]
        lines += [] if self.enables else [*describe_open(self.profile), *describe_bound(self.profile)]
        return [f"Profile {self.profile.name}:", *(f"  {line}" for line in lines)]

    def check(self) -> None:
        self.config.require_savable()
        if self.files:
            self._folder.require_replaceable()

    def apply(self) -> Outcome:
        """In an order that never leaves the config naming a plugin that is not there."""
        changed = self.is_needed
        ended = [] if self.enables else end_open(self.profile)
        if self.files == "copy":
            self._folder.install()
        backup = self.config.save(belay_dir(self.profile.home) / "backups" / self.profile.name)
        if self.files == "remove":
            self._folder.remove()
        warnings = self.warnings + (unbind(self.profile) if changed and not self.enables else [])
        gateway = serving_gateway(self.profile)
        is_stale = gateway and ((changed and not self.only_settings) or self._is_missing_in(gateway))
        restart = restart_command(self.profile) if is_stale else None
        name = self.profile.name
        return Outcome(name, changed, self.mode, backup, restart, bool(gateway), warnings, ended)

    def _is_missing_in(self, gateway: Gateway) -> bool:
        """An earlier `enable` may have had no restart after it."""
        if not self.enables:
            return False
        copied_at = (self._folder.path / "__init__.py").stat().st_mtime
        return not any(
            (each.pid, each.profile) == (gateway.pid, self.profile.name) and each.started_at >= copied_at
            for each in loaded_plugins(None, root_home(self.profile.home))
        )


@dataclass(frozen=True)
class Plan:
    home: Path
    changes: list[ProfileChange]
    protection: Protection | None = None

    def __post_init__(self) -> None:
        self._check()

    def describe(self) -> list[str]:
        """Empty if there is nothing to do."""
        lines = [line for change in self.changes if change.is_needed for line in change.describe()]
        if self.protection and not self.protection.is_on:
            lines.append(f"Refuse `hermes update` while {self.protection.checkout} has commits of its own.")
        return lines

    def apply(self) -> list[Outcome]:
        with changing(self.home):
            Upgrades(self.home).require_at_rest()
            self._check()
            outcomes = [change.apply() for change in self.changes]
            try:
                if self.protection:
                    self.protection.switch_on()
            except (BadInput, NeedsOperator, OSError) as error:  # the plugin is enabled, and must be shown so
                outcomes[0].warnings.append(f"`hermes update` is NOT refused ({error}); {_PROTECT}.")
            return outcomes

    def _check(self) -> None:
        for change in self.changes:
            change.check()


def restart_command(profile: Profile) -> str:
    is_shared = serving_gateway(profile) and not running_gateway(profile.home)
    is_named = profile.home.parent.name == "profiles" and not is_shared
    return f"hermes -p {profile.name} gateway restart" if is_named else "hermes gateway restart"
