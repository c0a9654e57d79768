"""Ends a turn in good order before Hermes's allowance does."""

from ..situation import Situation, Surface
from .base import Rule, Stop

RESERVED_STEPS = 3


class Reserve(Rule):
    name = "reserve"
    rank = 20
    _overruled = False

    def stop(self) -> Stop | None:
        left = steps_left(self.turn)
        if left is None or left > 1 or self._overruled:
            return None
        return Stop(self.name, f"this turn has used its {self.turn.allowance} steps", yields=True)

    def advice(self) -> str | None:
        left = steps_left(self.turn)
        if left is None or left > RESERVED_STEPS:
            return None
        if not self.turn.has_tools:
            return f"This turn has {left} steps left. An answer can say what is done and what remains."
        follows = (
            "the work goes on from it" if self.turn.surface.has_next_turn else "that state is handed back"
        )
        return (
            f"This turn has {left} steps left. If the work is complete, give the final answer. Otherwise "
            f'call checkpoint with decision "yield", what is done and what remains; {follows}.'
        )

    def start_afresh(self) -> None:
        self._overruled = True


def steps_left(turn: Situation) -> int | None:
    """Two surfaces need one more step than others to leave.

    A Kanban worker blocks its card first. On Hermes 0.17.0, a cron job that answers on its last step counts
    as failed, and its answer is cut short.
    """
    left = turn.steps_left
    return left - 1 if left is not None and turn.surface in (Surface.KANBAN, Surface.CRON) else left
