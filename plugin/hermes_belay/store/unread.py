"""Threads in which Hermes holds a message that the model has not seen. A restart loses such a message."""

import sqlite3
from typing import NamedTuple

from .writer import upsert


class Unread(NamedTuple):
    profile: str
    session_key: str
    platform: str
    origin: str
    at: float


def save(db: sqlite3.Connection, message: Unread) -> bool:
    upsert(db, "unread", message._asdict())
    return True


def delete(db: sqlite3.Connection, message: Unread) -> bool:
    db.execute("DELETE FROM unread WHERE profile = ? AND session_key = ?", message[:2])
    return True


def take(db: sqlite3.Connection, profile: str, before: float) -> list[Unread]:
    query = f"SELECT {', '.join(Unread._fields)} FROM unread WHERE profile = ? AND at < ?"
    found = [Unread(*row) for row in db.execute(query, (profile, before))]
    for message in found:
        delete(db, message)
    return found
