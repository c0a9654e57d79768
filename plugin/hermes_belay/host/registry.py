"""Finds a request by its id, its thread, a nonce or the background work that it began."""

import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from weakref import WeakValueDictionary

from ..policy.lifecycle import OPEN, Stage
from ..store import requests
from ..store.requests import Link, RequestRow
from ..store.writer import Store
from .events import Place
from .money.ledger import Ledger
from .request import LiveRequest, remember

_ID_LENGTH = 12
_MOST_BEHIND = 2000


class Requests:
    """Finds requests. The recent ones stay in memory, so they can be joined while the store is down."""

    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger
        self._lock = threading.Lock()
        self._in_use: WeakValueDictionary[str, LiveRequest] = WeakValueDictionary()
        self._recent: OrderedDict[str, LiveRequest] = OrderedDict()
        self._links: OrderedDict[str, Link] = OrderedDict()
        self._behind: OrderedDict[str, LiveRequest] = OrderedDict()
        """Those with something that the store did not take."""

    def new(self, place: Place, at: float | None = None) -> LiveRequest:
        now, where = at or time.time(), (place.profile, place.platform, place.session_id, place.session_key)
        return self.of(RequestRow(uuid.uuid4().hex[:_ID_LENGTH], *where, now, now, "{}", place.origin))

    def of(self, row: RequestRow) -> LiveRequest:
        with self._lock:
            request = self._in_use.setdefault(
                row.id, LiveRequest(self._store, row, self._fall_behind, self._ledger)
            )
            remember(self._recent, row.id, request)
        return request

    def find(self, request_id: str) -> LiveRequest | None:
        known = self._in_use.get(request_id)
        row = known.row if known else self._store.attempt(requests.find, request_id)
        return self.of(row) if row else None

    def by_nonce(self, nonce: str) -> LiveRequest | None:
        """A nonce from a store of format 2 does not begin with its request's id."""
        if request := self.find(nonce[:_ID_LENGTH]):
            return request
        return next(map(self.of, self._store.attempt(requests.where, "nonce = ?", nonce) or ()), None)

    def open_in(self, place: Place) -> LiveRequest | None:
        """The job that a thread is at, unless a worker or a goal has it."""
        return self.latest(place, _is_open)

    def elsewhere_in(self, place: Place) -> LiveRequest | None:
        """The thread's job that a worker or a goal has."""
        return self.latest(place, lambda row: _stage_of(row) == Stage.ELSEWHERE)

    def last_successor(self, request: LiveRequest) -> LiveRequest:
        while request.row.successor and (later := self.find(request.row.successor)):
            request = later
        return request

    def latest(
        self, place: Place | RequestRow, fits: Callable[[RequestRow], bool] = lambda _: True
    ) -> LiveRequest | None:
        """The latest is that of a gateway's thread; or, where there is no `session_key`, of a session."""
        with self._lock:
            rows = [request.row for request in self._recent.values()]
        thread = (place.profile, place.session_key)
        here = [row for row in rows if (row.profile, row.session_key) == thread]
        if not place.session_key:
            here = [row for row in here if row.session_id == place.session_id]
        elif not any(map(fits, here)):
            stored = self._store.attempt(requests.latest_in, *thread) or ()
            here = [known.row if (known := self._in_use.get(row.id)) else row for row in stored]
        here = list(filter(fits, here))
        return self.of(max(here, key=lambda row: row.started_at)) if here else None

    def link(self, work_id: str, to: Link) -> None:
        with self._lock:
            remember(self._links, work_id, to)
        if request := self.find(to.request_id):
            request.write(requests.link, work_id, to)

    def link_of(self, work_id: str) -> Link | None:
        return self._store.attempt(requests.link_of, work_id) or self._links.get(work_id)

    def catch_up(self) -> None:
        with self._lock:
            behind, self._behind = self._behind, OrderedDict()
        for request in behind.values():
            request.sync()

    def _fall_behind(self, request: LiveRequest) -> None:
        with self._lock:
            remember(self._behind, request.id, request, _MOST_BEHIND)


def _is_open(row: RequestRow) -> bool:
    return (stage := _stage_of(row)) in OPEN and stage != Stage.ELSEWHERE


def _stage_of(row: RequestRow) -> Stage:
    return Stage.stored_as(row.status, row.due, row.why or "")
