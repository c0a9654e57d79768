"""The cap that holds whatever the model does."""

from collections.abc import Sequence

from ..calls import Call
from ..spend import has_tool_call, is_overdue, spawn_obstacle, used_up
from .base import Rule, Stop


class RequestBudget(Rule):
    name = "request_budget"
    rank = 10
    gives_notice = False
    _overruled = False

    def stop(self) -> Stop | None:
        if self._overruled:
            return None
        turn, delegated = self.turn, self.turn.surface.is_delegated
        if limit := used_up(turn.spend, turn.settings.request, delegated=delegated):
            return Stop(self.name, f"this request has used {'what it can spare of ' * delegated}its {limit}")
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
