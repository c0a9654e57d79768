"""The milestones and reports that the plugin gives in the model's place. Callers hold the request's lock."""

import time
import uuid
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ..policy.outcome import ExitReason, RequestStatus
from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint
from ..policy.sequel import Past, Sequel, sequel_of
from ..policy.situation import Surface
from ..store import checkpoints, continuations, posts
from ..store.continuations import State
from ..wording import to_people
from ..wording.to_people import NotFound
from . import deliverable, hermes, private
from .events import Cause
from .notebook import open_todos
from .runtime import Runtime
from .thread.chat import Chat
from .thread.outbox import new_post
from .turn import Ending, Turn

_INTENTS = {Sequel.NEXT_PHASE: State.PENDING, Sequel.ASK: State.TO_ASK}
_STATUSES = {
    Sequel.NEXT_PHASE: RequestStatus.CONTINUING,
    Sequel.GOAL_LOOP: RequestStatus.CONTINUING,
    Sequel.ASK: RequestStatus.WAITING,
    Sequel.PERSON: RequestStatus.WAITING,
}


def save(turn: Turn, checkpoint: Checkpoint) -> str | None:
    """The result is the checkpoint's id, or None if the store could not take it yet."""
    turn.work.save(checkpoint)
    request, checkpoint_id = turn.request, uuid.uuid4().hex
    if not turn.surface.is_delegated:
        request.remember(checkpoint)
    place = checkpoints.Place(request.id, turn.id, turn.loop.session_id, turn.telemetry.steps, time.time())
    request.defer(checkpoints.save, checkpoint, place, checkpoint_id)
    return checkpoint_id if request.commit() else None


def end(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    """A rule, a limit or the operator ends the turn. The plugin saves the state if the model has not."""
    if turn.exit.ending:
        return
    if turn.request.row.reported and turn.request.has_ended and not turn.surface.is_delegated:
        _pause_goal(runtime, turn, stop)
        end_in_silence(turn)
        return
    if turn.exit.yielded:
        turn.exit.end(_report(runtime, turn, stop, turn.exit.yielded[0]))
        return
    checkpoint = own_checkpoint(turn)
    stored_as = save(turn, checkpoint)
    if stop.yields:
        _alert(runtime, turn, stop)
        turn.exit.yield_with(checkpoint, stored_as)
        end_after_yield(runtime, turn, stop)
    else:
        turn.exit.end(_report(runtime, turn, stop, checkpoint))


def pause(turn: Turn) -> bool:
    """The turn ends, and the request goes on in the same phase. It is False if that cannot be stored."""
    request, nonce = turn.request, uuid.uuid4().hex
    if not (saved := save(turn, own_checkpoint(turn))):
        return False
    request.set_loop_state(turn.ladder.carry())
    intend = partial(continuations.intend, paused_at=time.time())
    if not request.commit(lambda db: intend(db, request.id, saved, State.PENDING, nonce)):
        return False
    ending = Ending(to_people.PAUSED, ExitReason.YIELDED, RequestStatus.CONTINUING, nonce)
    turn.exit.end(_with_stored_post(turn, ending))
    request.sync()
    return True


def end_in_silence(turn: Turn) -> None:
    turn.exit.end(Ending(to_people.SILENCE, ExitReason.SUPPRESSED))


def end_after_yield(runtime: Runtime, turn: Turn, stop: Stop | None = None) -> None:
    """`stop` is the rule that made the plugin yield, if the model did not."""
    assert turn.exit.yielded
    checkpoint, _ = turn.exit.yielded
    sequel = sequel_of(checkpoint, turn.situation, _past(runtime, turn))
    if isinstance(sequel, Stop) and turn.enforces:
        turn.telemetry.event("intervention", sequel.rule, action="end")
        ending = _report(runtime, turn, sequel, checkpoint)
    elif sequel == Sequel.HAND_BACK:
        ending = _report(runtime, turn, stop or Stop(ExitReason.YIELDED, to_people.HANDED_BACK), checkpoint)
    else:
        ending = _milestone(turn, Sequel.PERSON if isinstance(sequel, Stop) else sequel, stop)
    turn.exit.end(ending)
    turn.request.sync()


def end_if_imitated(turn: Turn, answer: str) -> None:
    """The work is not done if the model has only announced a next phase. Its text may hold a deliverable."""
    if not turn.exit.ending and (text := to_people.without_false_promise(answer)):
        text = turn.voice.with_attempts(text, turn.work.take_dead_ends())
        turn.exit.end(Ending(text, ExitReason.YIELDED, RequestStatus.WAITING))


def post_now(runtime: Runtime, turn: Turn) -> None:
    """The outbox takes the ending over, so that Hermes need not deliver it."""
    ending = turn.exit.ending
    if ending and not ending.is_posted and ending.text != to_people.SILENCE and turn.has_thread:
        runtime.outbox.send(turn.request, ending.post or new_post(turn.request, ending.text))
        turn.exit.mark_posted()


def withdraw_post(turn: Turn) -> None:
    """The stored ending is no longer owed: Hermes has delivered it, or a person has overtaken it."""
    if (ending := turn.exit.ending) and ending.post and not ending.is_posted:
        turn.request.defer(posts.delete, ending.post.id)


def take_back_yield(turn: Turn) -> None:
    """A person has written meanwhile, and the model must see that before anything else happens."""
    if not turn.request.has_ended:
        withdraw_post(turn)
        turn.request.write(continuations.cancel, turn.request.id)
        turn.exit.take_back_yield()


def own_checkpoint(turn: Turn) -> Checkpoint:
    todos, calls = private.todos(turn.loop.agent), turn.telemetry.calls_by_tool
    checkpoint = turn.work.notebook.checkpoint(turn.work.checkpoint, todos, calls)
    return checkpoint.with_each_text(hermes.redacted)


def _past(runtime: Runtime, turn: Turn) -> Past:
    earlier = runtime.store.attempt(checkpoints.continued_from, turn.request.id) or []
    has_open_todos = bool(open_todos(private.todos(turn.loop.agent)))
    last = earlier[-1] if earlier else None
    return Past(last, any(each.by_plugin for each in earlier), has_open_todos, bool(turn.exit.held_back))


def _milestone(turn: Turn, sequel: Sequel, stop: Stop | None) -> Ending:
    """The milestone and the intent to go on are stored together. If they cannot be, a person has to go on."""
    assert turn.exit.yielded
    request, (checkpoint, stored_as) = turn.request, turn.exit.yielded
    dead_ends = turn.work.take_dead_ends()
    reason = stop.rule if stop else ExitReason.QUESTION if checkpoint.question else ExitReason.YIELDED

    def worded(sequel: Sequel) -> Ending:
        text = turn.voice.milestone(checkpoint, sequel, request.row.phases, stop.why if stop else "")
        ending = Ending(_completed(turn, text, dead_ends), reason, _STATUSES.get(sequel, RequestStatus.DONE))
        if sequel == Sequel.GOAL_LOOP:  # the goal's judge needs an answer to read
            return _with_stored_post(turn, replace(ending, in_its_place=to_people.GOAL_GOES_ON))
        return ending if turn.surface == Surface.GOAL else _with_stored_post(turn, ending)

    if sequel not in _INTENTS:
        return worded(sequel)
    if stored_as and (sequel != Sequel.ASK or request.row.platform == "slack") and private.gateway():
        ending = replace(worded(sequel), nonce=uuid.uuid4().hex)
        request.set_loop_state(turn.ladder.carry())
        state = _INTENTS[sequel]
        if request.commit(lambda db: continuations.intend(db, request.id, stored_as, state, ending.nonce)):
            return ending
    return worded(Sequel.PERSON)


def _report(runtime: Runtime, turn: Turn, stop: Stop, checkpoint: Checkpoint) -> Ending:
    if stop.rule in (ExitReason.DEAD_END, ExitReason.NOT_FOUND):
        turn.work.not_found(NotFound("", (), turn.ladder.attempts))
        checkpoint = replace(checkpoint, evidence=checkpoint.results)  # the rest names the same searches
    used = "" if turn.surface.is_delegated else to_people.spent(turn.request.spend, turn.request.row.cost)
    day_is_spent = stop.rule == ExitReason.DAILY_BUDGET
    text = turn.voice.report(stop.why, checkpoint, day_is_spent=day_is_spent, used=used)
    text = turn.voice.with_jobs(text, _jobs_left_running(runtime, turn))
    text = _completed(turn, text, turn.work.take_dead_ends())
    ending = _with_stored_post(turn, Ending(text, stop.rule))
    _alert(runtime, turn, stop)
    if turn.surface.is_delegated:
        return ending
    turn.request.defer(continuations.cancel, turn.request.id)
    _pause_goal(runtime, turn, stop)
    if stop.rule == ExitReason.UNKNOWN_OUTCOME:
        ending = replace(ending, status=RequestStatus.WAITING)
    else:
        turn.request.end(stop.rule)
    turn.request.sync()
    return ending


def _jobs_left_running(runtime: Runtime, turn: Turn) -> list[str]:
    return [
        f"{hermes.redacted(command)} ({job})"
        for job, command in private.running_jobs().items()
        if (link := runtime.requests.link_of(job)) and link.request_id == turn.request.id
    ]


def _completed(turn: Turn, text: str, dead_ends: Iterable[NotFound]) -> str:
    """The text gains the searches that were tried, and a deliverable that its reader has not had."""
    unseen = deliverable.take_unseen(turn) if turn.exit.yielded and not turn.has_thread else ""
    return "\n\n".join(filter(None, [turn.voice.with_attempts(text, dead_ends), unseen]))


def _with_stored_post(turn: Turn, ending: Ending) -> Ending:
    """In Slack the plugin posts its own answers, since Hermes loses one to a crash or a rate limit.

    Over a half-streamed message Hermes must deliver it: it would write our silence marker there.
    """
    chat = Chat.of(turn.request.row) if turn.has_thread else None
    needs_silence = ending.in_its_place == to_people.SILENCE
    if needs_silence and not turn.may_be_silent:
        return ending
    if not (chat and chat.slack_client) or private.streamed_text(turn.loop.agent):
        return ending
    post = new_post(turn.request, ending.text)._replace(id=turn.id)  # a turn has one ending
    turn.request.defer(posts.save, post)
    return replace(ending, post=post)


def _alert(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    name = "exhausted" if stop.rule == ExitReason.RESERVE else "end"
    runtime.alert(turn, name, f'{stop.rule} ended a turn after {turn.telemetry.steps} steps: "{stop.why}".')


def _pause_goal(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    """Its judge would otherwise start another turn. A newer request's goal is not this one's to pause."""
    if turn.cause == Cause.LOOP:
        with runtime.guard("pausing the loop"):
            hermes.pause_loop(turn.loop.session_id, f"belay: {stop.why}")
    if turn.surface.has_next_turn and runtime.requests.latest(turn.request.row) is turn.request:
        with runtime.guard("pausing the goal"):
            for session_id in {turn.loop.session_id, turn.telemetry.row["session_id"]}:
                if hermes.pause_goal(session_id, f"belay: {stop.why}"):
                    turn.request.mark_goal_paused()
