"""Requests, and the background work that belongs to each."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..policy.cost import Cost
from ..policy.outcome import RequestStatus
from .writer import storable, upsert


class RequestRow(NamedTuple):
    id: str
    profile: str
    platform: str
    session_id: str
    session_key: str
    started_at: float
    updated_at: float
    limits: str
    origin: str | None = None
    status: str = RequestStatus.RUNNING
    end_reason: str | None = None
    reported: bool = False
    goal_paused: bool = False
    waited_seconds: float = 0
    waiting_since: float | None = None
    model_calls: int = 0
    tool_calls: int = 0
    tokens: int = 0
    subagents: int = 0
    phases: int = 0
    loop_state: str = "{}"
    why: str | None = None
    """A `Why` or an `ExitReason`. Format 1 has none."""
    successor: str | None = None
    """The request that carries this one's work, and whose outcome it shares."""
    message_ts: str | None = None
    """The Slack messages that opened its job, if Hermes has put a reaction on them; spaces part them."""
    status_ts: str | None = None
    """Its status message in Slack."""
    shown: str | None = None
    """The outcome that those messages show."""
    dollars: float = 0
    priced_calls: int = 0
    included_calls: int = 0
    unpriced_calls: int = 0
    terms: str = "{}"
    due: str = ""
    """With the status, it makes the request's `Stage`."""
    nonce: str | None = None
    """It names what is due, so that a late verdict, click or phase is known. It begins with the id."""
    pushes: int = 0
    is_heard: bool = False
    brief: str | None = None
    """A `Brief` as JSON, while a job that outlives its first turn is open."""
    opening: str | None = None
    """The fingerprint by which its first message is found in Hermes's history."""
    sequel: str | None = None
    """A later request that took up the work after this one had ended. Each has its own outcome."""

    @property
    def cost(self) -> Cost:
        return Cost(self.dollars, self.priced_calls, self.included_calls, self.unpriced_calls)

    def seconds_at(self, now: float) -> float:
        """Its age, without the time that it has waited for people."""
        return max(0.0, (self.waiting_since or now) - self.started_at - self.waited_seconds)


@dataclass(frozen=True)
class Link:
    request_id: str
    turn_id: str
    blocked_at: float | None = None


_FIELDS = set(RequestRow._fields)
_SELECT_ONE = f"SELECT {', '.join(RequestRow._fields)} FROM requests WHERE id = ?"
# Another process may have ended the request.
_UNLESS_ENDED = "status = CASE status WHEN 'ended' THEN status ELSE ? END"


def find(db: sqlite3.Connection, request_id: str) -> RequestRow | None:
    return next(iter(where(db, "id = ?", request_id)), None)


def latest_in(db: sqlite3.Connection, profile: str, session_key: str) -> list[RequestRow]:
    newest = "profile = ? AND session_key = ? ORDER BY started_at DESC LIMIT 10"
    return where(db, newest, profile, session_key)


def unsettled(db: sqlite3.Connection, profile: str, before: float) -> list[RequestRow]:
    """In a chat, these have something due, or a mark that may no longer be true."""
    has_work = "status IN ('running', 'continuing') OR due = 'question'"
    has_mark = "shown IN ('running', 'waiting') OR (status != 'done' AND shown IS NULL AND message_ts > '')"
    condition = f"profile = ? AND origin IS NOT NULL AND started_at < ? AND ({has_work} OR {has_mark})"
    return where(db, condition, profile, before)


def where(db: sqlite3.Connection, condition: str, *values: object) -> list[RequestRow]:
    """A store of an older format lacks some columns, and a newer one has more."""
    rows = map(dict, db.execute(f"SELECT * FROM requests WHERE {condition}", values))
    return [RequestRow(**{name: row[name] for name in _FIELDS & row.keys()}) for row in rows]


def settle(
    db: sqlite3.Connection, known: RequestRow, added: Mapping[str, float], changed: Mapping[str, Any]
) -> RequestRow:
    """Applies one process's share to a request that several may be working on, and gives the total."""
    update = _update_statement(tuple(added), tuple(changed))
    values = storable([*added.values(), *changed.values(), known.id])
    if (added or changed) and not db.execute(update, values).rowcount:
        upsert(db, "requests", known._asdict())
    return total_of(db, known.id) or known


def total_of(db: sqlite3.Connection, request_id: str) -> RequestRow | None:
    """It is quicker than `find`, and needs a store that has been migrated."""
    total = db.execute(_SELECT_ONE, (request_id,)).fetchone()
    return total and RequestRow._make(total)


def with_share(stored: RequestRow, added: Mapping[str, float], changed: Mapping[str, Any]) -> RequestRow:
    """Gives the total that `settle` would, without writing it."""
    sums = {name: getattr(stored, name) + amount for name, amount in added.items()}
    ended = {"status": stored.status} if stored.status == RequestStatus.ENDED else {}
    return stored._replace(**{**sums, **changed, **ended})


@lru_cache(maxsize=64)
def _update_statement(added: tuple[str, ...], changed: tuple[str, ...]) -> str:
    assignments = [f"{name} = {name} + ?" for name in added]
    assignments += [_UNLESS_ENDED if name == "status" else f"{name} = ?" for name in changed]
    return f"UPDATE requests SET {', '.join(assignments)} WHERE id = ?"


def set_sequel(db: sqlite3.Connection, request_id: str, sequel: str) -> None:
    db.execute("UPDATE requests SET sequel = ? WHERE id = ?", (sequel, request_id))


def link(db: sqlite3.Connection, work_id: str, to: Link) -> None:
    upsert(db, "links", {"work_id": work_id, **vars(to)})


def cards_of(db: sqlite3.Connection, request_id: str) -> list[str]:
    query = "SELECT work_id FROM links WHERE request_id = ? AND work_id GLOB 't_*'"
    return [card for (card,) in db.execute(query, (request_id,))]


def link_of(db: sqlite3.Connection, work_id: str) -> Link | None:
    query = "SELECT request_id, turn_id, blocked_at FROM links WHERE work_id = ?"
    row = db.execute(query, (work_id,)).fetchone()
    return Link(*row) if row else None
