"""The caps that hold whatever the model does: on a request, and on a day."""

from collections.abc import Sequence

from ...settings import Limits
from ..calls import Call
from ..day import first_reached
from ..spend import Spend, has_tool_call, is_overdue, spawn_obstacle, used_up
from .base import Rule, Stop


def limit_reached(spend: Spend, limits: Limits, *, delegated: bool = False) -> Stop | None:
    """The day comes first: a request's report says that a new message gets a new budget."""
    return _of_day(spend) or _of_request(spend, limits, delegated)


def _of_day(spend: Spend) -> Stop | None:
    reached = first_reached(spend.day)
    return Stop(DailyBudget.name, reached.why) if reached else None


def _of_request(spend: Spend, limits: Limits, delegated: bool) -> Stop | None:
    limit, share = used_up(spend, limits, delegated=delegated), "what it can spare of " * delegated
    return Stop(RequestBudget.name, f"this request has used {share}its {limit}") if limit else None


class DailyBudget(Rule):
    name = "daily_budget"
    rank = 5
    gives_notice = False
    _overruled = False

    def stop(self) -> Stop | None:
        return None if self._overruled else _of_day(self.turn.spend)

    def start_afresh(self) -> None:
        self._overruled = True


class RequestBudget(Rule):
    name = "request_budget"
    rank = 10
    gives_notice = False
    _overruled = False

    def stop(self) -> Stop | None:
        if self._overruled:
            return None
        turn = self.turn
        if stop := _of_request(turn.spend, turn.settings.request, turn.surface.is_delegated):
            return stop
        if turn.grant_left is not None and turn.grant_left <= 0:
            return Stop(self.name, "I have used the model calls that I was granted")
        return None

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        spend, limits = self.turn.spend, self.turn.settings.request
        if self._overruled:
            return None
        if not has_tool_call(spend, limits, delegated=self.turn.surface.is_delegated):
            return "the request had no tool calls left"
        if is_overdue(spend, limits):
            return "the request had no time left"
        if call.workers and (obstacle := spawn_obstacle(call.workers, spend, limits, self.turn.promised)):
            return f"{obstacle}. The way forward was to start fewer, or to do the work directly"
        return None

    def after_refusals(self) -> Stop:
        return self.stop() or Stop(self.name, "this request may start no more subagents")

    def start_afresh(self) -> None:
        self._overruled = True
