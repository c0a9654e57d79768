"""Finishes a turn's record, however it left the loop, and sets off what follows it."""

import threading

from ..policy.situation import Surface
from ..store import checkpoints, continuations
from ..store.continuations import State
from ..store.schema import ExitReason, RequestStatus
from ..wording import to_people
from . import endings, interrupts, phases, private
from .hermes import Facts
from .runtime import Runtime
from .turn import Cause, Turn


def on_answer(runtime: Runtime, facts: Facts) -> str | None:
    """Adds what the user must be told and the model's answer lacks. This hook comes with no turn id."""
    here = [turn for turn in runtime.running_turns() if turn.thread_id == threading.get_ident()]
    if not here or here[-1].ending:
        return None
    turn, text = here[-1], facts["response_text"]
    with turn.ledger.lock:
        if turn.yielded and (turn.step.answered or _is_exhausted(turn)):  # no step was left to answer in
            turn.take_stock()
            turn.ending = endings.after_yield(runtime, turn)
            return turn.ending.text
        if not turn.dead_ends or to_people.is_silence(text):
            return None
        return turn.voice.with_attempts(text, turn.dead_ends)


def on_turn_end(runtime: Runtime, facts: Facts) -> None:
    if turn := runtime.turns.get(facts.get("turn_id") or ""):
        said = str(facts.get("turn_exit_reason") or facts.get("reason") or "")
        close(runtime, turn, interrupted=bool(facts.get("interrupted")), said=said)


def close(runtime: Runtime, turn: Turn, *, interrupted: bool = False, said: str = "") -> None:
    """`said` is Hermes's own word for the exit, where it gives one."""
    ledger = turn.ledger
    with ledger.lock:
        if not runtime.turns.pop(turn.id, None):
            return
        reason = _exit_reason(turn, interrupted, said)
        with runtime.guard("closing a turn"):
            interrupts.release(turn)
            if reason == ExitReason.EXHAUSTED:
                runtime.alerts.sound(turn, "exhausted", f"a turn has used all its {turn.limit} steps.")
            if not turn.surface.is_delegated:
                _wind_up(runtime, turn, reason)
            elif turn.surface == Surface.KANBAN:
                _wind_up_worker(runtime, turn)
        turn.record.ended(reason)
        ledger.turn_closed(turn)
        turn.frame = turn.agent = None
    runtime.announce()
    if turn.ending and turn.ending.nonce:
        phases.pursue(runtime, ledger, turn.ending.nonce)


def _exit_reason(turn: Turn, interrupted: bool, said: str) -> str:
    if turn.ending and not (interrupted and turn.ending.status and not _is_shutdown()):
        return turn.ending.reason
    if interrupted:
        return ExitReason.INTERRUPTED
    if turn.step.failed:
        return ExitReason.PROVIDER_ERROR
    if "guardrail" in said:
        return ExitReason.GUARDRAIL
    if said.startswith(("max_iterations", "budget")) or (_is_exhausted(turn) and not turn.step.has_text):
        return ExitReason.EXHAUSTED
    if said.startswith(("exception", "failed", "partial")):
        return ExitReason.FAILED
    if turn.step.answered:
        return ExitReason.ANSWERED
    return ExitReason.FAILED if said else ExitReason.GUARDRAIL


def _wind_up(runtime: Runtime, turn: Turn, reason: str) -> None:
    if reason == ExitReason.SUPPRESSED:
        return
    ledger = turn.ledger
    turn.remember_loops()
    if reason == ExitReason.INTERRUPTED:
        runtime.store.attempt(continuations.cancel, ledger.id)
        ledger.set_status(RequestStatus.INTERRUPTED)
    elif turn.ending and turn.ending.status:
        ledger.set_status(turn.ending.status)
    elif not any(other is not turn and not other.surface.is_delegated for other in ledger.turns):
        ledger.set_status(_status_after_plain_exit(runtime, turn))
    did_the_work = turn.record.calls_by_tool or turn.cause == Cause.PHASE
    if reason == ExitReason.ANSWERED and did_the_work and turn.checkpoint and turn.surface != Surface.GOAL:
        runtime.store.attempt(checkpoints.close_open, [turn.session_id])


def _status_after_plain_exit(runtime: Runtime, turn: Turn) -> RequestStatus:
    """A wake-up may have come between two phases."""
    if turn.held_back:
        return RequestStatus.INTERRUPTED
    due = runtime.store.attempt(continuations.due_in, turn.ledger.id)
    if due in (State.TO_ASK, State.ASKED):
        return RequestStatus.WAITING
    return RequestStatus.CONTINUING if due or turn.made_card else RequestStatus.DONE


def _wind_up_worker(runtime: Runtime, turn: Turn) -> None:
    """The request is done with it, unless a thread is still at work on it."""
    turn.ledger.sync()
    row = turn.ledger.row
    is_own = row.platform == "kanban"
    has_phase = runtime.store.attempt(continuations.due_in, row.id)
    if is_own or (row.status == RequestStatus.CONTINUING and turn.card_is_closed and not has_phase):
        turn.ledger.set_status(RequestStatus.DONE)


def _is_exhausted(turn: Turn) -> bool:
    limit = private.allowance(turn.agent) or turn.limit
    return limit is not None and turn.step.number >= limit


def _is_shutdown() -> bool:
    runner = private.gateway()
    return runner is not None and private.is_shutting_down(runner)
