"""Lists the living processes that have the plugin loaded, and what each found out about its Hermes."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..store.liveness import is_alive, living
from .stored_values import as_object


class LoadedPlugin(NamedTuple):
    pid: int
    profile: str
    plugin_version: str
    hermes_version: str
    started_at: float
    probes: dict[str, str | None]
    """A capability maps to None if it works, or else to the reason why not."""
    reachable: dict[str, bool]
    """A platform maps to whether its last turn had the plugin's tools."""
    faults: int
    store_trouble: str | None = None
    """Why it cannot write the store at present."""
    billed_models: Sequence[str] = ()
    """Their responses have said what they cost."""


def loaded_plugins(db: sqlite3.Connection | None, root_home: Path) -> list[LoadedPlugin]:
    """Only processes with a plugin before 0.2 need the store to be seen."""
    numbers = "pid + 0 AS pid, started_at + 0 AS started_at, faults + 0 AS faults"
    query = f"SELECT id, profile, plugin_version, hermes_version, probes, reachable, {numbers} FROM processes"
    stored = [dict(row) for row in (db.execute(query) if db else ()) if is_alive(root_home, str(row["id"]))]
    found = []
    for row in {row["id"]: row for row in (*stored, *living(root_home))}.values():
        facts: dict[str, Any] = row | {key: as_object(row[key]) for key in ("probes", "reachable")}
        found.append(LoadedPlugin(**{key: facts[key] for key in LoadedPlugin._fields if key in facts}))
    return sorted(found, key=lambda process: process.started_at)
