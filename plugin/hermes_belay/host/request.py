"""A request's counts and status. They are kept in memory first, so the limits hold when the store fails."""

import json
import sqlite3
import threading
import time
import uuid
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from ..policy.cost import Cost
from ..policy.day import Used
from ..policy.outcome import RequestStatus, Standing, Why, standing_of
from ..policy.saved_state import Checkpoint
from ..policy.spend import PARENT_CALLS, Spend
from ..settings import Limits
from ..store import checkpoints, requests, turns
from ..store.paths import is_cancelled
from ..store.requests import Link, RequestRow
from ..store.writer import Store, Unavailable
from .events import Place
from .money.ledger import Account, Ledger, Terms
from .telemetry import Telemetry

P = ParamSpec("P")
T = TypeVar("T")
Change = Callable[[sqlite3.Connection], object]

_UNWRITTEN_ROWS = 5000
_RECENT = 256
_MOST_BEHIND = 2000


@dataclass(eq=False)
class Grant:
    """The model calls that a subagent may still make; None if there is no limit."""

    left: int | None


@dataclass
class Member:
    """What a request knows of one of its running turns."""

    telemetry: Telemetry
    is_delegated: bool
    waits: int = 0
    """How many approvals and answers the turn is waiting for."""


class LiveRequest:
    def __init__(
        self,
        store: Store,
        row: RequestRow,
        on_behind: Callable[["LiveRequest"], None] | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        self.row = row
        self.lock = threading.RLock()
        """It guards the request and all its turns. Never hold it across a provider or tool call."""
        self.members: dict[str, Member] = {}
        """The turns that run in this process, by id."""
        self.unwritten: deque[turns.Row] = deque(maxlen=_UNWRITTEN_ROWS)
        self._checkpoint: list[Checkpoint] | None = None
        self._closed: list[Telemetry] = []
        self._grants: set[Grant] = set()
        self._deferred: list[Change] = []
        self._store = store
        self._ledger = ledger or Ledger(store)
        self._on_behind = on_behind
        self._added: dict[str, float] = {}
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
        counts = row.model_calls, row.tool_calls, row.tokens, row.subagents, row.phases
        return Spend(*counts, seconds, row.dollars, self._ledger.day_use(self.account))

    @property
    def account(self) -> Account:
        """All its work is charged to the day of the profile, platform and person that it came from."""
        row = self.row
        return Account.loaded(row.profile, row.platform, row.origin, row.terms)

    @property
    def has_ended(self) -> bool:
        return self.row.status == RequestStatus.ENDED

    @property
    def is_cancelled(self) -> bool:
        return is_cancelled(self._store.root_home, self.id)

    @property
    def standing(self) -> Standing:
        with self.lock:
            row, is_running = self.row, bool(self.members)
        return standing_of(
            row.status,
            row.end_reason or row.why or "",
            is_alive=is_running or row.status == RequestStatus.CONTINUING,
            awaits_person=is_running and row.waiting_since is not None,
            is_cancelled=self.is_cancelled,
        )

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The latest, of any of its turns."""
        with self.lock:
            if self._checkpoint is None:
                self._checkpoint = (self._store.attempt(checkpoints.of_request, self.id) or [])[-1:]
            return next(iter(self._checkpoint), None)

    # Counts

    def charge(
        self,
        *,
        model_calls: int = 0,
        tool_calls: int = 0,
        tokens: int = 0,
        subagents: int = 0,
        phases: int = 0,
    ) -> None:
        self._add(
            model_calls=model_calls, tool_calls=tool_calls, tokens=tokens, subagents=subagents, phases=phases
        )
        if model_calls:
            self.defer(self._ledger.add(self.account, Used(model_calls=model_calls)))

    def add_cost(self, telemetry: Telemetry, cost: Cost) -> None:
        """The turn may have closed already: a title is made after it, and a price may come late."""
        with self.lock:
            self._add(**cost.columns)
            telemetry.add_cost(cost)
            if all(member.telemetry is not telemetry for member in self.members.values()):
                self._closed.append(telemetry)
            if cost.dollars:
                self.defer(self._ledger.add(self.account, Used(dollars=cost.dollars)))

    def add_waited_time(self, seconds: float) -> None:
        self._add(waited_seconds=seconds)

    def grant(self, model_calls: int) -> Grant:
        with self.lock:
            self._grants.add(grant := Grant(model_calls))
        return grant

    def free(self, grant: Grant | None) -> None:
        with self.lock:
            self._grants -= {grant}

    def promised(self, asker: Grant | None) -> int:
        """Running subagents may still use this many calls. One that delegates keeps only enough to answer."""
        promised = 0
        for grant in self._grants:
            left = max(0, grant.left or 0)
            promised += min(left, PARENT_CALLS) if grant is asker else left
        return promised

    # Status. Only these methods change it, and an ended request stays ended.

    def start(self) -> None:
        self._move_to(RequestStatus.RUNNING)

    def wait_for_person(self) -> None:
        self._move_to(RequestStatus.WAITING)

    def go_on(self) -> None:
        self._move_to(RequestStatus.CONTINUING)

    def interrupt(self) -> None:
        self._move_to(RequestStatus.INTERRUPTED)

    def hand_to(self, successor_id: str) -> None:
        self._move_to(RequestStatus.DONE)
        self._set(successor=successor_id)

    def take_back(self, status: RequestStatus, why: str) -> None:
        """It has an outcome of its own again."""
        with self.lock:
            self._move_to(status)
            self._set(successor=None, why=why)
            self._update_wait_time()

    def explain(self, why: str) -> None:
        """Once somebody has pressed Stop, that stays the reason."""
        with self.lock:
            if not (self.row.why == Why.STOPPED and self.is_cancelled):
                self._set(why=why)

    def end(self, reason: str) -> None:
        """The caller tells the thread why."""
        self._set(status=RequestStatus.ENDED, end_reason=reason, reported=True)

    # Its turns

    def join(self, turn_id: str, member: Member) -> None:
        with self.lock:
            self.members[turn_id] = member
            self.charge(phases=not self.row.phases)
            self._update_wait_time()

    def leave(self, turn_id: str, status: RequestStatus | None) -> None:
        """`status` is what the turn's exit makes of the request; None leaves it as it is."""
        with self.lock:
            if status:
                self._move_to(status)
            self._closed.append(self.members.pop(turn_id).telemetry)
            self._update_wait_time()
            self.sync()

    def count_wait(self, turn_id: str, change: int) -> None:
        """The turn has begun (+1) or ceased (-1) to wait for a person."""
        with self.lock:
            if member := self.members.get(turn_id):
                member.waits = max(0, member.waits + change)
                self._update_wait_time()
                self.sync()

    # What later turns read

    def set_limits(self, limits: Limits) -> None:
        self._set(limits=json.dumps(asdict(limits)))

    def set_terms(self, terms: Terms) -> None:
        self._set(terms=terms.dumped())

    def set_session(self, session_id: str) -> None:
        self._set(session_id=session_id)

    def set_loop_state(self, state: dict[str, Any]) -> None:
        self._set(loop_state=json.dumps(state))

    def set_slack(self, **columns: str) -> None:
        """They are `message_ts`, `status_ts` and `shown`."""
        self._set(**columns)

    def remember(self, checkpoint: Checkpoint | None) -> None:
        with self.lock:
            self._checkpoint = [checkpoint] if checkpoint else []

    def mark_goal_paused(self) -> None:
        self._set(goal_paused=True)

    # The store

    def defer(
        self, work: Callable[Concatenate[sqlite3.Connection, P], object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """`work` becomes part of the request's next transaction, however long the store is down."""
        with self.lock:
            self._deferred.append(lambda db: work(db, *args, **kwargs))

    def write(
        self, work: Callable[Concatenate[sqlite3.Connection, P], object], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        self.defer(work, *args, **kwargs)
        self.sync()

    def sync(self) -> None:
        """This process's share is written if the store allows, and that of the others is read."""
        with self.lock:
            self._mark_written(self._store.attempt(self._write))

    def read_others(self) -> None:
        """As `sync`, but this process's share stays unwritten, which spares a commit."""
        with self.lock:
            if stored := self._store.attempt(self._read):
                self.row = requests.with_share(stored, self._added, self._changed)

    def commit(self, *last: Change) -> bool:
        """As `sync`, but it always tries, and tells how it went. `last` is done now or not at all."""
        with self.lock:
            total = None
            with suppress(Unavailable):
                total = self._store.commit(self._write, *last)
            self._mark_written(total)
            return total is not None

    def _write(self, db: sqlite3.Connection, *last: Change) -> RequestRow:
        self._set(updated_at=time.time())
        total = requests.settle(db, self.row, self._added, self._changed)
        running = (member.telemetry for member in self.members.values())
        turns.write(db, [("turns", telemetry.row) for telemetry in (*self._closed, *running)])
        turns.write(db, self.unwritten)
        for change in (*self._deferred, *last):
            change(db)
        self._read_day(db)
        return total

    def _read(self, db: sqlite3.Connection) -> RequestRow | None:
        self._read_day(db)
        return requests.total_of(db, self.id)

    def _read_day(self, db: sqlite3.Connection) -> None:
        if (account := self.account).terms.limits:
            self._ledger.read_others(db, account)

    def _mark_written(self, total: RequestRow | None) -> None:
        if total:
            self.row = total
            for pending in (self._added, self._changed, self._closed, self.unwritten, self._deferred):
                pending.clear()
        elif self._on_behind:
            self._on_behind(self)

    def _update_wait_time(self) -> None:
        """The clock stands still while all the request's work is waiting for people."""
        since, members = self.row.waiting_since, self.members.values()
        waiting = all(each.waits for each in members) if members else self.row.status == RequestStatus.WAITING
        if waiting and since is None:
            self._set(waiting_since=time.time())
        elif not waiting and since is not None:
            self._add(waited_seconds=time.time() - since)
            self._set(waiting_since=None)

    def _move_to(self, status: RequestStatus) -> None:
        with self.lock:
            if not self.has_ended:
                self._set(status=status)

    def _add(self, **amounts: Any) -> None:
        with self.lock:
            totals = {}
            for name, amount in amounts.items():
                if amount:
                    self._added[name] = self._added.get(name, 0) + amount
                    totals[name] = getattr(self.row, name) + amount
            self.row = self.row._replace(**totals)

    def _set(self, **values: Any) -> None:
        with self.lock:
            self._changed.update(values)
            self.row = self.row._replace(**values)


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

    def new(self, place: Place) -> LiveRequest:
        now, where = time.time(), (place.profile, place.platform, place.session_id, place.session_key)
        return self.of(RequestRow(uuid.uuid4().hex[:12], *where, now, now, "{}", place.origin))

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


def remember(recent: OrderedDict[str, T], key: str, value: T, most: int = _RECENT) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)
