"""Forgets what is older than `retention_days`."""

import sqlite3
from pathlib import Path

from . import names
from .liveness import is_alive
from .paths import cancel_path, is_cancelled, lock_path

_REQUESTS_AT_ONCE = 100


def prune(db: sqlite3.Connection, root_home: Path, profile: str, before: float) -> bool:
    """Deletes a few requests with all that hangs on them, and tells whether there may be more."""
    query = """
        SELECT id FROM requests WHERE profile = ? AND updated_at < ?
          AND NOT EXISTS (SELECT 1 FROM turns WHERE request_id = requests.id AND ended_at IS NULL)
        LIMIT ?
    """
    old = [row[0] for row in db.execute(query, (profile, before, _REQUESTS_AT_ONCE))]
    for request_id in old:
        db.execute("DELETE FROM requests WHERE id = ?", (request_id,))
        if is_cancelled(root_home, request_id):  # unlink would raise in another user's folder
            cancel_path(root_home, request_id).unlink(missing_ok=True)
    names.forget(db, profile, before)
    return len(old) == _REQUESTS_AT_ONCE


def forget_dead_processes(db: sqlite3.Connection, root_home: Path, before: float) -> None:
    for process_id, started_at in db.execute("SELECT id, started_at FROM processes").fetchall():
        if not is_alive(root_home, process_id):
            lock_path(root_home, process_id).unlink(missing_ok=True)
            if started_at < before:
                db.execute("DELETE FROM processes WHERE id = ?", (process_id,))
