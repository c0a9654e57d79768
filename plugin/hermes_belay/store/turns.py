"""Telemetry rows."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..policy.outcome import ExitReason
from .liveness import is_alive
from .writer import upsert

Row = tuple[str, Mapping[str, object]]
"""A table's name and a row for it."""


def write(db: sqlite3.Connection, rows: Iterable[Row]) -> bool:
    for table, row in rows:
        upsert(db, table, row)
    return True


def close_killed(db: sqlite3.Connection, root_home: Path) -> None:
    owners = db.execute("SELECT DISTINCT process_id FROM turns WHERE ended_at IS NULL").fetchall()
    update = (
        "UPDATE turns SET ended_at = updated_at, exit_reason = ? WHERE ended_at IS NULL AND process_id = ?"
    )
    for (process_id,) in owners:
        if not is_alive(root_home, process_id):
            db.execute(update, (ExitReason.KILLED, process_id))


def were_only_observed(db: sqlite3.Connection, session_id: str) -> bool:
    query = "SELECT 1 FROM turns WHERE session_id = ? AND mode != 'observe' LIMIT 1"
    return db.execute(query, (session_id,)).fetchone() is None


def unsettled_tool(db: sqlite3.Connection, request_id: str) -> str | None:
    """The tool may have changed something, and a dead process never saw its result."""
    query = """
        SELECT tool FROM tool_calls JOIN turns ON turns.id = turn_id
        WHERE exit_reason = :killed AND mutating AND outcome IS NULL AND surface != 'kanban'
          AND request_id IN (
            SELECT aside.id FROM requests AS job JOIN requests AS aside USING (session_key)
            WHERE job.id = :job AND aside.started_at >= job.started_at AND :job IN (aside.id, aside.successor)
        )
    """
    row = db.execute(query, {"job": request_id, "killed": ExitReason.KILLED}).fetchone()
    return str(row[0]) if row else None
