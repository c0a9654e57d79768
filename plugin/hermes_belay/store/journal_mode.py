"""The store uses a write-ahead log only where Hermes would use one for `state.db`."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

Chooser = Callable[[sqlite3.Connection], object]
"""Hermes's own function for this. It knows the SQLite builds, file systems and settings that rule out WAL."""

_KEPT_JOURNAL_BYTES = 2**17


def set_journal_mode(db: sqlite3.Connection, choose: Chooser | None) -> None:
    """Without a chooser the file keeps its mode. A new one has a rollback journal, which is safe anywhere."""
    db.execute("PRAGMA synchronous = NORMAL")
    if choose:
        choose(db)
    if not _is_wal(db):
        db.execute("PRAGMA synchronous = FULL")  # without WAL, less can damage the file in a power cut
        # For this connection only. Making and deleting the journal is a third of a commit's CPU.
        db.executescript(f"PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = {_KEPT_JOURNAL_BYTES}")


def open_for_reading(path: Path, busy_seconds: float) -> sqlite3.Connection:
    """Without WAL a reader would block the plugin's writes, so it then gets a temporary copy."""
    # After a crash in the middle of a commit, SQLite must undo that commit before anyone can read.
    access = "rw" if _is_in_a_commit(path) else "ro"
    db = sqlite3.connect(f"{path.absolute().as_uri()}?mode={access}", uri=True, timeout=busy_seconds)
    try:
        if _is_wal(db):
            return db
    except sqlite3.Error:
        db.close()
        raise
    with closing(db):
        # This takes the lock or times out, whereas `backup` would wait for it for ever.
        db.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        db.backup(copy := sqlite3.connect(""))
    return copy


def _is_in_a_commit(path: Path) -> bool:
    """Between commits, a journal that is kept begins with zeros."""
    with suppress(OSError), Path(f"{path}-journal").open("rb") as journal:
        return any(journal.read(8))
    return False


def _is_wal(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA journal_mode").fetchone()[0] == "wal")
