"""`checkpoint` and `report_not_found`: how the model sees them, and what they do.

No answer has the word "error" or "failed" as a key or value: Hermes's guardrails would count it as a failure.
"""

import json
from dataclasses import replace
from typing import Any

from ..policy.arguments import NeedsFixing, read_checkpoint, read_not_found
from ..policy.calls import CHECKPOINT, REPORT_NOT_FOUND
from ..policy.lifecycle import Event
from ..policy.outcome import ExitReason
from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint, Choice
from ..settings import Mode
from ..wording.to_people import NotFound
from . import deliverable, hermes, kanban, lifecycle, replies
from .runtime import Runtime
from .turn import Turn

Answer = dict[str, object]

TOOLSET = "belay"
_CARRY_ON = "Carry on with the work."
_WRAP_UP = "If nothing remains, give the final answer."


_TEXT: dict[str, Any] = {"type": "string"}
_TEXTS: dict[str, Any] = {"type": "array", "items": _TEXT}


def _schema(name: str, description: str, required: list[str], **properties: object) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": parameters}


# Every step of every request pays for these words, so the notes carry whatever can wait.
SCHEMAS = {
    CHECKPOINT: _schema(
        CHECKPOINT,
        "Save the state of long work, only when a [belay] note asks, or for a result that people can use now "
        "while much work remains. finish: keep working. yield: post done, evidence and the next remaining "
        "item, then go on, or wait if there is a question. delegate: give next_step to a worker. done and "
        "evidence (links) take only what is new. Write in the user's language.",
        ["decision", "done", "remaining"],
        decision=_TEXT | {"enum": [choice.value for choice in Choice]},
        done=_TEXTS,
        remaining=_TEXTS,
        next_step=_TEXT,
        evidence=_TEXTS,
        question=_TEXT,
    ),
    REPORT_NOT_FOUND: _schema(
        REPORT_NOT_FOUND,
        "Close a fruitless search when a [belay] note suggests it. It posts nothing.",
        ["attempts"],
        attempts=_TEXTS,
        looking_for=_TEXT,
    ),
}


def handle(runtime: Runtime, tool: str, arguments: object, task_id: str | None) -> str:
    turn = runtime.turn_of(task_id=task_id)
    answer: Answer = {"saved": False, "next": f"This tool is not in use here. {_CARRY_ON}"}
    if turn and turn.settings.mode != Mode.OBSERVE:
        with runtime.guard(tool), turn.request.lock:
            try:
                answer = (
                    _checkpoint(runtime, turn, arguments)
                    if tool == CHECKPOINT
                    else _not_found(turn, arguments)
                )
            except NeedsFixing as fix:
                answer = {"saved": False, "next": f"Call it again; {fix}."}
    return json.dumps(answer)


def _checkpoint(runtime: Runtime, turn: Turn, arguments: object) -> Answer:
    checkpoint = read_checkpoint(arguments, hermes.redacted)
    if checkpoint.question and checkpoint.decision == Choice.FINISH:  # or nobody would see the question
        checkpoint = replace(checkpoint, decision=Choice.YIELD)
    checkpoint = _with_earlier_results(turn, checkpoint)
    is_new = checkpoint != turn.work.checkpoint
    is_stored = replies.save(turn, checkpoint)
    if not checkpoint.has_work_left:
        lifecycle.of_turn(runtime, turn, Event.PLAN_EMPTIED)
    reopened = turn.ladder.checkpoint_written(checkpoint.remaining)
    answer: Answer = {"saved": is_stored, "decision": checkpoint.decision}
    if checkpoint.decision == Choice.YIELD:
        turn.exit.yield_with(checkpoint)
        deliverable.post_if_unseen(runtime, turn)
        return answer | {"next": "A milestone follows, unless another call of this step went wrong."}
    if not turn.exit.ending:  # the last checkpoint of a batch counts
        turn.exit.take_back_yield()
    if checkpoint.decision == Choice.DELEGATE:
        return answer | kanban.delegate(runtime, turn, checkpoint, is_stored=is_stored)
    is_progress = turn.work.count_finish() > 1 and is_new
    if turn.has_thread and reopened:
        runtime.post(turn.job, turn.voice.repeating(checkpoint))
    elif (
        turn.has_thread and is_progress and turn.request.row.platform != "slack"
    ):  # which has a status message
        runtime.post(turn.job, turn.voice.progress(checkpoint))
    allowed = f"About {reopened} more such calls are allowed. " if reopened else ""
    return answer | {"next": allowed + (_CARRY_ON if checkpoint.has_work_left else _WRAP_UP)}


def _with_earlier_results(turn: Turn, checkpoint: Checkpoint) -> Checkpoint:
    """The session's open checkpoint may be that of another job, which this one has nothing to do with."""
    earlier, brief = turn.work.checkpoint, turn.brief
    if not earlier:
        return checkpoint
    if not (brief.done or brief.is_unfinished):
        if not {*earlier.done, *earlier.remaining} & {*checkpoint.done, *checkpoint.remaining}:
            return checkpoint
        brief.posted = [*earlier.done, *earlier.evidence]
    return checkpoint.after(earlier)


def _not_found(turn: Turn, arguments: object) -> Answer:
    claimed, _ = read_not_found(arguments, hermes.redacted)
    observed, is_repeat = turn.ladder.not_found_reported(names_attempts=bool(claimed))
    if not (claimed or observed or is_repeat):
        raise NeedsFixing("attempts is required: a list of the searches that were tried")
    earlier = turn.work.dead_ends
    new = [claim for claim in claimed if not any(each.covers(claim) for each in earlier)]
    turn.work.not_found(NotFound(new, observed))
    turn.telemetry.event("not_found", REPORT_NOT_FOUND)
    if is_repeat and turn.enforces and turn.situation.takes_notes:
        turn.exit.ask_to_stop(Stop(ExitReason.NOT_FOUND, "I could not find what this request needs"))
        return {"saved": True, "next": "Nothing new had been found since the last report, so the turn ended."}
    return {
        "saved": True,
        "next": "Those searches are closed. Go on with any other work. Nobody has been told yet, so say in "
        "your answer what was not found and what you tried.",
    }
