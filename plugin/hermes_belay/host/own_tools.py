"""`checkpoint` and `report_not_found`: how the model sees them, and what they do.

No answer has the word "error" or "failed" as a key or value: Hermes's guardrails would count it as a failure.
"""

import json
from dataclasses import replace
from typing import Any

from ..policy.arguments import NeedsFixing, read_checkpoint, read_not_found
from ..policy.calls import CHECKPOINT, REPORT_NOT_FOUND
from ..policy.outcome import ExitReason
from ..policy.rules import Stop
from ..policy.saved_state import Choice
from ..settings import Mode
from ..wording.to_people import NotFound
from . import deliverable, hermes, kanban, replies
from .runtime import Runtime
from .turn import Turn

Answer = dict[str, object]

TOOLSET = "belay"
_CARRY_ON = "Carry on with the work."
_WRAP_UP = "If nothing remains, give the final answer."


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _texts(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _schema(name: str, description: str, required: list[str], **properties: object) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"name": name, "description": description, "parameters": parameters}


SCHEMAS = {
    CHECKPOINT: _schema(
        CHECKPOINT,
        "Save where the work stands, and decide how it goes on. The state outlives compression and restarts. "
        "Call it after each deliverable of a long request, and whenever a [belay] note asks for it.",
        ["decision", "done", "remaining"],
        decision=_text(
            "finish: carry on and complete the work in this turn. "
            "delegate: hand next_step to a bounded worker. "
            "yield: end this turn with a milestone for the user; in a chat, what remains then goes on by "
            "itself with a fresh step allowance, unless you ask a question."
        )
        | {"enum": [choice.value for choice in Choice]},
        done=_texts("What has been completed so far in this request, one short item each."),
        remaining=_texts("All that is still to do in the request, in order. Empty if nothing is."),
        next_step=_text("The next action. For delegate: the one deliverable, with all that a worker needs."),
        evidence=_texts("Paths, links, ids or test results that back up what is done."),
        question=_text("With yield, and only if the work cannot go on without the user's answer."),
    ),
    REPORT_NOT_FOUND: _schema(
        REPORT_NOT_FOUND,
        "Record that something you searched for is not there. That is a good result: the user is told what "
        "was tried, and other work in the request goes on.",
        ["attempts"],
        attempts=_texts("Each search that was tried: where, and for what."),
        looking_for=_text("What was being looked for."),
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
    is_new = checkpoint != turn.work.checkpoint
    stored_as = replies.save(turn, checkpoint)
    reopened = turn.ladder.checkpoint_written(checkpoint.remaining)
    answer: Answer = {"saved": stored_as is not None, "decision": checkpoint.decision}
    if checkpoint.decision == Choice.YIELD:
        turn.exit.yield_with(checkpoint, stored_as)
        deliverable.post_if_unseen(runtime, turn)
        return answer | {"next": "This turn ended here, with a milestone made from this state."}
    if not turn.exit.ending:  # the last checkpoint of a batch counts
        turn.exit.take_back_yield()
    if checkpoint.decision == Choice.DELEGATE:
        return answer | kanban.delegate(runtime, turn, checkpoint, is_stored=stored_as is not None)
    is_progress = turn.work.count_finish() > 1 and is_new
    if turn.has_thread and reopened:
        runtime.post(turn.request, turn.voice.repeating(checkpoint))
    elif turn.has_thread and is_progress and turn.request.row.platform == "slack":
        runtime.board.watch(turn.request, is_long=True)
    elif turn.has_thread and is_progress:
        runtime.post(turn.request, turn.voice.progress(checkpoint))
    allowed = f"About {reopened} more such calls are allowed. " if reopened else ""
    return answer | {"next": allowed + (_CARRY_ON if checkpoint.has_work_left else _WRAP_UP)}


def _not_found(turn: Turn, arguments: object) -> Answer:
    claimed, looking_for = read_not_found(arguments, hermes.redacted)
    observed, is_repeat = turn.ladder.not_found_reported(names_attempts=bool(claimed))
    if not (claimed or observed or is_repeat):
        raise NeedsFixing("attempts is required: a list of the searches that were tried")
    earlier = turn.work.dead_ends
    new = [claim for claim in claimed if not any(each.covers(claim) for each in earlier)]
    turn.work.not_found(NotFound(looking_for, new, observed))
    turn.telemetry.event("not_found", REPORT_NOT_FOUND)
    if is_repeat and turn.enforces and turn.situation.takes_notes:
        turn.exit.ask_to_stop(Stop(ExitReason.NOT_FOUND, "I could not find what this request needs"))
        return {"saved": True, "next": "Nothing new had been found since the last report, so the turn ended."}
    return {
        "saved": True,
        "next": "Those searches are closed. Go on with any other work in the request, and tell the user in "
        "your answer that this was not found and what was tried.",
    }
