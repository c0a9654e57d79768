"""The words for a request's outcome, which are the same wherever it is shown."""

from ..policy.outcome import ExitReason, RequestOutcome, Standing, Why

WORDS = {
    RequestOutcome.RUNNING: "running",
    RequestOutcome.WAITING: "waiting for a person",
    RequestOutcome.DONE: "done",
    RequestOutcome.NOT_FOUND: "not found",
    RequestOutcome.STOPPED: "stopped by a person",
    RequestOutcome.ENDED: "ended by a rule or limit",
    RequestOutcome.FAILED: "failed",
    RequestOutcome.INTERRUPTED: "interrupted",
}
MARKS = {
    RequestOutcome.RUNNING: "eyes",
    RequestOutcome.WAITING: "question",
    RequestOutcome.DONE: "white_check_mark",
    RequestOutcome.NOT_FOUND: "mag",
    RequestOutcome.STOPPED: "black_square_for_stop",
    RequestOutcome.ENDED: "warning",
    RequestOutcome.FAILED: "x",
    RequestOutcome.INTERRUPTED: "zap",
}
"""Slack's names for the reactions on a request's opening message."""
_REASONS: dict[str, str] = {
    ExitReason.YIELDED: "Work remains, and there was no next turn to go on in.",
    ExitReason.REQUEST_BUDGET: "It used up its budget.",
    ExitReason.DAILY_BUDGET: "A daily limit was reached.",
    ExitReason.RESERVE: "A turn was about to run out of steps.",
    ExitReason.DEAD_END: "Its searches kept coming back empty.",
    ExitReason.NO_PROGRESS: "It kept repeating itself.",
    ExitReason.CHECKPOINT: "The model did not save its state when it was asked to.",
    ExitReason.NOT_FOUND: "What it searched for is not there.",
    ExitReason.BOT_REPLIES: "It and another bot kept answering each other.",
    ExitReason.CANCELLED: "It was cancelled.",
    ExitReason.EXHAUSTED: "A turn ran out of steps.",
    ExitReason.INTERRUPTED: "Its turn was cut short.",
    ExitReason.GUARDRAIL: "Hermes's guardrails halted it.",
    ExitReason.PROVIDER_ERROR: "The model's provider gave an error.",
    ExitReason.FAILED: "Hermes ended the turn with an error.",
    ExitReason.KILLED: "Hermes went down in the middle of a turn.",
    Why.STOPPED: "Someone told it to stop.",
    Why.DENIED: "A command needed an approval, and did not get it.",
    Why.REPLACED: "A later message took its place.",
    Why.UNFINISHED: "It answered while its plan still had work left.",
    Why.UNDELIVERED: "The chat did not take its answer.",
    Why.SHUTDOWN: "Hermes was shut down before the work was finished.",
    Why.ABANDONED: "More work was due, and nothing started it.",
    Why.BLOCKED: "The worker left its card unfinished.",
}
_WAITS: dict[str, str] = {
    ExitReason.QUESTION: "It has asked a question.",
    ExitReason.UNKNOWN_OUTCOME: "Hermes went down during a call that may have changed something.",
    Why.APPROVAL: "It has asked for an approval or an answer.",
    Why.UNFINISHED: "It has answered, and the work may not be finished.",
    Why.BLOCKED: _REASONS[Why.BLOCKED],
    Why.UNREAD: "A restart lost the last message before the model had read it.",
}
_STATUSES = {
    "400": "rejected the call as invalid",
    "401": "did not accept the API key or sign-in",
    "402": "asks for payment",
    "403": "denied access",
    "404": "does not know the model or the address",
    "413": "found the conversation too long",
    "429": "says that a rate limit or quota is used up",
}
_KINDS_OF_ERROR = {
    "billing": "says that the credit is used up",
    "context_overflow": "found the conversation too long",
    "content_policy_blocked": "refused the content",
    "timeout": "could not be reached, or did not answer in time",
    "invalid_response": "sent an answer that cannot be read",
}


def provider_error(status: str | None, kind: str) -> str:
    """`kind` is Hermes's word for it. Some tell more than the status does."""
    status = status if status and status.isdecimal() else ""
    usual = "had a fault on its own side" if status.startswith("5") else "gave an error"
    what = _KINDS_OF_ERROR.get(kind) or _STATUSES.get(status, usual)
    return f"The model's provider {what}{f' (HTTP {status})' if status else ''}."


def reason(standing: Standing) -> str:
    """The result is a sentence, or empty if the outcome says it all."""
    if standing.outcome in (RequestOutcome.RUNNING, RequestOutcome.DONE):
        return ""
    if standing.outcome == RequestOutcome.WAITING:
        return _WAITS.get(standing.why, "Work remains, and it needs a go-ahead.")
    return _REASONS.get(standing.why, f"The rule {standing.why} ended it." if standing.why else "")
