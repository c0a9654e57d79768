"""Finds the request that a new turn belongs to, and builds the `Turn`."""

import json
import os
import time
from dataclasses import dataclass, replace

from ..policy.ladder import EARLIER_MESSAGES, Ladder
from ..policy.outcome import ExitReason, RequestStatus, Why
from ..policy.replay import text_of
from ..policy.rules import Stop
from ..policy.situation import Situation, Surface
from ..settings import Mode, Settings
from ..store import checkpoints, continuations, turns
from ..store.continuations import State
from ..store.requests import Link, RequestRow
from ..store.writer import Unavailable
from ..wording import to_model, to_people
from . import delegation, hermes, overtaking, pause, private, replies, thread_keys
from .events import Cause, Place, TurnStart, cause_of, kanban_task, place_of
from .interrupts import Interrupter
from .money import charging
from .notebook import Notebook
from .prompt import Prompt
from .request import LiveRequest, Member
from .runtime import Runtime
from .telemetry import Telemetry
from .turn import Delegation, Exit, Loop, Overtaken, Turn, Work


@dataclass(frozen=True)
class Joined:
    request: LiveRequest
    cause: Cause
    parent_turn_id: str | None = None
    is_suppressed: bool = False
    """The turn repeats another, or would talk over a question; it gets no model call and says nothing."""
    unsettled_tool: str | None = None
    overtaken: Overtaken | None = None


def on_turn_start(runtime: Runtime, start: TurnStart) -> dict[str, str] | None:
    turn = turn_for(runtime, start)
    if turn and turn.enforces and (grant := turn.delegation.grant) and grant.left is not None:
        return {"context": to_model.grant(grant.left)}
    return None


def turn_for(runtime: Runtime, start: TurnStart) -> Turn | None:
    """Hermes's own housekeeping gets no turn, so it is neither counted nor steered."""
    if known := runtime.turns.get(start.turn_id):
        return known
    is_review = private.is_background_review() or start.parent_session_id == start.session_id
    return None if is_review or start.platform == "curator" else open_turn(runtime, start)


def open_turn(runtime: Runtime, start: TurnStart) -> Turn:
    pause.resume_goal(runtime, start.session_id)
    place, agent, message = place_of(start), hermes.running_agent(), start.user_message
    frame = None if agent and message is not None else private.loop_frame()
    if frame:
        agent, seen_message = private.agent_and_message(frame)
        message = seen_message if message is None else message
    parent, grant = delegation.parent_and_grant(runtime, place, agent)
    joined = Joined(parent.request, Cause.SUBAGENT, parent.id) if parent else None
    with runtime.guard("joining a request"):
        joined = joined or _join(runtime, place, message)
    joined = joined or Joined(runtime.requests.new(place), Cause.MESSAGE)
    request = joined.request
    with request.lock:
        limit = hermes.step_limit(
            start.max_iterations or private.allowance(agent) or _configured_allowance(place)
        )
        settings = _settings(runtime, place, joined, parent)
        allowance = delegation.fit(grant, limit) if grant and settings.mode == Mode.ENFORCE else limit
        # A tick of /loop is meant to repeat the one before.
        is_apart = place.surface.is_delegated or joined.cause == Cause.LOOP
        loop_state = None if is_apart else json.loads(request.row.loop_state)
        is_at_dead_end = joined.cause == Cause.PHASE and request.row.why == ExitReason.NOT_FOUND
        telemetry = Telemetry(
            request.unwritten,
            id=start.turn_id,
            request_id=request.id,
            parent_turn_id=joined.parent_turn_id,
            process_id=runtime.process_id,
            profile=place.profile,
            platform=place.platform,
            session_id=place.session_id,
            surface=place.surface,
            cause=joined.cause,
            mode=settings.mode,
            model=str(start.model),
            allowance=allowance,
        )
        turn = Turn(
            id=start.turn_id,
            task_id=start.task_id,
            cause=joined.cause,
            limit=limit,
            request=request,
            ladder=Ladder(Situation(settings, place.surface, allowance), loop_state),
            telemetry=telemetry,
            loop=Loop(request.lock, agent, place.session_id, private.compressions(agent)),
            work=Work(request.lock, notebook=Notebook(is_at_dead_end=is_at_dead_end)),
            exit=Exit(request.lock),
            delegation=Delegation(request.lock, grant),
            interrupter=Interrupter(request.lock),
            prompt=_prompt(runtime, place, settings, joined.cause),
        )
        turn.loop.runs_in(frame)
        _begin(runtime, turn, joined)
        with runtime.guard("reading the request"):
            turn.ladder.begin(*_asked_and_earlier(start, message))
            if joined.overtaken:
                overtaking.note_message(turn, str(text_of(message)), joined.overtaken)
    runtime.announce()
    runtime.has_work.set()
    return turn


def _asked_and_earlier(start: TurnStart, message: object) -> tuple[str, list[str]]:
    """A turn that no person began is still working on what a person last asked."""
    history, asked = start.conversation_history, [message]
    if cause_of(message)[0] != Cause.MESSAGE:
        written = (each.get("content") for each in reversed(history) if each.get("role") == "user")
        asked.insert(0, next((each for each in written if cause_of(each)[0] == Cause.MESSAGE), ""))
    earlier = [each.get("content") for each in history[-EARLIER_MESSAGES - 1 : -1]]
    return "\n".join(str(text_of(each)) for each in asked), [str(text_of(each)) for each in earlier]


def _settings(runtime: Runtime, place: Place, joined: Joined, parent: Turn | None) -> Settings:
    """The limits are the request's: a worker in another profile cannot raise them."""
    configured = runtime.configured()
    if parent:
        settings = configured.refine(parent.settings, place.platform)
    else:
        settings = configured.on(place.platform, interactive=place.surface == Surface.TERMINAL)
    if joined.parent_turn_id and place.surface.is_delegated:
        return replace(settings, request=joined.request.limits)
    joined.request.set_limits(settings.request)
    interactive = place.surface == Surface.TERMINAL
    joined.request.set_terms(charging.terms(runtime, configured, place.platform, interactive=interactive))
    return settings


def _prompt(runtime: Runtime, place: Place, settings: Settings, cause: Cause) -> Prompt:
    """An earlier turn may have had notes, another mode or no plugin. Only mere watching changes nothing."""
    observes = settings.mode == Mode.OBSERVE
    is_untouched = observes and runtime.store.attempt(turns.were_only_observed, place.session_id)
    # A phase's opening message has the saved state.
    shows_state, after = cause != Cause.PHASE, runtime.prompts.get(place.session_id)
    return Prompt(
        observes=observes, prefix_has_changed=not is_untouched, shows_state=shows_state, after=after
    )


def _configured_allowance(place: Place) -> int | None:
    if place.surface == Surface.SUBAGENT:
        return delegation.configured_allowance()
    written = os.environ.get("HERMES_MAX_ITERATIONS") or hermes.config().get("agent", {}).get("max_turns")
    return int(str(written)) if str(written).isdecimal() else None


def _begin(runtime: Runtime, turn: Turn, joined: Joined) -> None:
    request, session_id = turn.request, turn.loop.session_id
    runtime.turns[turn.id] = turn
    request.join(turn.id, Member(turn.telemetry, turn.surface.is_delegated))
    if joined.is_suppressed and turn.settings.mode != Mode.OBSERVE:
        replies.end_in_silence(turn)
    elif not turn.surface.is_delegated:
        if request.row.status == RequestStatus.INTERRUPTED and turn.cause != Cause.RESTART:
            turn.exit.hold(request.row.why or ExitReason.INTERRUPTED)
        request.start()
        if turn.has_thread and turn.settings.mode != Mode.OBSERVE:
            runtime.board.turn_began(request, opens=turn.cause == Cause.MESSAGE)
        request.set_session(session_id)
        with runtime.guard("recalling a checkpoint"):
            lineage = (session_id, *private.earlier_session_ids(turn.loop.agent, session_id))
            turn.work.save(runtime.store.attempt(checkpoints.open_in, lineage))
    if joined.unsettled_tool and turn.enforces:
        why = to_people.unknown_outcome(joined.unsettled_tool)
        turn.exit.ask_to_stop(Stop(ExitReason.UNKNOWN_OUTCOME, why))
    request.sync()


def _join(runtime: Runtime, place: Place, message: object) -> Joined:
    if place.surface == Surface.KANBAN:
        return _join_as_worker(runtime, place)
    if place.surface.has_next_turn:
        thread_keys.follow(runtime)
        if joined := _join_by_cause(runtime, place, message):
            return joined
        request = runtime.requests.new(place)
        return Joined(request, Cause.MESSAGE, overtaken=overtaking.take_over(runtime, place, request))
    return Joined(runtime.requests.new(place), Cause.MESSAGE)


def _join_by_cause(runtime: Runtime, place: Place, message: object) -> Joined | None:
    cause, reference = cause_of(message)
    if cause == Cause.MESSAGE:
        return None
    latest = runtime.requests.latest(place)
    if cause == Cause.RESTART:  # work that was set aside for a message is older than that message's request
        latest = runtime.requests.latest(place, _was_set_aside) or latest
    if cause == Cause.PHASE:
        return _join_as_phase(runtime, place, reference, latest)
    if cause == Cause.LOOP:
        return _join_as_tick(runtime, place, is_first=reference == "1")
    if cause == Cause.WAKE_UP and (link := runtime.requests.link_of(reference)):
        request = runtime.requests.find(link.request_id)
        return Joined(request, cause, link.turn_id) if request else None
    if latest is None:
        return None
    if cause == Cause.RESTART:
        return _join_after_restart(runtime, latest)
    was_resumed = cause == Cause.GOAL and latest.row.goal_paused and place.surface == Surface.GOAL
    return None if was_resumed else Joined(latest, cause)


def _was_set_aside(row: RequestRow) -> bool:
    return row.why in (Why.SET_ASIDE, Why.SHUTDOWN) and row.status != RequestStatus.DONE


def _join_as_phase(runtime: Runtime, place: Place, nonce: str, latest: LiveRequest | None) -> Joined:
    try:
        intent = runtime.store.commit(continuations.find, nonce)
        claimed = runtime.store.commit(continuations.advance, nonce, State.PENDING, State.STARTED)
    except Unavailable:
        intent, claimed = None, False
    request = (runtime.requests.find(intent.request_id) if intent else latest) or runtime.requests.new(place)
    if not claimed:
        return Joined(request, Cause.PHASE, is_suppressed=True)
    if not (intent and intent.paused_at):
        request.charge(phases=1)
    elif request.row.waiting_since is None:  # or else its clock has stood still anyway
        request.add_waited_time(time.time() - intent.paused_at)
    return Joined(request, Cause.PHASE, unsettled_tool=_unsettled_tool(runtime, request))


def _join_as_tick(runtime: Runtime, place: Place, *, is_first: bool) -> Joined:
    """An ended request has paused its loop, so a later tick means that a person has resumed it."""
    loop_id = f"loop:{place.profile}:{place.session_key or place.session_id}"
    link = None if is_first else runtime.requests.link_of(loop_id)
    request = runtime.requests.find(link.request_id) if link else None
    if not request or request.has_ended:
        request = runtime.requests.new(place)
        runtime.requests.link(loop_id, Link(request.id, ""))
    elif request.row.status == RequestStatus.DONE:  # the time between ticks is not work
        request.add_waited_time(time.time() - request.row.updated_at)
    return Joined(request, Cause.LOOP)


def _join_after_restart(runtime: Runtime, latest: LiveRequest) -> Joined | None:
    row = latest.row
    if row.started_at > runtime.started_at:
        return None
    is_continuing = runtime.store.attempt(continuations.live_in, row.profile, row.session_key)
    if is_continuing or row.status == RequestStatus.WAITING:
        return Joined(latest, Cause.RESTART, is_suppressed=True)
    return Joined(latest, Cause.RESTART, unsettled_tool=_unsettled_tool(runtime, latest))


def _join_as_worker(runtime: Runtime, place: Place) -> Joined:
    link = runtime.requests.link_of(kanban_task())
    request = runtime.requests.find(link.request_id) if link else None
    # Unblocking a card that a person made is that person's next message.
    if not link or not request or (link.blocked_at and request.row.platform == place.platform):
        link, request = None, runtime.requests.new(place)
    elif link.blocked_at:
        request.add_waited_time(time.time() - link.blocked_at)
    parent = link.turn_id if link else ""
    runtime.requests.link(kanban_task(), Link(request.id, parent))
    return Joined(request, Cause.KANBAN, parent or None)


def _unsettled_tool(runtime: Runtime, request: LiveRequest) -> str | None:
    runtime.store.attempt(turns.close_killed, runtime.store.root_home)
    return runtime.store.attempt(turns.unsettled_tool, request.id)
