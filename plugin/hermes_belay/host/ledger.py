"""One request's account. It is kept in memory first, so the limits hold when the store does not."""

import json
import sqlite3
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from ..policy.spend import PARENT_CALLS, Spend
from ..settings import Limits
from ..store import requests, turns
from ..store.paths import is_cancelled
from ..store.requests import RequestRow
from ..store.schema import RequestStatus
from ..store.writer import Store

if TYPE_CHECKING:
    from .turn import Turn

_UNWRITTEN_ROWS = 5000


@dataclass(eq=False)
class Grant:
    """The model calls that a subagent may still make; None if there is no limit."""

    left: int | None


class Ledger:
    def __init__(self, store: Store, row: RequestRow) -> None:
        self.row = row
        self.lock = threading.RLock()
        """Guards the request and all its turns, whose hooks come from many threads."""
        self.turns: list[Turn] = []
        """Those that run in this process."""
        self.grants: set[Grant] = set()
        self.unwritten: deque[turns.Row] = deque(maxlen=_UNWRITTEN_ROWS)
        self._closed: list[Turn] = []
        """Turns whose last record is not written yet."""
        self._store = store
        self._added: Counter[str] = Counter()
        self._changed: dict[str, Any] = {}

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def limits(self) -> Limits:
        saved = json.loads(self.row.limits)
        return Limits(**{each.name: saved[each.name] for each in fields(Limits) if each.name in saved})

    @property
    def spend(self) -> Spend:
        row = self.row
        seconds = row.seconds_at(time.time())
        return Spend(row.model_calls, row.tool_calls, row.tokens, row.subagents, row.phases, seconds)

    @property
    def has_ended(self) -> bool:
        return self.row.status == RequestStatus.ENDED

    @property
    def is_cancelled(self) -> bool:
        return is_cancelled(self._store.root_home, self.id)

    def promised(self, asker: Grant | None) -> int:
        """What running subagents may still use. One that delegates in turn keeps only enough to answer."""
        lefts = {grant: max(0, grant.left or 0) for grant in self.grants}
        return sum(min(left, PARENT_CALLS) if grant is asker else left for grant, left in lefts.items())

    def add(self, **amounts: Any) -> None:
        with self.lock:
            self._added.update(amounts)
            self.row = replace(self.row, **{name: getattr(self.row, name) + n for name, n in amounts.items()})

    def set(self, **values: Any) -> None:
        with self.lock:
            self._changed.update(values)
            self.row = replace(self.row, **values)

    def set_status(self, status: RequestStatus) -> None:
        if not self.has_ended:
            self.set(status=status)

    def turn_closed(self, turn: "Turn") -> None:
        with self.lock:
            self.turns.remove(turn)
            self._closed.append(turn)
            self.grants -= {turn.grant}
            self.mind_the_clock()
            self.sync()

    def mind_the_clock(self) -> None:
        """It stands still while all the request's work is waiting for people."""
        with self.lock:
            since = self.row.waiting_since
            asked = self.row.status == RequestStatus.WAITING
            waiting = all(turn.waits for turn in self.turns) if self.turns else asked
            if waiting and since is None:
                self.set(waiting_since=time.time())
            elif not waiting and since is not None:
                self.add(waited_seconds=time.time() - since)
                self.set(waiting_since=None)

    def sync(self) -> None:
        """Writes this process's share, and learns that of the others."""
        with self.lock:
            self._settled(self._store.attempt(self._write))

    def commit(self) -> None:
        """The same, but raises Unavailable."""
        with self.lock:
            self._settled(self._store.commit(self._write))

    def _write(self, db: sqlite3.Connection) -> RequestRow:
        self.set(updated_at=time.time())
        total = requests.settle(db, self.row, self._added, self._changed)
        turns.write(db, [("turns", turn.record.row) for turn in (*self._closed, *self.turns)])
        turns.write(db, self.unwritten)
        return total

    def _settled(self, total: RequestRow | None) -> None:
        if total:
            self.row = total
            self._added.clear()
            self._changed.clear()
            self._closed.clear()
            self.unwritten.clear()
