"""Finds the plugin's settings that do not mean what the operator typed. `enable` and `doctor` name them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from belay_upgrade.config import lookup
from belay_upgrade.config.files import read_small_file
from belay_upgrade.install.plugin_folder import NAME
from hermes_belay.settings import Configured, defaults

ISOLATED = "With plugins.isolation: host, Hermes runs plugins in another process, where this one cannot work."
SETTINGS_KEY = f"plugins.entries.{NAME}.settings"

_SETTING_NAMES = {name.partition(".")[0] for name in defaults()} | {"platforms", "settings"}
_WRONG_PLACES = (NAME, f"plugins.{NAME}", f"plugins.entries.{NAME}", "plugins.entries.hermes-belay")
_MISREAD = (
    (r"\+?0[\d_]+", "a leading 0 makes it octal", "Leave out the 0."),
    (r"\d+:[\d:.]+", "a colon makes it base 60", "Write one plain number."),
    (r"[1-9]\d{0,2}\.\d{3}", "the point is a decimal point", "Write thousands with no point."),
)


class Mistake(NamedTuple):
    what: str
    fix: str


def is_isolated(config: dict[str, Any]) -> bool:
    return str(lookup(config, "plugins.isolation")).strip().lower() == "host"


def mistakes_in(path: Path, config: Mapping[str, Any], in_force: Configured) -> Iterator[Mistake]:
    """`config` is what Hermes makes of the file at `path`."""
    for warning in in_force.warnings:
        yield Mistake(f"Plugin setting {warning}.", f"Correct it under {SETTINGS_KEY}.")
    for place in _WRONG_PLACES:
        section = lookup(config, place)
        for name in section if isinstance(section, dict) else ():
            if name in _SETTING_NAMES and f"{place}.{name}" != SETTINGS_KEY:
                what = f"{place}.{name} is not where the plugin reads it."
                yield Mistake(what, f"Move it to {SETTINGS_KEY}.")
    # The plugin gets its settings parsed, so only the text shows what YAML changed or dropped.
    yield from _lost_in_parsing(yaml.compose(read_small_file(path), yaml.SafeLoader), "")


def _lost_in_parsing(node: yaml.Node | None, key: str) -> Iterator[Mistake]:
    if isinstance(node, yaml.ScalarNode) and not node.style and not key.endswith("budget_ratio"):
        for pattern, cause, fix in _MISREAD[:-1] if ".prices." in key else _MISREAD:  # 3.125 is a usual price
            if re.fullmatch(pattern, node.value) and node.tag.endswith((":int", ":float")):
                value = yaml.safe_load(node.value)
                if str(value) != (node.value.lstrip("0") or "0"):
                    yield Mistake(
                        f"{_at(node, key)} is {node.value}, which is read as {value:g}: {cause}.", fix
                    )
    seen = set()
    for name, value in node.value if isinstance(node, yaml.MappingNode) else ():
        inner = key if name.value == "<<" else f"{key}.{name.value}".lstrip(".")
        if f"{SETTINGS_KEY}.".startswith(f"{inner}.") or inner.startswith(f"{SETTINGS_KEY}."):
            if inner in seen and not str(name.value).isdigit():
                yield Mistake(
                    f"{_at(name, inner)} is there twice, and only the last counts.", "Join the two."
                )
            seen.add(inner)
            yield from _lost_in_parsing(value, inner)


def _at(node: yaml.Node, key: str) -> str:
    return f"{key.removeprefix(SETTINGS_KEY + '.')} (config.yaml, line {node.start_mark.line + 1})"
