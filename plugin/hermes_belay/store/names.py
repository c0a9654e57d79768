"""What people and channels are called."""

import sqlite3
import time
from pathlib import Path

from ..errors import BadInput
from .reader import reading
from .writer import upsert

RENEWED_SECONDS = 86_400
"""A name that is in use is written again after this time."""


def save(db: sqlite3.Connection, profile: str, platform: str, id: str, name: str) -> bool:
    upsert(db, "names", {"profile": profile, "platform": platform, "id": id, "name": name, "at": time.time()})
    return True


def read(db: sqlite3.Connection) -> dict[str, str]:
    """The keys read `slack:U0123`."""
    query = "SELECT CAST(platform || ':' || id AS TEXT), CAST(name AS TEXT) FROM names ORDER BY at"
    return dict(db.execute(query).fetchall())


def in_home(root_home: Path) -> dict[str, str]:
    """For a reader of Hermes's history, which must do without the store."""
    try:
        with reading(root_home) as db:
            return read(db)
    except (BadInput, OSError):
        return {}


def forget(db: sqlite3.Connection, profile: str, before: float) -> None:
    db.execute("DELETE FROM names WHERE profile = ? AND at < ?", (profile, before - RENEWED_SECONDS))
