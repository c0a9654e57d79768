"""The plugin's connection. A store in trouble may delay a turn by a second now and then, and no more."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from .journal_mode import Chooser, set_journal_mode
from .paths import create_private, database_path
from .schema import APPLICATION_ID, constants_of, is_foreign, key_of, migrate

P = ParamSpec("P")
T = TypeVar("T")

_BUSY_SECONDS = 1.0
_REST_SECONDS = 15.0


class Unavailable(Exception):
    """The store is locked, damaged, full or not ours."""


class Store:
    def __init__(
        self, root_home: Path, on_fault: Callable[[Exception], None], choose_journal: Chooser | None = None
    ) -> None:
        self.root_home = root_home
        self.trouble: str | None = None
        """Why the last transaction failed, if it did."""
        self.connections = 0
        """After a change in this count, the file may be a new one."""
        self._path = database_path(root_home)
        self._on_fault = on_fault
        self._choose_journal = choose_journal
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._inode = 0
        self._resting_until = 0.0

    def commit(
        self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`work` runs in one transaction, or Unavailable is raised. This is for what must not be lost."""
        try:
            with self._lock:
                return self._transact(lambda db: work(db, *args, **kwargs))
        except (sqlite3.Error, OSError) as error:
            self._on_fault(error)
            raise Unavailable(str(error)) from error

    def attempt(
        self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T | None:
        """As `commit`, but a failure gives None, and for a while after one nothing is tried."""
        with suppress(Unavailable):
            if time.monotonic() >= self._resting_until:
                return self.commit(work, *args, **kwargs)
        return None

    def probe(self) -> bool:
        """A real write shows whether the trouble has passed. A failure is no new fault."""
        with self._lock, suppress(sqlite3.Error, OSError):
            self._transact(lambda db: db.execute(f"PRAGMA application_id = {APPLICATION_ID}"))
        return self.trouble is None

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            db = self._connection()
            with db:
                db.execute("BEGIN IMMEDIATE")
                result = work(db)
        except (sqlite3.Error, OSError) as error:
            self.trouble, self._resting_until = str(error), time.monotonic() + _REST_SECONDS
            self._close()  # the operator may mend the fault by replacing the file
            raise
        self.trouble, self._resting_until = None, 0.0
        return result

    def _connection(self) -> sqlite3.Connection:
        if self._db and self._has_moved():
            self._on_fault(FileNotFoundError(f"{self._path} was moved or deleted, so it is opened anew"))
            with suppress(sqlite3.Error):
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the moved file gets its last rows
            self._close()
        if not self._db:
            create_private(self._path)
            self._db = db = sqlite3.connect(
                self._path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._inode = self._path.stat().st_ino
            self.connections += 1
            if is_foreign(db):
                raise sqlite3.DatabaseError("belay.db is another program's database")
            db.row_factory = sqlite3.Row
            set_journal_mode(db, self._choose_journal)
            db.execute("PRAGMA foreign_keys = ON")
            with db:
                db.execute("BEGIN IMMEDIATE")
                migrate(db)
        return self._db

    def _has_moved(self) -> bool:
        try:
            return self._path.stat().st_ino != self._inode
        except (FileNotFoundError, NotADirectoryError):
            return True

    def _close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None


def upsert(db: sqlite3.Connection, table: str, row: Mapping[str, object]) -> None:
    """The table's and columns' names are ours, never input."""
    db.execute(_upsert_statement(table, tuple(row)), storable(row.values()))


def storable(values: Iterable[object]) -> list[object]:
    """SQLite refuses half of a surrogate pair, which a model may write anywhere."""
    return [
        each.encode(errors="replace").decode() if isinstance(each, str) and not each.isascii() else each
        for each in values
    ]


@cache
def _upsert_statement(table: str, columns: tuple[str, ...]) -> str:
    """Assigning a column rewrites its indexes, and assigning a key scans the rows that refer to it."""
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in constants_of(table))
    insert = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    # SQLite before 3.35 has to be told the key.
    return f"{insert} ON CONFLICT ({key_of(table)}) DO UPDATE SET {updates}"
