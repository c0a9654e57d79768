"""Begins to follow a turn."""

import json
import os
from dataclasses import asdict, replace

from ..policy.ladder import Ladder
from ..policy.rules import Stop
from ..policy.situation import Situation, Surface
from ..settings import Mode, Settings
from ..store import checkpoints
from ..store.schema import ExitReason, RequestStatus
from ..wording import to_model, to_people
from . import children, hermes, private
from .hermes import Facts
from .joining import Joined, join, new_request
from .place import Place, place_of
from .record import Record
from .runtime import Runtime
from .turn import Cause, Ending, Turn


def on_turn_start(runtime: Runtime, facts: Facts) -> dict[str, str] | None:
    turn = turn_for(runtime, facts)
    if turn and turn.enforces and turn.grant and turn.grant.left is not None:
        return {"context": to_model.grant(turn.grant.left)}
    return None


def turn_for(runtime: Runtime, facts: Facts) -> Turn | None:
    """Opens it if the hook that should have done so failed. Hermes's own housekeeping is left alone."""
    if known := runtime.turns.get(facts["turn_id"]):
        return known
    is_review = private.is_background_review() or facts.get("parent_session_id") == facts["session_id"]
    return None if is_review or facts["platform"] == "curator" else _open(runtime, facts)


def _open(runtime: Runtime, facts: Facts) -> Turn:
    frame = private.loop_frame()
    agent, message = private.agent_and_message(frame)
    place = place_of(facts["platform"], facts["session_id"])
    parent, grant = children.family_of(runtime, place, agent)
    joined = Joined(parent.ledger, Cause.SUBAGENT, parent.id) if parent else None
    with runtime.guard("joining a request"):
        joined = joined or join(runtime, place, facts.get("user_message", message))
    joined = joined or Joined(new_request(runtime, place), Cause.MESSAGE)
    ledger = joined.ledger
    with ledger.lock:
        limit = facts.get("max_iterations") or private.allowance(agent) or _configured_allowance(place)
        situation = Situation(_settings(runtime, place, joined, parent), place.surface, limit)
        if grant and situation.settings.mode == Mode.ENFORCE:
            situation.allowance = children.fit(grant, limit)
        ladder = Ladder(situation, None if place.surface.is_delegated else json.loads(ledger.row.loop_state))
        record = _record(runtime, facts, place, joined, situation)
        ids = (facts["turn_id"], facts["task_id"], place.session_id)
        turn = Turn(
            *ids,
            joined.cause,
            ledger,
            ladder,
            record,
            agent,
            frame,
            limit,
            private.compressions(agent),
            grant,
        )
        _take_up(runtime, turn, joined)
    runtime.announce()
    runtime.has_turns.set()
    return turn


def _settings(runtime: Runtime, place: Place, joined: Joined, parent: Turn | None) -> Settings:
    """The limits are the request's: a worker in another profile cannot raise them."""
    configured, ledger = runtime.configured(), joined.ledger
    if parent:
        settings = configured.refine(parent.settings, place.platform)
    else:
        settings = configured.on(place.platform, interactive=place.surface == Surface.TERMINAL)
    if joined.parent_turn_id and place.surface.is_delegated:
        return replace(settings, request=ledger.limits)
    ledger.set(limits=json.dumps(asdict(settings.request)))
    return settings


def _record(runtime: Runtime, facts: Facts, place: Place, joined: Joined, situation: Situation) -> Record:
    return Record(
        joined.ledger.unwritten,
        id=facts["turn_id"],
        request_id=joined.ledger.id,
        parent_turn_id=joined.parent_turn_id,
        process_id=runtime.process_id,
        profile=place.profile,
        platform=place.platform,
        session_id=place.session_id,
        surface=place.surface,
        cause=joined.cause,
        mode=situation.settings.mode,
        model=str(facts.get("model") or ""),
        allowance=situation.allowance,
    )


def _take_up(runtime: Runtime, turn: Turn, joined: Joined) -> None:
    ledger = turn.ledger
    runtime.turns[turn.id] = turn
    ledger.turns.append(turn)
    if not ledger.row.phases:
        ledger.add(phases=1)
    if joined.is_needless and turn.settings.mode != Mode.OBSERVE:
        turn.ending = Ending(to_people.SILENCE, ExitReason.SUPPRESSED)
    elif not turn.surface.is_delegated:
        turn.held_back = ledger.row.status == RequestStatus.INTERRUPTED and turn.cause != Cause.RESTART
        ledger.set_status(RequestStatus.RUNNING)
        ledger.set(session_id=turn.session_id)
        _recall_checkpoint(runtime, turn)
    if joined.unsettled_tool and turn.enforces:
        turn.stop = Stop(ExitReason.UNKNOWN_OUTCOME, to_people.unknown_outcome(joined.unsettled_tool))
    ledger.mind_the_clock()
    ledger.sync()


def _recall_checkpoint(runtime: Runtime, turn: Turn) -> None:
    with runtime.guard("recalling a checkpoint"):
        lineage = (turn.session_id, *private.earlier_session_ids(turn.agent, turn.session_id))
        turn.checkpoint = runtime.store.attempt(checkpoints.open_in, lineage)
        turn.shows_checkpoint = turn.cause != Cause.PHASE  # a phase's opening message has it


def _configured_allowance(place: Place) -> int | None:
    if place.surface == Surface.SUBAGENT:
        return children.configured_allowance()
    written = os.environ.get("HERMES_MAX_ITERATIONS") or hermes.config().get("agent", {}).get("max_turns")
    return int(str(written)) if str(written).isdecimal() else None
