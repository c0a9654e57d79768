"""Gives open requests the keys that their threads have now, which an upgrade may have changed."""

import json
import sqlite3

from ..store import requests
from . import hermes, private
from .runtime import Runtime


def follow(runtime: Runtime) -> bool:
    """The result is False if the store could not be read, or there is no gateway."""
    if not (runner := private.gateway()):
        return False
    entries = [entry for entry in runner.session_store.list_sessions() if entry.origin]
    keys = {entry.session_key for entry in entries}
    still_open = "profile = ? AND origin IS NOT NULL AND status NOT IN ('done', 'ended')"
    if (rows := runtime.store.attempt(requests.where, still_open, hermes.profile())) is None:
        return False
    by_session = {(str(entry.origin.chat_id), entry.session_id): entry.session_key for entry in entries}
    moved = {}
    for row in rows:
        key = by_session.get((json.loads(row.origin or "{}").get("chat_id"), row.session_id))
        if key and row.session_key not in keys:
            moved[row.session_key] = key
    if moved:
        runtime.store.attempt(_rename, moved)
    return True


def _rename(db: sqlite3.Connection, moved: dict[str, str]) -> None:
    update = "UPDATE requests SET session_key = ? WHERE session_key = ? AND profile = ?"
    db.executemany(update, [(new, old, hermes.profile()) for old, new in moved.items()])
