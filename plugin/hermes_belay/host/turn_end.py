"""Closes a turn, however it left the loop, and starts what follows it."""

import threading

from ..policy.outcome import (
    ExitFacts,
    ExitReason,
    RequestOutcome,
    RequestStatus,
    Why,
    exit_reason,
    status_after,
)
from ..policy.rules import Stop
from ..policy.situation import Surface
from ..store import checkpoints, continuations
from ..store.continuations import State
from ..wording import to_people
from . import continuation, hermes, overtaking, private, recurring, replies
from .events import Answer, Cause, TurnEnd
from .runtime import Runtime
from .thread.chat import Chat
from .turn import Turn

_POSTING_SECONDS = 10


def on_answer(runtime: Runtime, answer: Answer) -> str | None:
    """The result is delivered in the answer's place, and history keeps the answer."""
    here = (
        each for each in reversed(runtime.running_turns()) if each.loop.thread_id == threading.get_ident()
    )
    if not (turn := runtime.turn_of(answer.turn_id) if answer.turn_id else next(here, None)):
        return None
    text = answer.response_text
    if not turn.surface.is_delegated:
        runtime.board.before_answer(turn.request)
    with turn.request.lock:
        has_our_answer = bool(turn.exit.ending)
        had_no_step_left = turn.loop.step.answered or _is_at_limit(turn)
        if turn.enforces and not turn.exit.ending and (halt := private.guardrail_halt(turn.loop.agent)):
            replies.end(runtime, turn, Stop(ExitReason.GUARDRAIL, to_people.halted(*halt)))
        elif turn.exit.yielded and not turn.exit.ending and had_no_step_left:
            turn.refresh_situation()
            replies.end_after_yield(runtime, turn)
        elif turn.surface == Surface.CHAT and turn.situation.has_tools:
            replies.end_if_imitated(turn, text)
        if not (ending := turn.exit.ending):
            is_complete = not turn.work.dead_ends or to_people.is_silence(text)
            return None if is_complete else turn.voice.with_attempts(text, turn.work.dead_ends)
        if not (ending.post or ending.is_posted):
            return None if has_our_answer else ending.text
        replies.post_now(runtime, turn)
    runtime.outbox.wait(turn.request, _POSTING_SECONDS)  # so that it comes before the next turn's posts
    if ending.in_its_place == to_people.SILENCE and not turn.may_be_silent:
        return to_people.AS_ABOVE
    return to_people.NEXT_MESSAGE if _would_post_silence(turn) else ending.in_its_place


def _would_post_silence(turn: Turn) -> bool:
    chat = Chat.of(turn.request.row) if hermes.posts_silence_before_a_queued_message() else None
    return bool(chat and private.has_queued_message(chat.adapter, chat.session_key, turn.loop.agent))


def on_turn_end(runtime: Runtime, end: TurnEnd) -> None:
    if turn := runtime.turn_of(end.turn_id):
        close(runtime, turn, interrupted=end.interrupted, hermes_reason=end.turn_exit_reason or end.reason)


def close(runtime: Runtime, turn: Turn, *, interrupted: bool = False, hermes_reason: str = "") -> None:
    request, status = turn.request, None
    with request.lock:
        if not runtime.turns.pop(turn.id, None):
            return
        ending, step = turn.exit.ending, turn.loop.step
        facts = ExitFacts(
            own_reason=ending.reason if ending else None,
            own_ending_pauses=bool(ending and ending.status),
            interrupted=interrupted,
            is_shutdown=interrupted and _is_shutdown(),
            hermes_reason=str(hermes_reason),
            provider_failed=step.failed,
            answered=step.answered,
            has_text=bool(step.text.strip()),
            is_at_limit=_is_at_limit(turn),
        )
        reason = exit_reason(facts)
        with runtime.guard("closing a turn"):
            turn.interrupter.release()
            if ending and ending.post and interrupted and reason != ExitReason.INTERRUPTED:
                replies.post_now(runtime, turn)  # Hermes drops the answer of an interrupted turn
            replies.withdraw_post(turn)
            if reason == ExitReason.EXHAUSTED:
                runtime.alert(turn, "exhausted", f"a turn has used all its {turn.limit} steps.")
            if turn.surface == Surface.KANBAN:
                status = _status_after_worker(runtime, turn)
            elif turn.surface != Surface.SUBAGENT and reason != ExitReason.SUPPRESSED:
                status = _hand_over(runtime, turn, reason)
        with runtime.guard("counting a cron run"):
            recurring.count_run(runtime, turn, reason)
        turn.telemetry.ended(reason)
        request.free(turn.delegation.grant)
        request.leave(turn.id, status)
        turn.loop.release()
    with runtime.guard("marking a request"):
        if request.standing.outcome != RequestOutcome.DONE or request.row.shown:
            runtime.board.take_mark(request)
    runtime.announce()
    if ending and ending.nonce:
        continuation.schedule_phase(runtime, request, ending.nonce)


def _hand_over(runtime: Runtime, turn: Turn, reason: str) -> RequestStatus | None:
    """What the request's next turn needs is saved. The result is the request's new status."""
    request, ending = turn.request, turn.exit.ending
    request.set_loop_state(turn.ladder.carry())
    if reason == ExitReason.INTERRUPTED:
        request.write(continuations.cancel, request.id)
        if not (turn.exit.held_back or _is_shutdown()):
            overtaking.save_if_cut_off(turn)
    if overtaking.settle(runtime, turn, reason):
        if request.row.why == Why.SET_ASIDE and request.row.status != RequestStatus.RUNNING:
            return None  # the message was folded into this turn, and the request has its status
        return RequestStatus.DONE
    request.explain(_why(turn, reason))
    did_the_work = turn.telemetry.calls_by_tool or turn.cause == Cause.PHASE
    if (
        reason == ExitReason.ANSWERED
        and did_the_work
        and turn.work.checkpoint
        and turn.surface != Surface.GOAL
    ):
        request.defer(checkpoints.close_open, [turn.loop.session_id])
    due = runtime.store.attempt(continuations.due_in, request.id)  # a wake-up may come between two phases
    return status_after(
        reason,
        planned=ending.status if ending else None,
        has_other_turn=any(key != turn.id and not each.is_delegated for key, each in request.members.items()),
        held_back=bool(turn.exit.held_back),
        awaits_click=due in (State.TO_ASK, State.ASKED),
        has_more_work=bool(due) or turn.delegation.made_card,
    )


def _why(turn: Turn, reason: str) -> str:
    if turn.exit.held_back and reason in (ExitReason.INTERRUPTED, ExitReason.ANSWERED):
        return turn.exit.held_back
    if reason == ExitReason.INTERRUPTED and _is_shutdown():
        return Why.SHUTDOWN
    has_replied = reason in (ExitReason.ANSWERED, ExitReason.YIELDED)
    return ExitReason.NOT_FOUND if has_replied and turn.work.notebook.is_at_dead_end else reason


def _status_after_worker(runtime: Runtime, turn: Turn) -> RequestStatus | None:
    """The request is done with its worker, unless a thread is still at work on it."""
    turn.request.sync()
    row = turn.request.row
    was_last = row.status == RequestStatus.CONTINUING and turn.delegation.card_is_closed
    if row.platform == "kanban" or (was_last and not runtime.store.attempt(continuations.due_in, row.id)):
        return RequestStatus.DONE
    return None


def _is_at_limit(turn: Turn) -> bool:
    limit = turn.current_limit
    return limit is not None and turn.loop.step.number >= limit


def _is_shutdown() -> bool:
    runner = private.gateway()
    return runner is not None and private.is_shutting_down(runner)
