"""Our tools, as the model sees them."""

from typing import Any

from ..policy.calls import CHECKPOINT, REPORT_NOT_FOUND
from ..policy.saved_state import Choice

TOOLSET = "belay"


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
        remaining=_texts("What is still to do, in order. Empty if nothing is."),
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
