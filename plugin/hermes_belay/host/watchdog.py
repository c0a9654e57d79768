"""Work that no hook calls for: deadlines, silent exits, writes that are behind, and retention."""

import time

from ..policy.day import DAY_SECONDS
from ..policy.situation import Surface
from ..store import days, retention, turns
from . import hermes, private, replies, turn_end, upgrade_news, upkeep
from .money import charging
from .runtime import Runtime
from .turn import Turn

_TICK_SECONDS = 1.0
_UNWRITTEN_SECONDS = 5.0
_SIDE_CALL_SECONDS = 3.0  # each look opens Hermes's database, which costs as much as a step's write
_GRACE_SECONDS = 10.0
_HOUSEKEEPING_SECONDS = 3600.0
_PAUSE_SECONDS = 0.05


def start(runtime: Runtime) -> None:
    runtime.in_background("watchdog", lambda: _watch(runtime))
    runtime.in_background("upkeep", upkeep.Upkeep(runtime).run)
    if upkeep.is_gateway():
        runtime.in_background("hold", lambda: runtime.hold.watch(runtime.started_at + upkeep.BOOT_SECONDS))
        runtime.in_background("upgrade-news", lambda: upgrade_news.watch(runtime))


def on_exit(runtime: Runtime) -> None:
    for turn in runtime.running_turns():
        with runtime.guard("leaving"):
            _close_if_gone(runtime, turn)
    with runtime.guard("counting side calls"):
        charging.count_side_calls(runtime)
    if runtime.store.trouble:
        _catch_up(runtime)
    runtime.alerts.flush()


def _watch(runtime: Runtime) -> None:
    housekeeping_at = side_calls_at = 0.0
    while runtime.has_work.wait():
        time.sleep(_TICK_SECONDS)
        runtime.has_work.clear()
        for turn in runtime.running_turns():
            runtime.has_work.set()
            with runtime.guard("the watchdog"):
                if not _close_if_gone(runtime, turn):
                    _check_deadline(runtime, turn)
        if time.monotonic() >= side_calls_at:
            side_calls_at = time.monotonic() + _SIDE_CALL_SECONDS
            with runtime.guard("counting side calls"):
                charging.count_side_calls(runtime)
        if runtime.side_calls.is_watching:
            runtime.has_work.set()
        with runtime.guard("catching up"):
            _catch_up(runtime)
        if time.monotonic() >= housekeeping_at:
            housekeeping_at = time.monotonic() + _HOUSEKEEPING_SECONDS
            runtime.in_background("housekeeping", lambda: _keep_house(runtime))


def _catch_up(runtime: Runtime) -> None:
    """While the store is down this is tried at every tick, and the life sign tells of the trouble."""
    if not runtime.store.trouble or runtime.store.probe():
        runtime.requests.catch_up()
    if runtime.store.trouble:
        runtime.has_work.set()
    runtime.announce()


def _close_if_gone(runtime: Runtime, turn: Turn) -> bool:
    """Stock Hermes fires no end hook after a provider error, nor after calls of unknown tools."""
    if frame := turn.loop.frame:
        is_gone = not private.is_running(frame)
    else:
        is_gone = runtime.turn_of(task_id=turn.task_id) is not turn
    if is_gone:
        turn_end.close(runtime, turn, hermes_reason="" if turn.loop.step.answered else "failed")
    return is_gone


def _check_deadline(runtime: Runtime, turn: Turn) -> None:
    request = turn.request
    with request.lock:
        if turn.id not in runtime.turns or turn.exit.ending:
            return
        if stop := turn.reason_to_cut_short():
            turn.exit.ask_to_stop(stop)
            agent = turn.loop.agent if turn.situation.takes_notes else None  # else we cannot answer for it
            turn.interrupter.cut_short(agent, turn.loop.thread_id if turn.loop.calls else None)
            # Some tools ignore an interrupt. The user need not wait for them.
            if turn.interrupter.seconds_since_cut_short > _GRACE_SECONDS and turn.surface != Surface.SUBAGENT:
                replies.end(runtime, turn, turn.exit.stop or stop)
                replies.post_now(runtime, turn)
        elif request.unwritten and time.time() - request.row.updated_at > _UNWRITTEN_SECONDS:
            request.sync()


def _keep_house(runtime: Runtime) -> None:
    """The turns of dead processes are closed, and `retention_days` is applied."""
    store, kept_days = runtime.store, runtime.configured().on().retention_days
    before = time.time() - kept_days * DAY_SECONDS if kept_days else 0
    store.attempt(days.forget, time.time())
    store.attempt(turns.close_killed, store.root_home)
    store.attempt(retention.forget_dead_processes, store.root_home, before)
    while store.attempt(retention.prune, store.root_home, hermes.profile(), before):
        time.sleep(_PAUSE_SECONDS)  # lets turns use the store
