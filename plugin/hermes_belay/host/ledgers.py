"""Finds a request's ledger. The recent ones stay in memory, so they can be joined while the store is down."""

import threading
from collections import OrderedDict
from typing import TypeVar
from weakref import WeakValueDictionary

from ..store import requests
from ..store.requests import Link, RequestRow
from ..store.writer import Store
from .ledger import Ledger

T = TypeVar("T")

_RECENT = 256


class Ledgers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._in_use: WeakValueDictionary[str, Ledger] = WeakValueDictionary()
        self._recent: OrderedDict[str, Ledger] = OrderedDict()
        self._links: OrderedDict[str, Link] = OrderedDict()

    def of(self, row: RequestRow) -> Ledger:
        with self._lock:
            ledger = self._in_use.setdefault(row.id, Ledger(self._store, row))
            _remember(self._recent, row.id, ledger)
        return ledger

    def find(self, request_id: str) -> Ledger | None:
        known = self._in_use.get(request_id)
        row = known.row if known else self._store.attempt(requests.find, request_id)
        return self.of(row) if row else None

    def latest(self, profile: str, session_key: str, session_id: str) -> Ledger | None:
        """In a gateway's thread; or, where there is no `session_key`, in a session."""
        with self._lock:
            rows = [ledger.row for ledger in self._recent.values()]
        place = (profile, session_key)
        here = [
            r
            for r in rows
            if (r.profile, r.session_key) == place and (session_key or r.session_id == session_id)
        ]
        if not here and session_key and (stored := self._store.attempt(requests.latest_in, *place)):
            here = [stored]
        return self.of(max(here, key=lambda row: row.started_at)) if here else None

    def link(self, work_id: str, to: Link) -> None:
        with self._lock:
            _remember(self._links, work_id, to)
        self._store.attempt(requests.link, work_id, to)

    def link_of(self, work_id: str) -> Link | None:
        return self._store.attempt(requests.link_of, work_id) or self._links.get(work_id)


def _remember(recent: OrderedDict[str, T], key: str, value: T) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _RECENT:
        recent.popitem(last=False)
