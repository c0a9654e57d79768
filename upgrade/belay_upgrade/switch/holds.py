"""Asks each gateway's plugin to hold messages and pause requests, and reads how far it has got."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from belay_upgrade.config import read_profile_config
from belay_upgrade.errors import BadInput
from belay_upgrade.install import Profile, running_gateway
from belay_upgrade.install.home import root_home
from belay_upgrade.install.plugin_folder import PluginFolder
from belay_upgrade.install.venv import editable_source, package_in
from belay_upgrade.layouts import layout_of
from belay_upgrade.staging.stage import Stage
from belay_upgrade.waiting import wait_out
from hermes_belay.settings import Mode, is_switched_on, parse_settings, settings_in
from hermes_belay.store.held import HoldFolder
from hermes_belay.store.liveness import living

_RENEW_SECONDS = 2
_HEARING_SECONDS = 15
_UNHEARD = "has not begun to hold messages"


def why_not_held(stage: Stage, profile: Profile) -> str | None:
    """The gateway that runs must hold, and whichever runs next must deliver."""
    try:
        config = read_profile_config(profile.home)
    except BadInput:
        return "its config cannot be read"
    if not is_switched_on(config):
        return "the plugin is not enabled"
    if parse_settings(settings_in(config)).on("slack").mode == Mode.OBSERVE:
        return "the plugin is in observe mode"
    venvs = (stage.venv, *layout_of(stage).venvs())
    if not all((_plugin_of(profile, venv) / "store/held.py").exists() for venv in venvs if venv.exists()):
        return "the installed plugin is missing or too old"
    if running_gateway(profile.home) and "hold" not in _life_sign(profile):
        return "the running gateway has not loaded this version of the plugin"
    return None


def folder_of(profile: Profile) -> HoldFolder:
    return HoldFolder(root_home(profile.home), profile.name)


def report_of(profile: Profile) -> dict[str, Any]:
    """Returns what the running gateway's plugin says of the hold, or nothing."""
    return _life_sign(profile).get("hold") or {}


class Holds:
    """The orders lapse by themselves if this process dies or hangs."""

    def __init__(self, stage: Stage, wanted: Sequence[Profile]) -> None:
        self._stage, self._wanted = stage, wanted
        self._orders: dict[Profile, str] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._renew, name="belay-holds", daemon=True).start()

    @property
    def profiles(self) -> list[Profile]:
        return list(self._orders)

    def place(self) -> None:
        for profile in self._wanted:
            if profile not in self._orders and not why_not_held(self._stage, profile):
                self._orders[profile] = folder_of(profile).place_order()
                if not running_gateway(profile.home):
                    folder_of(profile).open_gap(time.time())
        self._wait_until_heard()

    def _wait_until_heard(self) -> None:
        """However short the operator's patience, a stop must not overtake the order."""

        def unheard() -> str | None:
            return next(
                (found for each in self.profiles if (found := self.busy_with(each)) == _UNHEARD), None
            )

        wait_out(unheard, _HEARING_SECONDS)

    def busy_with(self, profile: Profile) -> str | None:
        """Returns None once the gateway holds every message and has nothing in progress."""
        if not running_gateway(profile.home):
            return None
        report = report_of(profile)
        if report.get("order") != self._orders[profile]:
            return _UNHEARD
        return f"is at work in {', '.join(report['busy'])}" if report["busy"] else None

    def release(self) -> None:
        while self._orders:
            folder_of(self._orders.popitem()[0]).withdraw_order()

    def close(self) -> None:
        self._closed.set()
        self.release()

    def _renew(self) -> None:
        while not self._closed.wait(_RENEW_SECONDS):
            for profile in self.profiles:
                with suppress(OSError):  # it has just been released
                    folder_of(profile).renew_order()


def _life_sign(profile: Profile) -> dict[str, Any]:
    gateway = running_gateway(profile.home)
    signs = living(root_home(profile.home)) if gateway else ()
    own = [sign for sign in signs if gateway and sign.get("pid") == gateway.pid]
    # A gateway that serves several profiles has a sign for each, and only its own is kept up to date.
    return next((sign for sign in own if sign.get("profile") == profile.name), own[0] if own else {})


def _plugin_of(profile: Profile, venv: Path) -> Path:
    """Hermes prefers a package in its environment to the copy in the home."""
    if not (package := package_in(venv, "hermes-belay")):
        return PluginFolder(profile.home).path
    source = editable_source(package)
    return source / "plugin/hermes_belay" if source else Path(str(package.locate_file("hermes_belay")))
