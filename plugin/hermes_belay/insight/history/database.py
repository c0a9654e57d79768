"""Opens `state.db` so that a running gateway never notices."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import BadInput

NEWEST_TRIED_SCHEMA = 23
_LOCK_WAIT_SECONDS = 5
_WAL_FORMAT = b"\x02\x02"
_NEEDED_COLUMNS = {
    "sessions": "id source parent_session_id started_at ended_at end_reason model_config api_call_count",
    "messages": "id session_id role content tool_calls tool_call_id timestamp",
}


def connect(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise BadInput(f"there is no {path}; Hermes writes it with its first conversation. Check --home")
    with explained(path):
        uri = f"{path.resolve().as_uri()}?mode=ro{'&immutable=1' if _is_closed_wal(path) else ''}"
        connection = sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS)
        try:
            _require_columns(connection, path)
        except BaseException:
            connection.close()
            raise
        return connection


def schema_version(connection: sqlite3.Connection) -> int:
    if not _columns(connection, "schema_version"):
        return 0
    return int(connection.execute("SELECT ifnull(max(version + 0), 0) FROM schema_version").fetchone()[0])


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise BadInput(f"{path} is not readable; run this as the bot's user") from None
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise BadInput(f"{path} is locked by another process; try again when that is done") from None
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            raise BadInput(f"cannot open {path} ({error}); run this as the bot's user") from None
        raise BadInput(f"{path} is corrupt or not a database ({error}); use a backup of it") from None


def _is_closed_wal(path: Path) -> bool:
    """Even a reader would create its -wal and -shm files, which the bot's user might then not own."""
    with path.open("rb") as file:
        return file.read(20)[18:] == _WAL_FORMAT and not Path(f"{path.resolve()}-wal").exists()


def _require_columns(connection: sqlite3.Connection, path: Path) -> None:
    for table, needed in _NEEDED_COLUMNS.items():
        present = _columns(connection, table)
        if missing := [name for name in needed.split() if name not in present]:
            lack = f"no column {table}.{missing[0]}" if present else f"no table {table}"
            if (version := schema_version(connection)) > NEWEST_TRIED_SCHEMA:
                raise BadInput(
                    f"{path} is from a newer Hermes (schema {version}, {lack}); update hermes-belay"
                )
            raise BadInput(f"{path} is not the state.db of Hermes 0.17.0 or later ({lack}); check --home")


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}
