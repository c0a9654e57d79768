"""Looks after running turns between their hooks: deadlines, cancellations, and exits that fire no hook."""

import time

from ..policy.situation import Surface
from . import closing, endings, housekeeping, interrupts, private
from .runtime import Runtime
from .turn import Turn

_TICK_SECONDS = 1.0
_UNWRITTEN_SECONDS = 5.0
_GRACE_SECONDS = 10.0
_HOUSEKEEPING_SECONDS = 3600.0


def watch(runtime: Runtime) -> None:
    tidy_at = 0.0
    while runtime.has_turns.wait():
        time.sleep(_TICK_SECONDS)
        runtime.has_turns.clear()
        for turn in runtime.running_turns():
            runtime.has_turns.set()
            with runtime.guard("the watchdog"):
                if not close_if_gone(runtime, turn):
                    _check(runtime, turn)
        if time.monotonic() >= tidy_at:
            tidy_at = time.monotonic() + _HOUSEKEEPING_SECONDS
            runtime.in_background("housekeeping", lambda: housekeeping.tidy(runtime))


def close_if_gone(runtime: Runtime, turn: Turn) -> bool:
    """Stock Hermes fires no end hook after a provider error, nor after calls of unknown tools."""
    if frame := turn.frame:
        is_gone = not private.is_running(frame, turn.thread_id)
    else:
        is_gone = runtime.turn_of(task_id=turn.task_id) is not turn
    if is_gone:
        closing.close(runtime, turn, said="" if turn.step.answered else "failed")
    return is_gone


def on_exit(runtime: Runtime) -> None:
    for turn in runtime.running_turns():
        with runtime.guard("leaving"):
            close_if_gone(runtime, turn)
    runtime.alerts.flush()


def _check(runtime: Runtime, turn: Turn) -> None:
    with turn.ledger.lock:
        if turn.id not in runtime.turns or turn.ending:
            return
        if stop := interrupts.reason_to_cut_short(turn):
            interrupts.cut_short(turn, stop)
            _report_if_stuck(runtime, turn)
        elif turn.ledger.unwritten and time.time() - turn.ledger.row.updated_at > _UNWRITTEN_SECONDS:
            turn.ledger.sync()


def _report_if_stuck(runtime: Runtime, turn: Turn) -> None:
    """Some tools ignore an interrupt. The user need not wait for them."""
    is_stuck = turn.cut_short_at and time.monotonic() - turn.cut_short_at > _GRACE_SECONDS
    if is_stuck and turn.stop and turn.surface != Surface.SUBAGENT:
        turn.ending = endings.end(runtime, turn, turn.stop)
        endings.tell_now(runtime, turn)
