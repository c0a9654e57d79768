"""Starts a request's next phase once its thread is idle, and gives way to people."""

import time
from collections.abc import Mapping
from typing import Any

from ..store import checkpoints, continuations
from ..store.continuations import State
from ..store.schema import RequestStatus
from ..store.writer import Unavailable
from ..wording import to_model, to_people
from . import hermes, private, slack_blocks
from .chat import Chat
from .ledger import Ledger
from .runtime import Runtime

_POLL_SECONDS = 0.1
_ENDING_COMMANDS = ("stop", "new", "reset", "resume", "undo", "retry", "branch")


def pursue(runtime: Runtime, nonce: str) -> None:
    runtime.in_background("phase", lambda: _pursue(runtime, nonce))


def give_way(runtime: Runtime, profile: str, session_key: str, status: RequestStatus) -> None:
    """A person has written in the thread, so no continuation that was due there starts."""
    if not session_key:
        return
    for intent in runtime.store.attempt(continuations.live_in, profile, session_key) or ():
        if ledger := runtime.ledgers.find(intent.request_id):
            call_off(runtime, ledger, status)


def call_off(runtime: Runtime, ledger: Ledger, status: RequestStatus) -> None:
    with ledger.lock:
        runtime.store.attempt(continuations.cancel, ledger.id)
        ledger.set_status(status)
        ledger.sync()


def on_inbound_message(runtime: Runtime, facts: Mapping[str, Any]) -> None:
    """Commands start no turn, so they are seen only here: before Hermes has checked who sent them."""
    event, runner = facts["event"], facts["gateway"]
    if event.get_command() not in _ENDING_COMMANDS or not private.is_authorised(runner, event.source):
        return
    session_key = private.session_key(runner, event.source)
    for turn in runtime.running_turns():
        turn.held_back |= bool(session_key) and turn.ledger.row.session_key == session_key
    give_way(runtime, hermes.profile(), session_key, RequestStatus.INTERRUPTED)


def _pursue(runtime: Runtime, nonce: str) -> None:
    intent = runtime.store.attempt(continuations.find, nonce)
    ledger = runtime.ledgers.find(intent.request_id) if intent else None
    if not ledger:
        return
    if not (chat := Chat.of(ledger.row)):
        call_off(runtime, ledger, RequestStatus.WAITING)
        return
    try:
        while not private.is_shutting_down(chat.runner) and not _try_to_go_on(runtime, ledger, chat, nonce):
            time.sleep(_POLL_SECONDS)
    except Unavailable:
        chat.post(to_people.NOT_CONTINUED)


def _try_to_go_on(runtime: Runtime, ledger: Ledger, chat: Chat, nonce: str) -> bool:
    """Tells whether the matter is settled."""
    if (is_idle := chat.is_idle) is False:
        return False
    intent = runtime.store.commit(continuations.find, nonce)
    if not intent or intent.state not in (State.PENDING, State.TO_ASK):
        return True
    if is_idle is None or not chat.is_authorised():
        call_off(runtime, ledger, RequestStatus.WAITING)
        chat.post(to_people.NOT_CONTINUED)
        return True
    if intent.state == State.TO_ASK:
        if runtime.store.commit(continuations.advance, nonce, State.TO_ASK, State.ASKED):
            slack_blocks.ask_to_continue(chat, nonce)
        return True
    checkpoint = runtime.store.commit(checkpoints.find, intent.checkpoint_id)
    return chat.start_turn_if_idle(to_model.phase_opening(ledger.row.phases + 1, nonce, checkpoint))
