"""Asks long work to write down where it stands."""

from collections.abc import Sequence

from ..calls import CHECKPOINT, Call
from ..novelty import Observation
from ..situation import Surface
from .base import Rule, Stop
from .reserve import RESERVED_STEPS, steps_left

_RECENT_STEPS = 10
_YIELD = '"yield" to post a milestone and go on in a new turn with a fresh allowance, '


class CheckpointDue(Rule):
    name = "checkpoint"
    rank = 50
    _due = False
    _passed_ratio = False

    def observe(self, step: Sequence[Observation]) -> None:
        streak = self.turn.settings.checkpoint.streak
        self._due |= self._ratio_calls_for_one() or 0 < streak <= self.turn.streak

    def advice(self) -> str | None:
        if not self._is_asking():
            return None
        return (
            f"{self.turn.streak} steps in a row have ended in tool calls. Call checkpoint now, with what is "
            'done, what remains and a decision: "finish" to carry on and complete the work in this turn, '
            f'{_YIELD if self.turn.surface.has_next_turn else ""}or "delegate" to hand next_step to a worker.'
        )

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        if not self._is_asking() or CHECKPOINT in batch:
            return None
        return "a checkpoint was due and had not been written. Once one is, this call can be made again"

    def after_refusals(self) -> Stop:
        return Stop(self.name, f"I went {self.turn.streak} steps without saving where I stood", yields=True)

    def answered(self) -> None:
        self._due = False

    def start_afresh(self) -> None:
        self._due = False
        self.turn.streak = 0

    def _is_asking(self) -> bool:
        left = steps_left(self.turn)
        reserve_is_asking = left is not None and left <= RESERVED_STEPS
        askable = self.turn.has_tools and self.turn.surface != Surface.SUBAGENT
        return self._due and askable and not reserve_is_asking

    def _ratio_calls_for_one(self) -> bool:
        turn, ratio = self.turn, self.turn.settings.checkpoint.budget_ratio
        if self._passed_ratio or not ratio or not turn.allowance or turn.steps_left is None:
            return False
        self._passed_ratio = turn.used / turn.allowance >= ratio
        is_recent = turn.steps_since_checkpoint is not None and turn.steps_since_checkpoint < _RECENT_STEPS
        return self._passed_ratio and not is_recent
