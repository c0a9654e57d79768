"""Decides which request a turn belongs to."""

import time
import uuid
from dataclasses import dataclass

from ..policy.situation import Surface
from ..store import continuations, turns
from ..store.continuations import State
from ..store.requests import Link, RequestRow
from ..store.schema import RequestStatus
from ..store.writer import Unavailable
from . import phases
from .causes import sign_in
from .ledger import Ledger
from .place import Place, kanban_task
from .runtime import Runtime
from .turn import Cause


@dataclass(frozen=True)
class Joined:
    ledger: Ledger
    cause: Cause
    parent_turn_id: str | None = None
    is_needless: bool = False
    """The turn repeats another, or would talk over a question; it gets no model call and says nothing."""
    unsettled_tool: str | None = None


def join(runtime: Runtime, place: Place, message: object) -> Joined:
    if place.surface == Surface.KANBAN:
        return _join_as_worker(runtime, place)
    if place.surface.has_next_turn:
        latest = runtime.ledgers.latest(place.profile, place.session_key, place.session_id)
        if joined := _join_by_sign(runtime, place, message, latest):
            return joined
        phases.give_way(runtime, place.profile, place.session_key, RequestStatus.DONE)
        if latest and latest.row.status == RequestStatus.WAITING:  # this message is the answer
            latest.set_status(RequestStatus.DONE)
            latest.sync()
    return Joined(new_request(runtime, place), Cause.MESSAGE)


def new_request(runtime: Runtime, place: Place) -> Ledger:
    now = time.time()
    where = (place.profile, place.platform, place.session_id, place.session_key)
    return runtime.ledgers.of(RequestRow(uuid.uuid4().hex[:12], *where, now, now, "{}", place.origin))


def _join_by_sign(runtime: Runtime, place: Place, message: object, latest: Ledger | None) -> Joined | None:
    cause, reference = sign_in(message)
    if cause == Cause.PHASE:
        return _join_as_phase(runtime, place, reference, latest)
    if cause == Cause.WAKE_UP and (link := runtime.ledgers.link_of(reference)):
        ledger = runtime.ledgers.find(link.request_id)
        return Joined(ledger, cause, link.turn_id) if ledger else None
    if latest is None or cause == Cause.MESSAGE:
        return None
    if cause == Cause.RESTART:
        return _join_after_restart(runtime, latest)
    was_resumed = cause == Cause.GOAL and latest.row.goal_paused and place.surface == Surface.GOAL
    return None if was_resumed else Joined(latest, cause)


def _join_as_phase(runtime: Runtime, place: Place, nonce: str, latest: Ledger | None) -> Joined:
    try:
        intent = runtime.store.commit(continuations.find, nonce)
        claimed = runtime.store.commit(continuations.advance, nonce, State.PENDING, State.STARTED)
    except Unavailable:
        intent, claimed = None, False
    ledger = (runtime.ledgers.find(intent.request_id) if intent else latest) or new_request(runtime, place)
    if not claimed:
        return Joined(ledger, Cause.PHASE, is_needless=True)
    ledger.add(phases=1)
    return Joined(ledger, Cause.PHASE, unsettled_tool=_unsettled_tool(runtime, ledger))


def _join_after_restart(runtime: Runtime, latest: Ledger) -> Joined | None:
    if latest.row.started_at > runtime.started_at:
        return None
    row = latest.row
    is_continuing = runtime.store.attempt(continuations.live_in, row.profile, row.session_key)
    if is_continuing or row.status == RequestStatus.WAITING:
        return Joined(latest, Cause.RESTART, is_needless=True)
    return Joined(latest, Cause.RESTART, unsettled_tool=_unsettled_tool(runtime, latest))


def _join_as_worker(runtime: Runtime, place: Place) -> Joined:
    link = runtime.ledgers.link_of(kanban_task())
    ledger = runtime.ledgers.find(link.request_id) if link else None
    # Unblocking a card that a person made is that person's next message.
    if not link or not ledger or (link.blocked_at and ledger.row.platform == place.platform):
        link, ledger = None, new_request(runtime, place)
    elif link.blocked_at:
        ledger.add(waited_seconds=time.time() - link.blocked_at)
    ledger.sync()
    parent = link.turn_id if link else ""
    runtime.ledgers.link(kanban_task(), Link(ledger.id, parent))
    return Joined(ledger, Cause.KANBAN, parent or None)


def _unsettled_tool(runtime: Runtime, ledger: Ledger) -> str | None:
    runtime.store.attempt(turns.close_killed, runtime.store.root_home)
    return runtime.store.attempt(turns.unsettled_tool, ledger.id)
