"""Starts a request's next phase once its thread is idle, or cancels it when a person steps in."""

import logging
import sqlite3
import time

from ..policy.outcome import ExitReason, Why
from ..store import checkpoints, continuations, posts
from ..store.continuations import State
from ..store.posts import Post
from ..store.writer import Unavailable
from ..wording import to_model, to_people
from . import private
from .events import Click
from .request import LiveRequest
from .runtime import Runtime
from .thread.chat import CONTINUE, Chat
from .thread.outbox import new_post
from .turn import voice_for

logger = logging.getLogger("hermes_belay")

_POLL_SECONDS = 0.1
_STORE_FAILURES = 5


def schedule_phase(runtime: Runtime, request: LiveRequest, nonce: str) -> None:
    runtime.scheduled[nonce] = request
    runtime.in_background("phase", lambda: _start_when_idle(runtime, request, nonce))


def cancel_due_phases(runtime: Runtime, profile: str, session_key: str) -> set[LiveRequest]:
    """A person has written in the thread. The caller gives the requests that lost a phase their status."""
    if not session_key:
        return set()
    stored = runtime.store.attempt(continuations.live_in, profile, session_key) or ()
    due = {*runtime.scheduled.copy().values(), *(runtime.requests.find(each.request_id) for each in stored)}
    here = {
        each for each in due if each and (each.row.profile, each.row.session_key) == (profile, session_key)
    }
    for request in here:
        _cancel_phase(runtime, request)
    return here


def if_authorised(request: LiveRequest | None, click: Click) -> LiveRequest | None:
    """Hermes passes on anybody's click."""
    chat = Chat.of(request.row) if request else None
    if chat and click.user_id and chat.is_authorised(click.user_id):
        return request
    warning = "belay: ignored a click by %r, who may not use this bot, or on an unknown button"
    logger.warning(warning, click.user_id)
    return None


def on_click(runtime: Runtime, click: Click) -> None:
    intent = runtime.store.commit(continuations.find, click.nonce)
    if not (request := if_authorised(runtime.requests.find(intent.request_id) if intent else None, click)):
        return
    state = State.PENDING if click.action_id == CONTINUE else State.CANCELLED
    if not runtime.store.commit(continuations.advance, click.nonce, State.ASKED, state):
        outcome = to_people.BUTTON_IS_STALE
    elif state == State.PENDING:
        outcome = to_people.BUTTON_CONTINUED
        request.go_on()
        schedule_phase(runtime, request, click.nonce)
    else:
        outcome = to_people.BUTTON_STOPPED
        request.end(ExitReason.CANCELLED)
    runtime.outbox.send(request, new_post(request, outcome, replaces=click.message_ts))


def _start_when_idle(runtime: Runtime, request: LiveRequest, nonce: str) -> None:
    if not (chat := Chat.of(request.row)):
        _leave_to_person(runtime, request)
        return
    failures = 0
    while nonce in runtime.scheduled and not private.is_shutting_down(chat.runner):
        try:
            if _try_to_start(runtime, request, chat, nonce):
                break
        except Unavailable:
            if (failures := failures + 1) == _STORE_FAILURES:
                _leave_to_person(runtime, request)
        time.sleep(_POLL_SECONDS)
    runtime.scheduled.pop(nonce, None)


def _try_to_start(runtime: Runtime, request: LiveRequest, chat: Chat, nonce: str) -> bool:
    """The result is False if it is worth trying again."""
    if runtime.hold.delays(request.row):
        return False
    if (is_idle := chat.is_idle) is False or runtime.outbox.owes(request):  # the milestone comes first
        return False
    intent = runtime.store.commit(continuations.find, nonce)
    if intent and intent.state not in (State.PENDING, State.TO_ASK):
        return True
    if not intent or is_idle is None or not chat.is_authorised():
        _leave_to_person(runtime, request)
        return True
    checkpoint = runtime.store.commit(checkpoints.find, intent.checkpoint_id)
    if intent.state == State.TO_ASK:
        text = to_people.CONTINUE_QUESTION
        if request.row.why == Why.SET_ASIDE:
            text = voice_for(request.row.platform).set_aside(checkpoint)
        question = new_post(request, text, buttons_for=nonce)
        if runtime.store.commit(_store_question, question):
            runtime.outbox.send(request, question)
        return True
    number = request.row.phases + (not intent.paused_at)
    return chat.start_turn_if_idle(to_model.phase_opening(number, nonce, checkpoint))


def _store_question(db: sqlite3.Connection, question: Post) -> bool:
    if is_due := continuations.advance(db, question.buttons_for, State.TO_ASK, State.ASKED):
        posts.save(db, question)
    return is_due


def _cancel_phase(runtime: Runtime, request: LiveRequest) -> None:
    with request.lock:
        for nonce in [nonce for nonce, owner in runtime.scheduled.copy().items() if owner is request]:
            runtime.scheduled.pop(nonce, None)
        request.write(continuations.cancel, request.id)


def _leave_to_person(runtime: Runtime, request: LiveRequest) -> None:
    _cancel_phase(runtime, request)
    request.wait_for_person()
    runtime.post(request, to_people.NOT_CONTINUED)
