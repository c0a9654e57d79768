"""Compares Hermes's recent turns with the plugin's, since a new Hermes may keep it from seeing them."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..policy.day import DAY_SECONDS
from .history.reader import answered_at
from .processes import LoadedPlugin

# Hermes stores a turn's last messages a moment after the plugin has heard of its end.
_SLACK_SECONDS = 10


class Coverage(NamedTuple):
    unseen: list[str]
    """The platform of each turn that Hermes has made there since the last one that the plugin saw."""
    last_mode: str | None
    """That of the latest turn in which the plugin saw a step."""


def coverage_of(db: sqlite3.Connection, profile: str, home: Path, loaded: Sequence[LoadedPlugin]) -> Coverage:
    """Only the last day counts, and nothing before the plugin was copied in or its processes began."""
    copy = home / "plugins/belay/__init__.py"
    began = [each.started_at for each in loaded if each.profile == profile]
    if not (beginnings := sorted(began)[:1] + ([copy.stat().st_mtime] if copy.exists() else [])):
        return Coverage([], None)
    since = max(time.time() - DAY_SECONDS, *beginnings)
    query = """
        SELECT platform, started_at + 0, ifnull(ended_at, ?) + 0, mode, steps FROM turns
        WHERE profile = ? AND ifnull(ended_at, updated_at) >= ? ORDER BY started_at
    """
    ours = db.execute(query, (time.time(), profile, since - _SLACK_SECONDS)).fetchall()
    latest = {platform: max(end for name, _, end, *_ in ours if name == platform) for platform, *_ in ours}
    unseen = [
        platform
        for platform, at in answered_at(home / "state.db", since)
        if at > latest.get(platform, 0)
        and not any(start <= at <= end + _SLACK_SECONDS for _, start, end, *_ in ours)
    ]
    return Coverage(unseen, next((mode for *_, mode, steps in reversed(ours) if steps), None))
