"""What `checkpoint` and `report_not_found` do.

No answer has the word "error" or "failed" as a key or value: Hermes's guardrails would count it as a failure.
"""

import json
from collections.abc import Callable
from dataclasses import replace

from ..policy.arguments import NeedsFixing, read_checkpoint, read_not_found
from ..policy.calls import CHECKPOINT, REPORT_NOT_FOUND
from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint, Choice
from ..policy.situation import Surface
from ..settings import Mode
from ..store.schema import ExitReason
from ..wording.to_people import NotFound
from . import chat, hermes, kanban
from .endings import save
from .runtime import Runtime
from .turn import Turn

Answer = dict[str, object]

_CARRY_ON = "Carry on with the work."
_DEAD_ENDS_TOLD = 10


def handle(runtime: Runtime, tool: str, arguments: object, task_id: str | None) -> str:
    turn = runtime.turn_of(task_id=task_id)
    answer: Answer = {"saved": False, "next": f"This tool is not in use here. {_CARRY_ON}"}
    if turn and turn.settings.mode != Mode.OBSERVE:
        with runtime.guard(tool), turn.ledger.lock:
            try:
                answer = _HANDLERS[tool](runtime, turn, arguments)
            except NeedsFixing as fix:
                answer = {"saved": False, "next": f"Call it again; {fix}."}
    return json.dumps(answer)


def _checkpoint(runtime: Runtime, turn: Turn, arguments: object) -> Answer:
    checkpoint = read_checkpoint(arguments).with_each_text(hermes.redacted)
    if checkpoint.question and checkpoint.decision == Choice.FINISH:  # or nobody would see the question
        checkpoint = replace(checkpoint, decision=Choice.YIELD)
    earlier = turn.checkpoint
    stored_as = save(runtime, turn, checkpoint)
    turn.ladder.checkpoint_written()
    turn.yielded = (checkpoint, stored_as) if checkpoint.decision == Choice.YIELD else None
    answer: Answer = {"saved": stored_as is not None, "decision": checkpoint.decision}
    if checkpoint.decision == Choice.DELEGATE:
        return answer | kanban.delegate(runtime, turn, checkpoint, is_stored=stored_as is not None)
    if checkpoint.decision == Choice.FINISH:
        _tell_progress(runtime, turn, checkpoint, earlier)
        return answer | {"next": _CARRY_ON}
    return answer | {"next": "This turn ended here, with a milestone made from this state."}


def _tell_progress(runtime: Runtime, turn: Turn, checkpoint: Checkpoint, earlier: Checkpoint | None) -> None:
    turn.finishes += 1
    if turn.finishes > 1 and turn.surface in (Surface.CHAT, Surface.GOAL) and checkpoint != earlier:
        chat.post_later(runtime, turn.ledger.row, turn.voice.progress(checkpoint))


def _report_not_found(runtime: Runtime, turn: Turn, arguments: object) -> Answer:
    claimed, looking_for = read_not_found(arguments)
    observed, is_repeat = turn.ladder.not_found_reported()
    if not (claimed or observed or is_repeat):
        raise NeedsFixing("attempts is required: a list of the searches that were tried")
    told = {claim for dead_end in turn.dead_ends for claim in dead_end.claimed}
    turn.dead_ends.append(NotFound(looking_for, [claim for claim in claimed if claim not in told], observed))
    del turn.dead_ends[:-_DEAD_ENDS_TOLD]
    turn.record.event("not_found", REPORT_NOT_FOUND)
    if is_repeat and turn.enforces and turn.situation.takes_notes:
        turn.stop = Stop(ExitReason.NOT_FOUND, "I could not find what this request needs")
        return {"saved": True, "next": "Nothing new had been found since the last report, so the turn ended."}
    return {
        "saved": True,
        "next": "Those searches are closed. Go on with any other work in the request, and tell the user in "
        "your answer that this was not found and what was tried.",
    }


_HANDLERS: dict[str, Callable[[Runtime, Turn, object], Answer]] = {
    CHECKPOINT: _checkpoint,
    REPORT_NOT_FOUND: _report_not_found,
}
