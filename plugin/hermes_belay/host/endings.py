"""The answers that the plugin gives in the model's place: milestones and reports."""

import time
from dataclasses import replace

from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint
from ..policy.sequel import Past, Sequel, sequel_of
from ..policy.situation import Surface
from ..store import checkpoints, continuations
from ..store.continuations import State
from ..store.schema import ExitReason, RequestStatus
from ..store.writer import Unavailable
from ..wording import to_people
from ..wording.to_people import NotFound
from . import chat, hermes, private
from .notebook import open_todos
from .runtime import Runtime
from .turn import Ending, Turn

_INTENTS = {Sequel.NEXT_PHASE: State.PENDING, Sequel.ASK: State.TO_ASK}
_STATUSES = {
    Sequel.NEXT_PHASE: RequestStatus.CONTINUING,
    Sequel.GOAL_LOOP: RequestStatus.CONTINUING,
    Sequel.ASK: RequestStatus.WAITING,
    Sequel.PERSON: RequestStatus.WAITING,
}


def save(runtime: Runtime, turn: Turn, checkpoint: Checkpoint) -> str | None:
    """Gives its id, or None if the store could not take it."""
    turn.checkpoint = checkpoint
    place = checkpoints.Place(turn.ledger.id, turn.id, turn.session_id, turn.record.steps, time.time())
    try:
        turn.ledger.commit()
        return runtime.store.commit(checkpoints.save, checkpoint, place)
    except Unavailable:
        return None


def after_yield(runtime: Runtime, turn: Turn, stop: Stop | None = None) -> Ending:
    """`stop` is the rule that made the plugin yield, if the model did not."""
    assert turn.yielded
    checkpoint, stored_as = turn.yielded
    sequel = sequel_of(checkpoint, turn.situation, _past(runtime, turn))
    if isinstance(sequel, Stop):
        if turn.enforces:
            turn.record.event("intervention", sequel.rule, action="end")
            return _report(runtime, turn, sequel, checkpoint)
        sequel = Sequel.PERSON
    if sequel == Sequel.HAND_BACK:
        return _report(runtime, turn, stop or Stop(ExitReason.YIELDED, to_people.HANDED_BACK), checkpoint)
    sequel, nonce = _arrange(runtime, turn, sequel, stored_as)
    text = turn.voice.milestone(checkpoint, sequel, turn.ledger.row.phases, stop.why if stop else "")
    own_reason = ExitReason.QUESTION if checkpoint.question else ExitReason.YIELDED
    reason = stop.rule if stop else own_reason
    return Ending(_complete(turn, text), reason, _STATUSES.get(sequel, RequestStatus.DONE), nonce)


def end(runtime: Runtime, turn: Turn, stop: Stop) -> Ending:
    if turn.ledger.row.reported and turn.ledger.has_ended and not turn.surface.is_delegated:
        _pause_goal(runtime, turn, stop)
        return Ending(to_people.SILENCE, ExitReason.SUPPRESSED)
    if turn.yielded:
        return _report(runtime, turn, stop, turn.yielded[0])
    checkpoint = turn.notebook.checkpoint(
        turn.checkpoint, private.todos(turn.agent), turn.record.calls_by_tool
    )
    checkpoint = checkpoint.with_each_text(hermes.redacted)
    stored_as = save(runtime, turn, checkpoint)
    if not stop.yields:
        return _report(runtime, turn, stop, checkpoint)
    _alert(runtime, turn, stop)
    turn.yielded = checkpoint, stored_as
    return after_yield(runtime, turn, stop)


def end_from_outside(runtime: Runtime, turn: Turn) -> None:
    """For when no answer can be put in the model's place: posts it, and has Hermes drop the turn."""
    assert turn.ending
    tell_now(runtime, turn)
    private.interrupt_agent(turn.agent, True)


def tell_now(runtime: Runtime, turn: Turn) -> None:
    if turn.ending and turn.ending.text != to_people.SILENCE and turn.surface in (Surface.CHAT, Surface.GOAL):
        chat.post_later(runtime, turn.ledger.row, turn.ending.text)
        turn.ending = replace(turn.ending, text=to_people.SILENCE)


def take_back_yield(runtime: Runtime, turn: Turn) -> None:
    """A person has written meanwhile, and the model must see that before anything else happens."""
    if not turn.ledger.has_ended:
        runtime.store.attempt(continuations.cancel, turn.ledger.id)
        turn.yielded = turn.ending = None


def _past(runtime: Runtime, turn: Turn) -> Past:
    earlier = runtime.store.attempt(checkpoints.continued_from, turn.ledger.id) or []
    has_open_todos = bool(open_todos(private.todos(turn.agent)))
    last = earlier[-1] if earlier else None
    return Past(last, any(each.by_plugin for each in earlier), has_open_todos, turn.held_back)


def _arrange(runtime: Runtime, turn: Turn, sequel: Sequel, stored_as: str | None) -> tuple[Sequel, str]:
    """Saves the intent to continue. Without a store or a gateway, it is left to a person."""
    if sequel not in _INTENTS:
        return sequel, ""
    can_ask = sequel != Sequel.ASK or turn.ledger.row.platform == "slack"
    if stored_as and can_ask and private.gateway():
        try:
            turn.remember_loops()
            turn.ledger.commit()
            return sequel, runtime.store.commit(
                continuations.intend, turn.ledger.id, stored_as, _INTENTS[sequel]
            )
        except Unavailable:
            pass
    return Sequel.PERSON, ""


def _report(runtime: Runtime, turn: Turn, stop: Stop, checkpoint: Checkpoint) -> Ending:
    reason = stop.rule
    if reason in (ExitReason.DEAD_END, ExitReason.NOT_FOUND):
        turn.dead_ends.append(NotFound("", (), turn.ladder.attempts))
        checkpoint = replace(checkpoint, evidence=())  # they would name the same searches
    text = _complete(turn, turn.voice.report(stop.why, checkpoint))
    _alert(runtime, turn, stop)
    if turn.surface.is_delegated:
        return Ending(text, reason)
    runtime.store.attempt(continuations.cancel, turn.ledger.id)
    _pause_goal(runtime, turn, stop)
    if reason == ExitReason.UNKNOWN_OUTCOME:
        return Ending(text, reason, RequestStatus.WAITING)
    turn.ledger.set(status=RequestStatus.ENDED, end_reason=reason, reported=True)
    turn.ledger.sync()
    return Ending(text, reason)


def _complete(turn: Turn, text: str) -> str:
    """A chat has already shown what the model said beside its `yield`; elsewhere that would be lost."""
    text = turn.voice.with_attempts(text, turn.dead_ends)
    turn.dead_ends.clear()
    said = turn.step.text.strip() if turn.yielded and not turn.surface.has_next_turn else ""
    return f"{text}\n\n{said}" if said else text


def _alert(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    name = "exhausted" if stop.rule == ExitReason.RESERVE else "end"
    runtime.alerts.sound(
        turn, name, f'{stop.rule} ended a turn after {turn.record.steps} steps: "{stop.why}".'
    )


def _pause_goal(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    """Otherwise its judge would start another turn. A newer request's goal is not this one's to pause."""
    row = turn.ledger.row
    if (
        turn.surface.has_next_turn
        and runtime.ledgers.latest(row.profile, row.session_key, row.session_id) is turn.ledger
    ):
        with runtime.guard("pausing the goal"):
            for session_id in {turn.session_id, turn.record.row["session_id"]}:
                if hermes.pause_goal(session_id, f"belay: {stop.why}"):
                    turn.ledger.set(goal_paused=True)
