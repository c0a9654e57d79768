"""Whether a file that has been pieced together is still valid."""

import json
import tomllib
from collections.abc import Callable
from pathlib import PurePosixPath

import yaml

from belay_upgrade.carry.suspects.names import new_faults

_READERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


def faults_of(path: str, before: str, after: str) -> list[str]:
    suffix = PurePosixPath(path).suffix
    if suffix == ".py":
        return new_faults(before, after)
    if suffix in _READERS and not _reads(suffix, after) and _reads(suffix, before):
        return [f"it is no longer valid {suffix[1:].upper()}"]
    return []


def _reads(suffix: str, text: str) -> bool:
    try:
        _READERS[suffix](text)
    except (ValueError, yaml.YAMLError):
        return False
    return True
