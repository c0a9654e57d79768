"""The count of model calls, and what is left of the budget's enforcement when the rest has a fault."""

from ..policy.spend import Spend, used_up
from ..settings import Mode
from ..store.schema import ExitReason, RequestStatus
from ..wording import to_people
from .hermes import Facts
from .runtime import Runtime
from .turn import Ending, Step, Turn


def count_step(turn: Turn, facts: Facts) -> None:
    if facts["api_request_id"] == turn.step.id:  # a retry
        return
    turn.step = Step(facts["api_request_id"], facts["api_call_count"])
    turn.ledger.add(model_calls=1)
    turn.record.step_began()
    if turn.grant and turn.grant.left is not None:
        turn.grant.left -= 1


def report_if_spent(runtime: Runtime, turn: Turn | None, facts: Facts) -> str | None:
    """Counts the step if it may go ahead. Without a turn, Hermes's own count of its steps has to do."""
    if turn is None:
        settings = runtime.configured().on(facts["platform"])
        limit = used_up(Spend(model_calls=facts["api_call_count"] - 1), settings.request)
        return to_people.bare_report(limit) if limit and settings.mode == Mode.ENFORCE else None
    with turn.ledger.lock:
        ledger, delegated = turn.ledger, turn.surface.is_delegated
        limit = used_up(ledger.spend, turn.settings.request, delegated=delegated) if turn.enforces else None
        if not limit:
            count_step(turn, facts)
        elif not turn.ending:
            text = (
                to_people.SILENCE if ledger.row.reported and not delegated else to_people.bare_report(limit)
            )
            turn.ending = Ending(text, ExitReason.REQUEST_BUDGET)
            if not delegated:
                ledger.set(status=RequestStatus.ENDED, end_reason=ExitReason.REQUEST_BUDGET, reported=True)
        return None
