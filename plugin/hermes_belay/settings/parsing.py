"""Turns what the operator wrote into settings. A bad value costs a warning, never the plugin."""

import difflib
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .schema import KEYS, Mode, Settings

_SECTIONS = {name.partition(".")[0] for name in KEYS if "." in name}


@dataclass(frozen=True)
class Configured:
    general: dict[str, Any] = field(default_factory=dict)
    """The values that were given and are good, by dotted name."""
    platforms: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    def on(self, platform: str = "", *, interactive: bool = False) -> Settings:
        """At a terminal a person can steer, so there `enforce` has to be asked for by platform."""
        specific = {**(self.platforms.get("cli", {}) if interactive else {})}
        specific.update(self.platforms.get(platform.lower(), {}))
        settings = _overridden(Settings(), {**self.general, **specific})
        if interactive and settings.mode == Mode.ENFORCE and "mode" not in specific:
            return replace(settings, mode=Mode.ADVISE)
        return settings

    def refine(self, inherited: Settings, platform: str) -> Settings:
        """A subagent has its parent's settings, apart from those given for its own platform."""
        return _overridden(inherited, self.platforms.get(platform, {}))


def settings_in(config: object) -> object:
    """Our part of a whole Hermes config."""
    return _at(config, "plugins", "entries", "belay", "settings")


def is_switched_on(config: object) -> bool:
    """Whether Hermes loads the plugin. It ignores either key unless it is a list."""
    lists = (_at(config, "plugins", key) for key in ("enabled", "disabled"))
    enabled, disabled = (isinstance(names, list) and "belay" in names for names in lists)
    return enabled and not disabled


def parse_settings(written: object) -> Configured:
    warnings: list[str] = []
    general = _mapping(written, "settings", warnings)
    platforms = _mapping(general.pop("platforms", None), "platforms", warnings)
    read = _read(general, "", warnings)
    per_platform = {
        name.lower(): _read(_mapping(section, f"platforms.{name}", warnings), f"platforms.{name}.", warnings)
        for name, section in platforms.items()
    }
    return Configured(read, per_platform, tuple(warnings))


def _at(config: object, *keys: str) -> object:
    for key in keys:
        config = config.get(key) if isinstance(config, Mapping) else None
    return config


def _read(section: dict[str, object], prefix: str, warnings: list[str]) -> dict[str, Any]:
    values = {}
    for name, value in _flattened(section, prefix, warnings):
        if name not in KEYS:
            close = difflib.get_close_matches(name, [*KEYS, "platforms"], n=1)
            hint = f"; did you mean {close[0]}?" if close else ""
            warnings.append(f"{prefix}{name} is not a setting and is ignored{hint}")
        elif value is not None and value != "":
            try:
                values[name] = KEYS[name].read(value)
            except ValueError as expected:
                shown = reprlib.repr(value)
                warnings.append(f"{prefix}{name} is {shown} but must be {expected}; using the default")
    return values


def _flattened(section: dict[str, object], prefix: str, warnings: list[str]) -> Iterator[tuple[str, object]]:
    for name, value in section.items():
        if name in _SECTIONS:
            inner = _mapping(value, prefix + name, warnings)
            yield from ((f"{name}.{key}", each) for key, each in inner.items())
        else:
            yield name, value


def _mapping(value: object, name: str, warnings: list[str]) -> dict[str, object]:
    if isinstance(value, Mapping):
        return {str(key).strip(): each for key, each in value.items()}
    if value is not None:
        warnings.append(f"{name} is {reprlib.repr(value)} but must hold keys and values; using the defaults")
    return {}


def _overridden(settings: Settings, values: Mapping[str, object]) -> Settings:
    for name, value in values.items():
        settings = _with(settings, KEYS[name].path, value)
    return settings


def _with(section: Any, path: tuple[str, ...], value: object) -> Any:
    name, *rest = path
    return replace(section, **{name: _with(getattr(section, name), tuple(rest), value) if rest else value})
