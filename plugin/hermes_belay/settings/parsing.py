"""Turns what the operator wrote into settings. A bad value costs a warning, and no other value."""

import difflib
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from .doubts import Doubt
from .prices import Price, read_prices
from .schema import KEYS, Mode, Settings

_SECTIONS = {name.rpartition(".")[0] for name in KEYS if "." in name}
_PRICE = "prices."
_PLATFORMS = ("slack", "cron", "cli", "subagent", "kanban", "api_server", "telegram", "discord")


@dataclass(frozen=True)
class Configured:
    general: dict[str, Any] = field(default_factory=dict)
    """The values that were given and are good, by dotted name."""
    platforms: dict[str, dict[str, Any]] = field(default_factory=dict)
    doubts: tuple[Doubt, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        values = self._by_name()
        return tuple(f"{doubt.fault}; {doubt.outcome(values)}" for doubt in self.doubts)

    def over(self, last_good: "Configured | None") -> "Configured":
        """Whatever is in doubt stays as it last was."""
        if last_good is None or not self.doubts:
            return self

        def mended(prefix: str, now: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
            def is_in_doubt(name: str) -> bool:
                return any(doubt.covers(prefix + name) for doubt in self.doubts)

            good = {k: v for k, v in now.items() if not any(prefix + k in d.guessed for d in self.doubts)}
            return {name: value for name, value in before.items() if is_in_doubt(name)} | good

        platforms = {
            name: mended(
                f"platforms.{name}.", self.platforms.get(name, {}), last_good.platforms.get(name, {})
            )
            for name in self.platforms | last_good.platforms
        }
        return Configured(mended("", self.general, last_good.general), platforms, self.doubts)

    def as_written(self) -> dict[str, Any]:
        """`parse_settings` reads it back, also from JSON."""

        def plain(values: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: value._asdict() if isinstance(value, Price) else "off" if value is None else value
                for name, value in values.items()
            }

        return plain(self.general) | {"platforms": {name: plain(v) for name, v in self.platforms.items()}}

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

    def _by_name(self) -> dict[str, Any]:
        return self.general | {
            f"platforms.{platform}.{name}": value
            for platform, values in self.platforms.items()
            for name, value in values.items()
        }


def settings_in(config: object) -> object:
    """Our part of a whole Hermes config."""
    return _at(config, "plugins", "entries", "belay", "settings")


def is_switched_on(config: object) -> bool:
    """Whether Hermes loads the plugin. It ignores either key unless it is a list."""
    lists = (_at(config, "plugins", key) for key in ("enabled", "disabled"))
    enabled, disabled = (isinstance(names, list) and "belay" in names for names in lists)
    return enabled and not disabled


def parse_settings(written: object) -> Configured:
    doubts: list[Doubt] = []
    general = _mapping(written, "", doubts)
    platforms = _mapping(general.pop("platforms", None), "platforms", doubts)
    read = _read(general, "", doubts)
    per_platform = {
        name.lower(): _read(_mapping(section, f"platforms.{name}", doubts), f"platforms.{name}.", doubts)
        for name, section in platforms.items()
    }
    if any(name.startswith("daily.") for name in per_platform.get("subagent", ())):
        doubts.append(
            Doubt("platforms.subagent.daily cannot hold: a subagent counts for its request's platform")
        )
    for name in per_platform:
        if name not in _PLATFORMS and (close := difflib.get_close_matches(name, _PLATFORMS, 1, 0.75)):
            fault = f"platforms.{name} names no platform (did you mean {close[0]}?)"
            doubts.append(Doubt(fault, (f"platforms.{close[0]}",)))
    return Configured(read, per_platform, tuple(doubts))


def _at(config: object, *keys: str) -> object:
    for key in keys:
        config = config.get(key) if isinstance(config, Mapping) else None
    return config


def _read(section: dict[str, object], prefix: str, doubts: list[Doubt]) -> dict[str, Any]:
    written = {name.removeprefix(_PRICE): section.pop(name) for name in [*section] if name.startswith(_PRICE)}
    written |= _mapping(section.pop("prices", None), f"{prefix}prices", doubts)
    values: dict[str, Any] = {
        _PRICE + name: each for name, each in read_prices(written, prefix, doubts).items()
    }
    for name, value in _flattened(section, prefix, doubts):
        if name not in KEYS:
            doubts.append(_unknown(name, prefix))
        elif value is not None and value != "":
            try:
                values[name] = KEYS[name].read(value)
            except ValueError as expected:
                guessed: tuple[str, ...] = ()
                if name == "mode" and (mode := _mode_begun(value)):
                    values[name], guessed = mode, (prefix.lower() + name,)
                fault = f"{prefix}{name} is {reprlib.repr(value)} but must be {expected}"
                doubts.append(Doubt(fault, (prefix + name,), guessed))
    return values


def _unknown(name: str, prefix: str) -> Doubt:
    typed, _, unspaced = name.partition(":")  # YAML takes `{mode:observe}` for one key
    known = [*KEYS, *sorted(_SECTIONS), "platforms", "prices"]
    misplaced = [key for key in KEYS if key.endswith(f".{typed}")]
    close = misplaced or difflib.get_close_matches(typed.lower(), known, n=1)
    hint = f" (did you mean {close[0]}{unspaced and ': ' + unspaced}?)" if close else ""
    return Doubt(f"{prefix}{name} is not a setting{hint}", tuple(prefix + each for each in close))


def _mode_begun(typed: object) -> Mode | None:
    return next((mode for mode in Mode if str(typed).strip().lower().startswith(mode[:3])), None)


def _flattened(section: dict[str, object], prefix: str, doubts: list[Doubt]) -> Iterator[tuple[str, object]]:
    for name, value in section.items():
        if name in _SECTIONS:
            inner = _mapping(value, prefix + name, doubts)
            yield from _flattened({f"{name}.{key}": each for key, each in inner.items()}, prefix, doubts)
        else:
            yield name, value


def _mapping(value: object, name: str, doubts: list[Doubt]) -> dict[str, object]:
    if isinstance(value, Mapping):
        return _without_split_numbers({str(key).strip(): each for key, each in value.items()}, name, doubts)
    if value is not None:
        fault = f"{name or 'settings'} is {reprlib.repr(value)} but must hold keys and values"
        doubts.append(Doubt(fault, (name,)))
    return {}


def _without_split_numbers(section: dict[str, object], name: str, doubts: list[Doubt]) -> dict[str, object]:
    """Between braces, YAML reads `a: 1,500` as `a: 1` and a key `500`.

    The digits cannot be put back, since `050` arrives as 40. A second `000` or `500` leaves no trace at all,
    so a later limit is doubted too, but only if it makes sense as nothing other than thousands.
    """
    strays = [key for key in section if key[:1].isdigit() and section[key] is None]
    if not strays:
        return section
    keys = list(section)
    split = [key for key, after in pairwise(keys) if after in strays and key not in strays]
    split += [
        key
        for key in keys[keys.index(strays[0]) :]
        if key not in split and _lacks_its_thousands(key, section[key], "0" in strays)
    ]
    names = tuple(f"{name}.{key}".lstrip(".") for key in split)
    fault = f"{' and '.join(names) or name} must be written with no comma, which between braces ends a value"
    doubts.append(Doubt(fault, names))
    return {key: value for key, value in section.items() if key not in (*strays, *split)}


def _lacks_its_thousands(key: str, value: object, has_seen_zeros: bool) -> bool:
    most = 999 if key.endswith("max_tokens") else (9 if has_seen_zeros else 2) * key.endswith("_calls")
    return isinstance(value, int) and 0 < value <= most


def _overridden(settings: Settings, values: Mapping[str, object]) -> Settings:
    for name, value in values.items():
        if name.startswith(_PRICE):
            settings = _with(settings, ("prices",), {**settings.prices, name.removeprefix(_PRICE): value})
        else:
            settings = _with(settings, KEYS[name].path, value)
    return settings


def _with(section: Any, path: tuple[str, ...], value: object) -> Any:
    name, *rest = path
    return replace(section, **{name: _with(getattr(section, name), tuple(rest), value) if rest else value})
