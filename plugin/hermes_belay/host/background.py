"""Work that no hook calls for: deadlines, silent exits, recovery after a restart, and retention."""

import sys
import time

from ..policy.outcome import ExitReason, RequestStatus
from ..policy.situation import Surface
from ..settings import Mode
from ..store import continuations, days, posts, requests, retention, turns
from ..store.continuations import State
from ..wording import to_people
from . import continuation, hermes, private, replies, thread_keys, turn_end
from .money import charging
from .runtime import Runtime
from .thread.chat import Chat
from .turn import Turn

_TICK_SECONDS = 1.0
_UNWRITTEN_SECONDS = 5.0
_SIDE_CALL_SECONDS = 3.0  # each look opens Hermes's database, which costs as much as a step's write
_GRACE_SECONDS = 10.0
_HOUSEKEEPING_SECONDS = 3600.0
_PAUSE_SECONDS = 0.05
_BOOT_SECONDS = 600
_DAY_SECONDS = 86_400


def start(runtime: Runtime) -> None:
    runtime.in_background("watchdog", lambda: _watch(runtime))
    if "gateway" in sys.argv or "gateway.run" in sys.modules or "gateway" in sys.argv[0]:
        runtime.in_background("recovery", lambda: _recover(runtime))
        runtime.in_background("hold", lambda: runtime.hold.watch(runtime.started_at + _BOOT_SECONDS))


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
    before = time.time() - kept_days * _DAY_SECONDS if kept_days else 0
    store.attempt(days.forget, time.time())
    store.attempt(turns.close_killed, store.root_home)
    store.attempt(retention.forget_dead_processes, store.root_home, before)
    while store.attempt(retention.prune, store.root_home, hermes.profile(), before):
        time.sleep(_PAUSE_SECONDS)  # lets turns use the store


def _recover(runtime: Runtime) -> None:
    """A gateway that has started takes up what the one before left unfinished."""
    while not ((runner := private.gateway()) and private.is_serving(runner)):
        if private.probes.get("gateway") or (not runner and time.time() > runtime.started_at + _BOOT_SECONDS):
            return
        time.sleep(2 * _PAUSE_SECONDS)
    runtime.announce()
    store, profile = runtime.store, hermes.profile()
    while store.trouble:  # the watchdog sees when it is back
        time.sleep(_TICK_SECONDS)
    thread_keys.follow(runtime)
    for post in store.attempt(posts.owed_by, profile, runtime.started_at) or ():
        if request := runtime.requests.find(post.request_id):
            runtime.outbox.send(request, post)
    _keep_house(runtime)
    for intent in store.attempt(continuations.live_in, profile) or ():
        if intent.state != State.ASKED and (request := runtime.requests.find(intent.request_id)):
            continuation.schedule_phase(runtime, request, intent.nonce)
    unsettled = (
        "profile = ? AND (shown IN ('running', 'waiting') OR (status = 'running' AND message_ts > ''))"
    )
    for row in store.attempt(requests.where, unsettled, profile) or ():
        runtime.board.take_mark(runtime.requests.of(row))
    cut_off = "profile = ? AND status = ? AND origin IS NOT NULL AND started_at < ?"
    for row in store.attempt(requests.where, cut_off, profile, "running", runtime.started_at) or ():
        with runtime.guard("recovery"):
            _tell_if_abandoned(runtime, row)


def _tell_if_abandoned(runtime: Runtime, row: requests.RequestRow) -> None:
    """After a crash Hermes resumes only the threads that were written to in its last two minutes."""
    request, chat = runtime.requests.of(row), Chat.of(row)
    goes_on = runtime.store.attempt(continuations.due_in, row.id) or (chat and not chat.is_idle)
    with request.lock:
        if goes_on or request.members or request.row.status != RequestStatus.RUNNING:
            return
        request.interrupt()
        request.explain(ExitReason.KILLED)
        request.sync()
    is_current = runtime.requests.latest(row) is request and time.time() - row.updated_at < _DAY_SECONDS
    if chat and is_current and runtime.configured().on(row.platform).mode == Mode.ENFORCE:
        runtime.post(request, to_people.RESTARTED)
