"""Finds the request that a new turn belongs to, and builds the `Turn`."""

import json
import os
import time
from dataclasses import dataclass, replace

from .. import markers
from ..policy.brief import Brief
from ..policy.ladder import EARLIER_MESSAGES, Ladder
from ..policy.lifecycle import ANSWERED, OPEN, UNDER_WAY, Effect, Event, Stage
from ..policy.outcome import ExitReason, RequestStatus
from ..policy.replay import text_of
from ..policy.rules import Stop
from ..policy.situation import Situation, Surface
from ..settings import Mode, Settings
from ..store import checkpoints, turns
from ..store.requests import Link
from ..wording import to_model, to_people
from . import bot_runs, delegation, hermes, lifecycle, private, replies, subject, upkeep
from .events import Cause, Place, TurnStart, cause_of, kanban_task, place_of
from .interrupts import Interrupter
from .money import charging
from .notebook import Notebook
from .prompt import Prompt
from .request import LiveRequest, Member
from .runtime import Runtime
from .telemetry import Telemetry
from .turn import Delegation, Exit, Loop, Turn, Work

_CUT_INTO_SECONDS = 120


@dataclass(frozen=True)
class Joined:
    request: LiveRequest
    cause: Cause
    parent_turn_id: str | None = None
    job: LiveRequest | None = None
    """It is given if the turn works on another request's job."""
    takes_over: LiveRequest | None = None
    nonce: str = ""
    bot_replies: int = 0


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
    if private.gateway():
        with runtime.guard("resuming the goal"):
            hermes.resume_goal(start.session_id, replies.GOAL_PAUSED)
    place, agent, message = place_of(start), hermes.running_agent(), start.user_message
    frame = None if agent and message is not None else private.loop_frame()
    if frame:
        agent, seen_message = private.agent_and_message(frame)
        message = seen_message if message is None else message
    parent, grant = delegation.parent_and_grant(runtime, place, agent)
    joined = Joined(parent.request, Cause.SUBAGENT, parent.id, parent.job) if parent else None
    with runtime.guard("joining a request"):
        joined = joined or _join(runtime, place, message)
    joined = joined or Joined(runtime.requests.new(place), Cause.MESSAGE)
    request, job = joined.request, joined.job or joined.request
    with request.lock:
        if joined.takes_over:
            request.inherit(joined.takes_over)
        limit = hermes.step_limit(
            start.max_iterations or private.allowance(agent) or _configured_allowance(place)
        )
        settings = _settings(runtime, place, joined, parent)
        allowance = delegation.fit(grant, limit) if grant and settings.mode == Mode.ENFORCE else limit
        # A tick of /loop is meant to repeat the one before.
        is_apart = place.surface.is_delegated or joined.cause == Cause.LOOP
        loop_state = None if is_apart else json.loads(request.row.loop_state)
        is_at_dead_end = joined.cause == Cause.PHASE and job.row.why == ExitReason.NOT_FOUND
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
            job=job,
            brief=Brief() if place.surface.is_delegated else job.brief,
            ladder=Ladder(Situation(settings, place.surface, allowance), loop_state),
            telemetry=telemetry,
            loop=Loop(agent, place.session_id, private.compressions(agent)),
            work=Work(notebook=Notebook(is_at_dead_end=is_at_dead_end)),
            exit=Exit(),
            delegation=Delegation(grant),
            interrupter=Interrupter(request.lock),
            prompt=_prompt(runtime, place, settings, joined.cause),
            is_private=_is_private(place),
        )
        turn.loop.runs_in(frame)
        if not request.row.phases and joined.cause in (Cause.MESSAGE, Cause.KANBAN, Cause.LOOP):
            with runtime.guard("recording who asked"):
                subject.record(runtime, request, message)
        _begin(runtime, turn, joined)
        with runtime.guard("reading the request"):
            asked, earlier = _asked_and_earlier(start, message)
            turn.ladder.begin(asked, earlier)
            if joined.cause in (Cause.MESSAGE, Cause.BOT):
                lifecycle.hear(runtime, turn, asked)
            elif not turn.brief.asked and settings.mode != Mode.OBSERVE:
                turn.brief.hear(hermes.redacted(markers.without_context(asked)))
        request.sync()
    runtime.announce()
    runtime.has_work.set()
    return turn


def _is_private(place: Place) -> bool:
    """It is asked as the turn begins, since a stream may use the private reply up before the turn ends."""
    if not (place.platform == "slack" and place.origin and (runner := private.gateway())):
        return False
    origin = json.loads(place.origin)
    return private.owes_private_reply(runner, origin["chat_id"], origin["user_id"])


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
    request, job, session_id = turn.request, turn.job, turn.loop.session_id
    runtime.turns[turn.id] = turn
    request.join(turn.id, Member(turn.telemetry, turn.surface.is_delegated))
    if turn.surface.is_delegated:
        return
    if job is not request:
        job.join(turn.id, Member(None, is_delegated=False))
        lifecycle.join(runtime, request, job)
    ts = runtime.inbox.read(job.row.session_key) if turn.cause in (Cause.MESSAGE, Cause.BOT) else None
    if turn.cause != Cause.MESSAGE and not _is_admitted(runtime, turn, joined):
        replies.end_in_silence(turn)
        return
    is_shown = turn.has_thread and turn.settings.mode != Mode.OBSERVE
    opens = turn.cause == Cause.MESSAGE and job is request
    if ts and is_shown and opens:
        request.set_slack(message_ts=ts)
    if joined.takes_over:
        lifecycle.hand_over(runtime, joined.takes_over, request)
    if is_shown:
        runtime.board.turn_began(job, opens=opens, is_private=turn.is_private)
    runtime.agenda.add(job)
    job.set_session(session_id)
    if turn.enforces and joined.bot_replies > turn.settings.request.max_bot_replies and not job.has_ended:
        replies.end_bot_run(runtime, turn)
    with runtime.guard("recalling a checkpoint"):
        lineage = (session_id, *private.earlier_session_ids(turn.loop.agent, session_id))
        turn.work.save(runtime.store.attempt(checkpoints.open_in, lineage))
    if (
        turn.cause in (Cause.PHASE, Cause.RESTART)
        and turn.enforces
        and (tool := _unsettled_tool(runtime, job))
    ):
        turn.exit.ask_to_stop(Stop(ExitReason.UNKNOWN_OUTCOME, to_people.unknown_outcome(tool)))


def _is_admitted(runtime: Runtime, turn: Turn, joined: Joined) -> bool:
    """A turn that no person began may repeat another, talk over a question, or undo a stop."""
    job = turn.job
    if turn.cause == Cause.PHASE:
        if job.row.nonce != joined.nonce:
            return turn.settings.mode == Mode.OBSERVE
        job.brief.forget_folded()
        job.charge(phases=job.state.stage == Stage.NEXT_PHASE)
    event = {Cause.PHASE: Event.PHASE_BEGAN, Cause.RESTART: Event.RESUMED}.get(turn.cause, Event.WOKEN)
    effect = lifecycle.apply(runtime, job, event, was_steered=bool(job.brief.folded))
    return effect != Effect.SILENCE or turn.settings.mode == Mode.OBSERVE


def _join(runtime: Runtime, place: Place, message: object) -> Joined:
    if place.surface == Surface.KANBAN:
        return _join_as_worker(runtime, place)
    if not place.surface.has_next_turn:
        return Joined(runtime.requests.new(place), Cause.MESSAGE)
    upkeep.take_stock(runtime)
    if joined := _join_by_cause(runtime, place, message):
        return joined
    if run := bot_runs.continued_by(runtime, place, message):
        if run.request.state.stage == Stage.DONE:
            run.request.add_waited_time(time.time() - run.request.row.updated_at)
        return Joined(run.request, Cause.BOT, bot_replies=run.replies)
    joined = _join_as_message(runtime, place)
    bot_runs.begin(runtime, place, joined.request)
    return joined


def _join_as_message(runtime: Runtime, place: Place) -> Joined:
    """A message joins a job that is under way, and takes over one that rests."""
    job, request = runtime.requests.open_in(place), runtime.requests.new(place)
    if not job or job.is_cancelled:
        return Joined(request, Cause.MESSAGE)
    with job.lock:
        if job.state.stage in ANSWERED and not job.needs_verdict:
            lifecycle.apply(runtime, job, Event.NO_VERDICT)
        if (state := job.state).stage not in OPEN:
            return Joined(request, Cause.MESSAGE)
        request.lock = job.lock
        is_cut_into = (
            state.why == ExitReason.INTERRUPTED and time.time() - job.row.updated_at < _CUT_INTO_SECONDS
        )
        if place.surface == Surface.CHAT and (state.stage in UNDER_WAY or is_cut_into):
            return Joined(request, Cause.MESSAGE, job=job)
        return Joined(request, Cause.MESSAGE, takes_over=job)


def _join_by_cause(runtime: Runtime, place: Place, message: object) -> Joined | None:
    cause, reference = cause_of(message)
    # Hermes 0.17 resumes a turn with an empty message, and a person may send one too.
    if cause == Cause.MESSAGE or (cause == Cause.RESTART and runtime.inbox.has_message(place.session_key)):
        return None
    requests = runtime.requests
    if cause == Cause.LOOP:
        return _join_as_tick(runtime, place, is_first=reference == "1")
    if cause == Cause.WAKE_UP and (link := requests.link_of(reference)):
        request = requests.find(link.request_id)
        return Joined(requests.last_successor(request), cause, link.turn_id) if request else None
    latest = requests.open_in(place) or requests.latest(place)
    latest = latest and requests.last_successor(latest)
    if cause == Cause.PHASE:
        return Joined(requests.by_nonce(reference) or latest or requests.new(place), cause, nonce=reference)
    if latest is None or (cause == Cause.RESTART and latest.row.started_at > runtime.started_at):
        return None
    was_resumed = latest.row.goal_paused or latest.state.stage == Stage.STOPPED
    return (
        None
        if cause == Cause.GOAL and was_resumed and place.surface == Surface.GOAL
        else Joined(latest, cause)
    )


def _join_as_tick(runtime: Runtime, place: Place, *, is_first: bool) -> Joined:
    """An ended request has paused its loop, so a later tick means that a person has resumed it."""
    loop_id = f"loop:{place.profile}:{place.session_key or place.session_id}"
    link = None if is_first else runtime.requests.link_of(loop_id)
    request = runtime.requests.find(link.request_id) if link else None
    if not request or request.state.stage in (Stage.ENDED, Stage.STOPPED) or request.row.successor:
        request = runtime.requests.new(place)
        runtime.requests.link(loop_id, Link(request.id, ""))
    elif request.row.status == RequestStatus.DONE:  # the time between ticks is not work
        request.add_waited_time(time.time() - request.row.updated_at)
    return Joined(request, Cause.LOOP)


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
