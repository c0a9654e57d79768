"""The plugin's connection. A store in trouble may delay a turn by a second now and then, and no more."""

import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from .paths import create_private, database_path
from .schema import is_foreign, key_of, migrate

P = ParamSpec("P")
T = TypeVar("T")

_BUSY_SECONDS = 1.0
_REST_SECONDS = 15.0


class Unavailable(Exception):
    """The store is locked, damaged, full or not ours."""


class Store:
    def __init__(self, root_home: Path, on_fault: Callable[[Exception], None]) -> None:
        self.root_home = root_home
        self._on_fault = on_fault
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._resting_until = 0.0

    def commit(
        self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` in one transaction, or raises Unavailable. For what must not be lost."""
        with self._lock:
            return self._transact(lambda db: work(db, *args, **kwargs))

    def attempt(
        self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T | None:
        """The same, but gives None on failure, and does not try for a while after one."""
        with self._lock:
            if time.monotonic() < self._resting_until:
                return None
            try:
                return self._transact(lambda db: work(db, *args, **kwargs))
            except Unavailable:
                return None

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            db = self._db = self._db or self._connect()
            with db:
                db.execute("BEGIN IMMEDIATE")
                result = work(db)
        except (sqlite3.Error, OSError) as error:
            self._rest()
            self._on_fault(error)
            raise Unavailable(str(error)) from error
        self._resting_until = 0.0
        return result

    def _rest(self) -> None:
        """Closes the file too, since the operator may mend the fault by replacing it."""
        self._resting_until = time.monotonic() + _REST_SECONDS
        if self._db:
            self._db.close()
            self._db = None

    def _connect(self) -> sqlite3.Connection:
        path = database_path(self.root_home)
        create_private(path)
        db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            _prepare(db)
        except sqlite3.Error:
            db.close()
            raise
        return db


def _prepare(db: sqlite3.Connection) -> None:
    if is_foreign(db):
        raise sqlite3.DatabaseError("belay.db is another program's database")
    db.row_factory = sqlite3.Row
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        db.execute(f"PRAGMA {pragma}")
    with db:
        db.execute("BEGIN IMMEDIATE")
        migrate(db)


def upsert(db: sqlite3.Connection, table: str, row: Mapping[str, object]) -> None:
    """The table's and columns' names are ours, never input."""
    updates = ", ".join(f"{column} = excluded.{column}" for column in row)
    marks = ", ".join("?" * len(row))
    insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})"
    # SQLite before 3.35 has to be told the key.
    db.execute(f"{insert} ON CONFLICT ({key_of(table)}) DO UPDATE SET {updates}", list(row.values()))
