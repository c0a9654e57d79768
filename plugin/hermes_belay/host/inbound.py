"""What people do in a thread besides asking: commands, and the Stop button of a status message.

Messages come on the gateway's loop, before it has checked who sent them. Only commands come during a turn.
"""

from ..policy.outcome import RequestStatus, Why
from ..settings import Mode
from ..store.paths import cancel_path, create_private
from ..store.requests import RequestRow
from . import continuation, hermes, private
from .events import Click, InboundMessage, Place
from .runtime import Runtime

_INTERRUPTING_COMMANDS = ("stop", "new", "reset")
_ENDING_COMMANDS = (*_INTERRUPTING_COMMANDS, "resume", "undo", "retry", "branch")


def on_message(runtime: Runtime, message: InboundMessage) -> None:
    event, runner = message.event, message.gateway
    command, source = event.get_command(), event.source
    if not (session_key := private.session_key(runner, source)):
        return
    if command not in ("status", *_ENDING_COMMANDS):
        if source.platform.value == "slack" and private.marks(
            private.adapter(runner, source), event.message_id
        ):
            runtime.board.heard(session_key, event.message_id)
    elif private.is_authorised(runner, source):
        thread = Place.of_thread(source.platform.value, hermes.profile(), session_key)
        if command == "status":
            runtime.in_background("status", lambda: _add_status(runtime, thread))
        else:
            _stop_work(runtime, thread, at_once=command in _INTERRUPTING_COMMANDS)


def on_stop_click(runtime: Runtime, click: Click) -> None:
    """The file reaches the request's workers in other processes too."""
    if request := continuation.if_authorised(runtime.requests.find(click.nonce), click):
        last = runtime.requests.last_successor(request)
        if last.standing.outcome.is_open:
            last.explain(Why.STOPPED)
            last.sync()
            create_private(cancel_path(runtime.store.root_home, last.id))
        runtime.board.watch(request)


def _add_status(runtime: Runtime, thread: Place) -> None:
    """Hermes gives its own answer too."""
    request = runtime.requests.latest(thread, _is_open)
    is_wanted = runtime.configured().on(thread.platform).mode != Mode.OBSERVE
    if request and is_wanted and request.standing.outcome.is_open:
        runtime.post(request, runtime.board.status_of(request))


def _stop_work(runtime: Runtime, thread: Place, *, at_once: bool) -> None:
    """Hermes's interrupt misses a turn that has only just begun, which would then run on."""
    for turn in runtime.running_turns():
        if turn.request.row.session_key == thread.session_key:
            turn.obey_command(at_once=at_once)
    waiting = runtime.requests.latest(thread, lambda row: row.status == RequestStatus.WAITING)
    due = continuation.cancel_due_phases(runtime, thread.profile, thread.session_key)
    for request in filter(None, {*due, waiting}):
        request.take_back(RequestStatus.INTERRUPTED, Why.STOPPED)
        request.sync()


def _is_open(row: RequestRow) -> bool:
    return row.status in (RequestStatus.RUNNING, RequestStatus.CONTINUING, RequestStatus.WAITING)
