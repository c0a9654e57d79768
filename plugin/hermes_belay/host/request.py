"""A request's counts and status. They are kept in memory first, so the limits hold when the store fails."""

import json
import sqlite3
import threading
import time
import uuid
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..policy.brief import Brief
from ..policy.cost import Cost
from ..policy.day import DAY_SECONDS, Used
from ..policy.lifecycle import ANSWERED, OPEN, Stage, State
from ..policy.outcome import RequestStatus, Standing, standing_of
from ..policy.saved_state import Checkpoint
from ..policy.spend import PARENT_CALLS, Spend
from ..settings import Limits
from ..store import checkpoints, requests, turns
from ..store.paths import is_cancelled, was_cancelled_by_button
from ..store.requests import RequestRow
from ..store.writer import Store, Unavailable
from .money.ledger import Account, Ledger, Terms
from .telemetry import Telemetry

P = ParamSpec("P")
T = TypeVar("T")
Change = Callable[[sqlite3.Connection], object]

_UNWRITTEN_ROWS = 5000
_RECENT = 256


@dataclass(eq=False)
class Grant:
    """The model calls that a subagent may still make; None if there is no limit."""

    left: int | None


@dataclass
class Member:
    """What a request knows of one of its running turns."""

    telemetry: Telemetry | None
    """None if the turn works on this request's job, and is charged to another request."""
    is_delegated: bool
    began_at: float = field(default_factory=time.time)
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
        self._brief: Brief | None = None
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
    def state(self) -> State:
        row = self.row
        why = row.end_reason or row.why or ""
        return State(Stage.stored_as(row.status, row.due, why), why, row.pushes, bool(row.is_heard))

    @property
    def needs_verdict(self) -> bool:
        """An answer alone cannot close it: its plan has items left, or a person wrote in mid-work."""
        return self.brief.has_plan or self.state.is_heard

    @property
    def own_members(self) -> list[Member]:
        return [member for member in list(self.members.values()) if not member.is_delegated]

    @property
    def is_at_work(self) -> bool:
        return bool(self.own_members)

    @property
    def has_ended(self) -> bool:
        return self.row.status == RequestStatus.ENDED

    @property
    def is_cancelled(self) -> bool:
        return is_cancelled(self._store.root_home, self.id)

    @property
    def was_cancelled_by_button(self) -> bool:
        return was_cancelled_by_button(self._store.root_home, self.id)

    @property
    def standing(self) -> Standing:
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

    @property
    def brief(self) -> Brief:
        """Change it under the lock. A request that an older plugin left has only its checkpoint."""
        if self._brief is None:
            with self.lock:
                if self._brief is None and self.row.brief:
                    self._brief = Brief.loaded(self.row.brief)
                elif self._brief is None:
                    self._brief = brief = Brief()
                    if self.row.phases and self.state.stage in OPEN and (checkpoint := self.checkpoint):
                        brief.follow(checkpoint)
                        brief.count_milestone(checkpoint)
                        brief.milestones = self.row.phases - (
                            self.state.stage in (Stage.WORKING, Stage.CUT_OFF)
                        )
        return self._brief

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

    # State. Only `host/lifecycle.py` calls these.

    def enter(self, state: State) -> None:
        status, due = state.stage.value
        if state.stage != self.state.stage:
            self._set(status=status, due=due, nonce=f"{self.id}{uuid.uuid4().hex}"[:32])
        reason = (
            {"end_reason": state.why, "reported": True}
            if state.stage == Stage.ENDED
            else {"why": state.why or None}
        )
        self._set(**reason, pushes=state.pushes, is_heard=state.is_heard)
        self._update_wait_time()
        self.keep_brief()

    @property
    def is_stale(self) -> bool:
        """Nothing has happened in it for a day."""
        return time.time() - self.row.updated_at > DAY_SECONDS

    def inherit(self, earlier: "LiveRequest") -> None:
        """Where a question was left unanswered for a day, people have moved on to something else."""
        self._brief = earlier.brief if earlier.brief.has_plan or not earlier.is_stale else Brief()
        self.remember(earlier.checkpoint)

    def share_outcome_of(self, job: "LiveRequest | None") -> None:
        """What Slack shows of this request now shows that one."""
        row = self.row
        self._set(successor=job and job.id)
        if job and (row.shown or row.message_ts):
            marked = " ".join(filter(None, [row.message_ts, job.row.message_ts]))
            job.set_slack(
                message_ts=marked,
                status_ts=job.row.status_ts or row.status_ts,
                shown=row.shown or job.row.shown,
            )
            job.sync()
            self.set_slack(message_ts=None, status_ts=None, shown=None)

    def keep_brief(self) -> None:
        """People's words are stored only while a later process may need them, which for most is never."""
        state, brief = self.state, self.brief
        is_plain = state.stage in (Stage.WORKING, *ANSWERED) and not (self.needs_verdict or self.row.brief)
        kept = brief.dumped() if state.stage in OPEN and self.row.origin and not is_plain else None
        if kept != self.row.brief:
            self._set(brief=kept)

    # Its turns

    def join(self, turn_id: str, member: Member) -> None:
        with self.lock:
            self.members[turn_id] = member
            self.charge(phases=not self.row.phases)
            self._update_wait_time()

    def leave(self, turn_id: str) -> None:
        with self.lock:
            if telemetry := self.members.pop(turn_id).telemetry:
                self._closed.append(telemetry)
            self._update_wait_time()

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

    def set_opening(self, fingerprint: str) -> None:
        self._set(opening=fingerprint)

    def set_session(self, session_id: str) -> None:
        self._set(session_id=session_id)

    def set_loop_state(self, state: dict[str, Any]) -> None:
        self._set(loop_state=json.dumps(state))

    def set_slack(self, **columns: str | None) -> None:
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
        running = (member.telemetry for member in self.members.values() if member.telemetry)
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
        """The clock stands still while all the request's work is waiting for people, or for a restart."""
        since, members = self.row.waiting_since, self.members.values()
        is_resting = self.row.status == RequestStatus.WAITING or self.state.stage == Stage.RESUMING
        waiting = all(each.waits for each in members) if members else is_resting
        if waiting and since is None:
            self._set(waiting_since=time.time())
        elif not waiting and since is not None:
            self._add(waited_seconds=time.time() - since)
            self._set(waiting_since=None)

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


def remember(recent: OrderedDict[str, T], key: str, value: T, most: int = _RECENT) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)
