"""The only writer of a request's state, and what people do to it by command or button."""

import logging
import time

from .. import markers
from ..policy.lifecycle import ANSWERED, OPEN, Effect, Event, Facts, Stage, step
from ..policy.outcome import ExitReason, Why
from ..policy.situation import Surface
from ..settings import Mode
from ..store import checkpoints
from ..store.paths import cancel_by_button
from ..wording import to_people
from . import hermes, private
from .events import Click, InboundMessage, Place
from .request import LiveRequest
from .runtime import Runtime
from .thread.chat import CONTINUE, Chat
from .turn import Turn, voice_for

logger = logging.getLogger("hermes_belay")

_INTERRUPTING_COMMANDS = ("stop", "new", "reset")
_ENDING_COMMANDS = (*_INTERRUPTING_COMMANDS, "resume", "undo", "retry", "branch")
_TOLD = {
    Effect.TELL_STOPPED: to_people.STOPPED,
    Effect.TELL_NOT_CONTINUED: to_people.NOT_CONTINUED,
    Effect.TELL_RESTARTED: to_people.RESTARTED,
    Effect.TELL_MESSAGE_LOST: to_people.MESSAGE_LOST,
}
_STORE_RETRY_SECONDS = 1.0


def apply(
    runtime: Runtime, request: LiveRequest, event: Event, why: str = "", **facts: bool
) -> Effect | None:
    """The new state and what it owes the thread are stored in one transaction, or kept until they can be."""
    with request.lock:
        before, is_stale = request.state, request.is_stale
        state, effect = step(before, event, Facts(why, request.brief.has_plan, **facts))
        if state == before and not effect:
            return None
        if effect in (Effect.CLOSE_PLAN, Effect.TELL_STOPPED):
            _close_plan(request)
        request.enter(state)
        if effect == Effect.ASK:
            text = voice_for(request.row.platform).question(
                request.brief.plan, state.why, request.row.platform
            )
            runtime.outbox.owe(request, text, buttons_for=request.row.nonce or "")
        elif effect in _TOLD and _may_speak(runtime, request) and not (is_stale and event == Event.DIED):
            runtime.outbox.owe(request, _TOLD[effect])
        request.sync()
    runtime.agenda.add(request)
    return effect


def of_turn(runtime: Runtime, turn: Turn, event: Event, why: str = "", **facts: bool) -> Effect | None:
    """What a subagent or a worker does leaves its request's state to the turn that delegated."""
    return None if turn.surface.is_delegated else apply(runtime, turn.job, event, why, **facts)


def hear(runtime: Runtime, turn: Turn, words: str, *, is_folded: bool = False) -> None:
    """A person's message has reached the model. If nothing was done yet, it reads all messages as one."""
    if turn.surface.is_delegated:
        return
    job, was_asked = turn.job, bool(turn.brief.asked)
    if turn.settings.mode != Mode.OBSERVE:
        turn.brief.hear(hermes.redacted(markers.without_context(words)), is_folded=is_folded)
    has_begun = job.brief.has_plan or bool(job.row.tool_calls)
    if was_asked or has_begun or job.state.stage != Stage.WORKING:
        apply(runtime, job, Event.MESSAGE, is_mid_work=has_begun and turn.surface == Surface.CHAT)
        job.keep_brief()


def join(runtime: Runtime, aside: LiveRequest, job: LiveRequest) -> None:
    """A message in mid-work pays for the turn that answers it. The job stays its owner's."""
    aside.share_outcome_of(job)
    apply(runtime, aside, Event.HANDED_OVER)


def decline(runtime: Runtime, turn: Turn, reason: str) -> None:
    """A turn that was not started ends its own request, and never the job of somebody else."""
    turn.request.share_outcome_of(None)
    apply(runtime, turn.request, Event.END, reason)
    if turn.job is not turn.request:
        apply(runtime, turn.job, Event.YIELDED_TO_ASK, Why.UNFINISHED)


def hand_over(runtime: Runtime, request: LiveRequest, successor: LiveRequest) -> None:
    """A person's message sets resting work going again, with a new budget. It stays one job."""
    with request.lock:
        successor.sync()
        request.share_outcome_of(successor)
        apply(runtime, request, Event.HANDED_OVER)


def _close_plan(request: LiveRequest) -> None:
    """A request that did nothing, such as a word of thanks, leaves an earlier one's checkpoint open."""
    if request.row.tool_calls or request.brief.succeeded or request.brief.has_plan:
        request.defer(checkpoints.close_open, [request.row.session_id])
    request.brief.close_plan()


def _may_speak(runtime: Runtime, request: LiveRequest) -> bool:
    return bool(request.row.origin) and runtime.configured().on(request.row.platform).mode != Mode.OBSERVE


# Commands. They come on the gateway's loop, before it has checked who sent them.


def on_message(runtime: Runtime, message: InboundMessage) -> None:
    event, runner = message.event, message.gateway
    private.confirm_gateway(runner)
    command, source = event.get_command(), event.source
    if not (session_key := private.session_key(runner, source)) or not private.is_authorised(runner, source):
        return
    thread = Place.of_thread(source.platform.value, hermes.profile(), session_key)
    if command == "status":
        runtime.in_background("status", lambda: _add_status(runtime, thread))
    elif command in _ENDING_COMMANDS:
        _stop(runtime, thread, command)
    else:
        runtime.inbox.note(runner, event, session_key, may_be_lost=not command)
        run = runtime.bot_runs.get(session_key) if source.is_bot else None
        if run and _may_speak(runtime, run.request):
            hermes.allow_silence(event)  # or else Hermes's error post keeps the other bot answering


def _add_status(runtime: Runtime, thread: Place) -> None:
    """Hermes gives its own answer too."""
    request = runtime.requests.open_in(thread) or runtime.requests.elsewhere_in(thread)
    if request and request.standing.outcome.is_open and _may_speak(runtime, request):
        runtime.post(request, runtime.board.status_of(request, in_full=True))


def _stop(runtime: Runtime, thread: Place, command: str) -> None:
    """The stop is stored at once. Hermes's interrupt misses a turn that has only just begun."""
    for turn in runtime.running_turns():
        if turn.request.row.session_key == thread.session_key and command in _INTERRUPTING_COMMANDS:
            with turn.request.lock:
                turn.fall_silent()
    if request := runtime.requests.open_in(thread):
        with request.lock:
            if command != "stop" and request.state.stage in ANSWERED:  # `!new` often follows an answer
                apply(runtime, request, Event.NO_VERDICT)
            # With no turn running, Hermes answers that there was nothing to stop.
            is_untold = command == "stop" and request.state.stage not in (Stage.WORKING, Stage.CUT_OFF)
            if is_untold and not request.is_at_work and _may_speak(runtime, request):
                runtime.outbox.owe(request, to_people.STOPPED)
            apply(runtime, request, Event.STOP)


# Buttons


def on_click(runtime: Runtime, click: Click) -> None:
    """Continue or Stop, under a question."""
    if not (request := _clicked(runtime, click)):
        return
    with request.lock:
        if request.row.nonce != click.nonce or request.state.stage != Stage.ASKED:
            outcome = to_people.BUTTON_IS_STALE
        elif click.action_id == CONTINUE:
            outcome = to_people.BUTTON_CONTINUED
            request.brief.hear(to_people.PRESSED_CONTINUE)
            apply(runtime, request, Event.CONTINUE)
        else:
            outcome = to_people.STOPPED
            apply(runtime, request, Event.END, ExitReason.CANCELLED)
        runtime.post(request, outcome, replaces=click.message_ts)


def on_stop_click(runtime: Runtime, click: Click) -> None:
    """Stop, in a status message. The file reaches the request's workers in other processes too."""
    if request := _clicked(runtime, click):
        job = runtime.requests.last_successor(request)
        if job.state.stage in OPEN:
            apply(runtime, job, Event.STOP)
            cancel_by_button(runtime.store.root_home, job.id)
        runtime.agenda.add(job)


def _clicked(runtime: Runtime, click: Click) -> LiveRequest | None:
    """Hermes passes on anybody's click. One that needs the store waits until that is back."""
    while not (request := runtime.requests.by_nonce(click.nonce)) and runtime.store.trouble:
        time.sleep(_STORE_RETRY_SECONDS)
    chat = Chat.of(request.row) if request else None
    if chat and click.user_id and chat.is_authorised(click.user_id):
        return request
    warning = "belay: ignored a click by %r, who may not use this bot, or on an unknown button"
    logger.warning(warning, click.user_id)
    return None
