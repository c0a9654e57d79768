"""Cuts a running tool or model call short when the request is over."""

import time

from ..policy.rules import Stop
from ..policy.spend import is_overdue
from ..store.schema import ExitReason
from . import private
from .turn import Turn


def order_to_stop(turn: Turn) -> Stop | None:
    """The operator's `requests cancel` holds in every mode."""
    if turn.ledger.is_cancelled:
        return Stop(ExitReason.CANCELLED, "the operator cancelled this request")
    if turn.ledger.has_ended and turn.enforces:
        return Stop(ExitReason.CANCELLED, "the request that this work belongs to has ended")
    return None


def reason_to_cut_short(turn: Turn) -> Stop | None:
    limits = turn.settings.request
    if turn.enforces and is_overdue(turn.ledger.spend, limits):
        return Stop(ExitReason.REQUEST_BUDGET, f"this request has used its {limits.max_minutes:g} minutes")
    return order_to_stop(turn)


def cut_short(turn: Turn, stop: Stop) -> None:
    turn.stop = turn.stop or stop
    turn.cut_short_at = turn.cut_short_at or time.monotonic()
    if not turn.step.in_flight:
        threads = set(turn.tool_threads) or ({turn.thread_id} if turn.calls else set())
        for thread_id in threads - turn.interrupted_threads:
            private.interrupt_thread(thread_id, True)
        turn.interrupted_threads |= threads
    elif turn.agent and turn.situation.takes_notes and not turn.interrupted_agent:
        turn.interrupted_agent = True
        private.interrupt_agent(turn.agent, True)


def release(turn: Turn, thread_id: int | None = None) -> None:
    """Threads are reused, and a flag that is left on one would kill the next tool that runs there."""
    for each in turn.interrupted_threads & ({thread_id} if thread_id else turn.interrupted_threads):
        private.interrupt_thread(each, False)
        turn.interrupted_threads.discard(each)
    if turn.interrupted_agent and not thread_id:
        turn.interrupted_agent = False
        private.interrupt_agent(turn.agent, False)
