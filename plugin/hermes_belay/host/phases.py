"""Starts a request's next phase once its thread is idle, and gives way to people."""

import time

from ..store import checkpoints, continuations
from ..store.continuations import State
from ..store.schema import RequestStatus
from ..store.writer import Unavailable
from ..wording import to_model, to_people
from . import hermes, private, slack_blocks
from .chat import Chat
from .hermes import Facts
from .ledger import Ledger
from .runtime import Runtime

_POLL_SECONDS = 0.1
_STORE_FAILURES = 5
_ENDING_COMMANDS = ("stop", "new", "reset", "resume", "undo", "retry", "branch")


def pursue(runtime: Runtime, ledger: Ledger, nonce: str) -> None:
    runtime.pursued[nonce] = ledger
    runtime.in_background("phase", lambda: _pursue(runtime, ledger, nonce))


def give_way(runtime: Runtime, profile: str, session_key: str, status: RequestStatus) -> None:
    """A person has written in the thread, so no continuation that was due there starts."""
    if not session_key:
        return
    stored = runtime.store.attempt(continuations.live_in, profile, session_key) or ()
    for ledger in {
        *runtime.pursued.copy().values(),
        *(runtime.ledgers.find(each.request_id) for each in stored),
    }:
        if ledger and (ledger.row.profile, ledger.row.session_key) == (profile, session_key):
            call_off(runtime, ledger, status)


def call_off(runtime: Runtime, ledger: Ledger, status: RequestStatus) -> None:
    with ledger.lock:
        for nonce in [nonce for nonce, owner in runtime.pursued.copy().items() if owner is ledger]:
            runtime.pursued.pop(nonce, None)
        runtime.store.attempt(continuations.cancel, ledger.id)
        ledger.set_status(status)
        ledger.sync()


def on_inbound_message(runtime: Runtime, facts: Facts) -> None:
    """Commands start no turn, so they are seen only here: before Hermes has checked who sent them."""
    event, runner = facts["event"], facts["gateway"]
    if event.get_command() not in _ENDING_COMMANDS or not private.is_authorised(runner, event.source):
        return
    session_key = private.session_key(runner, event.source)
    for turn in runtime.running_turns():
        turn.held_back |= bool(session_key) and turn.ledger.row.session_key == session_key
    give_way(runtime, hermes.profile(), session_key, RequestStatus.INTERRUPTED)


def _pursue(runtime: Runtime, ledger: Ledger, nonce: str) -> None:
    if not (chat := Chat.of(ledger.row)):
        call_off(runtime, ledger, RequestStatus.WAITING)
        return
    failures = 0
    while nonce in runtime.pursued and not private.is_shutting_down(chat.runner):
        try:
            if _try_to_go_on(runtime, ledger, chat, nonce):
                break
        except Unavailable:
            if (failures := failures + 1) == _STORE_FAILURES:
                _leave_to_person(runtime, ledger, chat)
        time.sleep(_POLL_SECONDS)
    runtime.pursued.pop(nonce, None)


def _leave_to_person(runtime: Runtime, ledger: Ledger, chat: Chat) -> None:
    call_off(runtime, ledger, RequestStatus.WAITING)
    chat.post(to_people.NOT_CONTINUED)


def _try_to_go_on(runtime: Runtime, ledger: Ledger, chat: Chat, nonce: str) -> bool:
    """Tells whether the matter is settled."""
    if (is_idle := chat.is_idle) is False:
        return False
    intent = runtime.store.commit(continuations.find, nonce)
    if not intent or intent.state not in (State.PENDING, State.TO_ASK):
        return True
    if is_idle is None or not chat.is_authorised():
        _leave_to_person(runtime, ledger, chat)
        return True
    if intent.state == State.TO_ASK:
        if runtime.store.commit(continuations.advance, nonce, State.TO_ASK, State.ASKED):
            slack_blocks.ask_to_continue(chat, nonce)
        return True
    checkpoint = runtime.store.commit(checkpoints.find, intent.checkpoint_id)
    return chat.start_turn_if_idle(to_model.phase_opening(ledger.row.phases + 1, nonce, checkpoint))
