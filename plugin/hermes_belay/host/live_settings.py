"""Follows config.yaml. A mistake in it changes nothing, and the operator is told of it once."""

import logging
import threading
from contextlib import suppress

from ..settings import Configured, Mode, is_switched_on, parse_settings, settings_in
from ..store import last_settings
from . import hermes
from .alerts import Alerts

logger = logging.getLogger("hermes_belay")


class LiveSettings:
    def __init__(self, alerts: Alerts) -> None:
        self._alerts, self._lock = alerts, threading.Lock()
        self._place = hermes.root_home(), hermes.profile()
        self._last = last_settings.read(*self._place)
        self._written: Configured | None = None
        self._is_switched_off = False

    @property
    def in_force(self) -> Configured:
        configured = self._last.configured or Configured()
        if self._is_switched_off:  # a request begun now would be stranded by the restart that is due
            return Configured(configured.general | {"mode": Mode.OBSERVE})
        return configured

    def refresh(self) -> None:
        config = hermes.config()
        lists_plugins = isinstance((config.get("plugins") or {}).get("enabled"), list)
        self._is_switched_off = lists_plugins and not is_switched_on(config)
        if settings_in(config) is None and not is_switched_on(config):
            return  # Hermes hands out its defaults for a file that it cannot parse
        written = parse_settings(settings_in(config))
        with self._lock:
            if written != self._written:
                self._written = written
                self._take_up(written.over(self._last.configured))

    def _take_up(self, configured: Configured) -> None:
        told = self._last.told | last_settings.read(*self._place).told  # by another process, too
        self._last = last_settings.LastSettings(configured, told)
        news = [warning for warning in configured.warnings if warning not in told]
        target = (configured.on().alerts.target or hermes.slack_home()) if news else None
        for warning in configured.warnings:
            if target and warning in news:
                self._alerts.send("setting", f"In config.yaml, {warning}.", target, None)
            else:
                logger.warning("belay: %s", warning)
        told = frozenset(each for each in configured.warnings if target or each in told)
        self._last = last_settings.LastSettings(configured, told)
        with suppress(OSError):  # the store reports a folder that cannot be written
            last_settings.write(*self._place, configured, told)
