"""Why a turn ended, and the one outcome of a request that people are shown."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

ATTENTION_SECONDS = 7 * 86_400
"""For so long, a request that ended badly needs attention."""


class RequestStatus(StrEnum):
    RUNNING = "running"
    CONTINUING = "continuing"
    WAITING = "waiting"
    """For a person."""
    DONE = "done"
    INTERRUPTED = "interrupted"
    ENDED = "ended"
    """By a rule or a person, for good; `end_reason` says which."""


class ExitReason(StrEnum):
    ANSWERED = "answered"
    YIELDED = "yielded"
    QUESTION = "question"
    # The plugin ended the turn:
    REQUEST_BUDGET = "request_budget"
    DAILY_BUDGET = "daily_budget"
    RESERVE = "reserve"
    DEAD_END = "dead_end"
    NO_PROGRESS = "no_progress"
    CHECKPOINT = "checkpoint"
    NOT_FOUND = "not_found"
    BOT_REPLIES = "bot_replies"
    CANCELLED = "cancelled"
    UNKNOWN_OUTCOME = "unknown_outcome"
    SUPPRESSED = "suppressed"
    """A wake-up of a request that is over, or a phase that was delivered twice."""
    # Hermes did:
    EXHAUSTED = "exhausted"
    INTERRUPTED = "interrupted"
    GUARDRAIL = "guardrail"
    PROVIDER_ERROR = "provider_error"
    FAILED = "failed"
    KILLED = "killed"


class Why(StrEnum):
    """A request stands as it does for one of these reasons, or else for its last turn's `ExitReason`."""

    STOPPED = "stopped"
    """A person used a command or a button, or said so."""
    DENIED = "denied"
    REPLACED = "replaced"
    """A later message came, and the work was not taken up again. Only stores of format 2 have it."""
    UNFINISHED = "unfinished"
    """The model has answered, and nothing says that the work is done."""
    UNDELIVERED = "undelivered"
    UNREAD = "unread"
    """A restart lost a message before the model saw it."""
    SHUTDOWN = "shutdown"
    ABANDONED = "abandoned"
    """More work was due, and nothing started it."""
    APPROVAL = "approval"
    BLOCKED = "blocked"
    """A Kanban worker left its card unfinished."""


class RequestOutcome(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    NOT_FOUND = "not_found"
    STOPPED = "stopped"
    ENDED = "ended"
    FAILED = "failed"
    INTERRUPTED = "interrupted"

    @property
    def is_open(self) -> bool:
        return self in (RequestOutcome.RUNNING, RequestOutcome.WAITING)


class Standing(NamedTuple):
    outcome: RequestOutcome
    why: str


@dataclass(frozen=True, kw_only=True)
class ExitFacts:
    own_reason: str | None = None
    """The plugin gave the answer, for this reason."""
    own_ending_pauses: bool = False
    """That answer was a milestone or a question, which a person's interrupt overtakes."""
    interrupted: bool = False
    is_shutdown: bool = False
    hermes_reason: str = ""
    """Stock Hermes gives none before 0.19.1."""
    provider_failed: bool = False
    answered: bool = False
    """The last step asked for no tool."""
    has_text: bool = False
    is_at_limit: bool = False


def exit_reason(facts: ExitFacts) -> str:
    said = facts.hermes_reason
    is_overtaken = facts.own_ending_pauses and facts.interrupted and not facts.is_shutdown
    if facts.own_reason and not is_overtaken:
        return facts.own_reason
    if facts.interrupted:
        return ExitReason.INTERRUPTED
    if facts.provider_failed:
        return ExitReason.PROVIDER_ERROR
    if "guardrail" in said:
        return ExitReason.GUARDRAIL
    has_answer = facts.answered and facts.has_text
    if said.startswith(("max_iterations", "budget")) or (facts.is_at_limit and not has_answer):
        return ExitReason.EXHAUSTED
    if said.startswith(("exception", "failed", "partial")):
        return ExitReason.FAILED
    if facts.answered:
        return ExitReason.ANSWERED if facts.has_text else ExitReason.FAILED
    return ExitReason.FAILED if said else ExitReason.GUARDRAIL


_OUTCOMES: dict[str, RequestOutcome] = {
    **dict.fromkeys((ExitReason.NOT_FOUND, ExitReason.DEAD_END), RequestOutcome.NOT_FOUND),
    **dict.fromkeys((ExitReason.CANCELLED, Why.STOPPED, Why.DENIED, Why.REPLACED), RequestOutcome.STOPPED),
    **dict.fromkeys((ExitReason.PROVIDER_ERROR, ExitReason.FAILED, Why.UNDELIVERED), RequestOutcome.FAILED),
    **dict.fromkeys(
        (ExitReason.INTERRUPTED, ExitReason.KILLED, Why.SHUTDOWN, Why.ABANDONED), RequestOutcome.INTERRUPTED
    ),
}
_COMPLETE = ("", ExitReason.ANSWERED, ExitReason.YIELDED)


def is_trouble(status: str, outcome: RequestOutcome) -> bool:
    """The operator should know of it. A search that had to be ended counts, as it has raised an alert."""
    troubles = (RequestOutcome.FAILED, RequestOutcome.INTERRUPTED, RequestOutcome.ENDED)
    return outcome in troubles or (status == RequestStatus.ENDED and outcome == RequestOutcome.NOT_FOUND)


def standing_of(
    status: str, why: str, *, is_alive: bool, awaits_person: bool = False, is_cancelled: bool = False
) -> Standing:
    """Slack, `requests`, the dashboard and the metrics all get a request's outcome here.

    `is_alive` says that a turn of the request is under way, or that a living process will start one.
    """
    if status == RequestStatus.ENDED:
        return Standing(_OUTCOMES.get(why, RequestOutcome.ENDED), why)
    if is_cancelled and (is_alive or status != RequestStatus.DONE):
        return Standing(RequestOutcome.STOPPED, Why.STOPPED if why == Why.STOPPED else ExitReason.CANCELLED)
    if status == RequestStatus.INTERRUPTED and why == Why.STOPPED:  # its turn may take a moment to notice
        return Standing(RequestOutcome.STOPPED, why)
    if is_alive and awaits_person:
        return Standing(RequestOutcome.WAITING, Why.APPROVAL)
    if is_alive:
        return Standing(RequestOutcome.RUNNING, "")
    if status == RequestStatus.WAITING:
        return Standing(RequestOutcome.WAITING, why)
    if status == RequestStatus.DONE:
        is_complete = why in _COMPLETE
        return Standing(RequestOutcome.DONE if is_complete else _OUTCOMES.get(why, RequestOutcome.ENDED), why)
    if status == RequestStatus.INTERRUPTED:
        why = why if why in _OUTCOMES else ExitReason.INTERRUPTED
        return Standing(_OUTCOMES[why], why)
    why = Why.SHUTDOWN if status == RequestStatus.CONTINUING else ExitReason.KILLED
    return Standing(RequestOutcome.INTERRUPTED, why)
