"""Keeps the settings that were last in force, so that a typing mistake lifts no limit, even after a restart.

They are in a file of their own, since they must be read while the database is down.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ..settings import Configured, parse_settings, settings_in
from .paths import create_private


class LastSettings(NamedTuple):
    configured: Configured | None = None
    told: frozenset[str] = frozenset()
    """The warnings that the operator has been sent."""


def read(root_home: Path, profile: str) -> LastSettings:
    try:
        saved = json.loads(_path(root_home, profile).read_bytes())
        return LastSettings(parse_settings(saved["settings"]), frozenset(saved["told"]))
    except (OSError, ValueError, LookupError, TypeError):
        return LastSettings()


def in_force(root_home: Path, profile: str, config: object) -> Configured:
    """What the plugin makes of a whole Hermes config."""
    return parse_settings(settings_in(config)).over(read(root_home, profile).configured)


def write(root_home: Path, profile: str, configured: Configured, told: frozenset[str]) -> None:
    path = _path(root_home, profile)
    draft = path.with_suffix(f".{os.getpid()}")
    create_private(draft)
    draft.write_text(json.dumps({"settings": configured.as_written(), "told": sorted(told)}))
    draft.replace(path)


def _path(root_home: Path, profile: str) -> Path:
    return root_home / "belay" / "settings" / f"{Path(profile).name}.json"
