"""Keeps an older Hermes from destroying what a newer one has stored in `state.db`.

To rewrite a transcript, as `!retry` does, 0.17.0 deletes every row of the session and inserts the active ones
again, in the columns that it knows. So the rows that compaction archived would go, and the newer columns too.
Triggers stop the first, and save the second. Deleting a session still deletes all of it.
"""

import sqlite3
from pathlib import Path

from belay_upgrade.database import STATE_DB, has_table, opened

_SAVED = "belay_rewritten_messages"
_TRIGGERS = ("belay_keep_archived", "belay_save_rewritten", "belay_delete_with_session")
_IDENTITY = ("session_id", "role", "timestamp", "tool_call_id")


def keep_history(home: Path) -> None:
    """The gateway must be stopped. This is safe to run again."""
    if not (home / STATE_DB).exists():
        return
    with opened(home / STATE_DB, write=True) as database:
        if "compacted" not in _columns(database, "messages"):  # no newer Hermes has opened it
            return
        database.execute("BEGIN IMMEDIATE")
        _put_back(database)
        old_row = ", ".join(f'old."{name}"' for name in _columns(database, "messages"))
        newest = database.execute("SELECT coalesce(max(id), 0) FROM messages").fetchone()[0]
        keep, save, delete = _TRIGGERS
        for statement in (
            f"CREATE TABLE {_SAVED} AS SELECT * FROM messages LIMIT 0",
            f"""CREATE TRIGGER {keep} BEFORE DELETE ON messages WHEN old.active = 0
                BEGIN SELECT RAISE(IGNORE); END""",
            f"""CREATE TRIGGER {save} AFTER DELETE ON messages WHEN old.id <= {newest}
                BEGIN INSERT INTO {_SAVED} VALUES ({old_row}); END""",
            f"""CREATE TRIGGER {delete} BEFORE DELETE ON sessions BEGIN
                UPDATE messages SET active = 1 WHERE session_id = old.id;
                DELETE FROM messages WHERE session_id = old.id;
                DELETE FROM {_SAVED} WHERE session_id = old.id; END""",
        ):
            database.execute(statement)


def hand_history_back(home: Path) -> None:
    """Leaves the database with nothing of ours in it, for the newer Hermes. This is safe to run again."""
    if (home / STATE_DB).exists():
        with opened(home / STATE_DB, write=True) as database:
            if has_table(database, _SAVED):
                database.execute("BEGIN IMMEDIATE")
                _put_back(database)


def _put_back(database: sqlite3.Connection) -> None:
    if not has_table(database, _SAVED):
        return
    for trigger in _TRIGGERS:
        database.execute(f"DROP TRIGGER IF EXISTS {trigger}")
    names = {*_columns(database, _SAVED)} & {*_columns(database, "messages")} - {"id", *_IDENTITY}
    fill = ", ".join(f'"{name}" = coalesce(messages."{name}", saved."{name}")' for name in sorted(names))
    same = " AND ".join(f"messages.{name} IS saved.{name}" for name in _IDENTITY)
    database.execute(
        f"UPDATE messages SET {fill} FROM {_SAVED} AS saved WHERE messages.active = 1 AND {same}"
    )
    database.execute(f"DROP TABLE {_SAVED}")


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
