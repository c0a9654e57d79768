"""What a rule can say. The ladder decides when it is heard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ..calls import Call
from ..novelty import Observation
from ..situation import Situation


@dataclass(frozen=True)
class Stop:
    rule: str
    why: str
    """For the user; it completes "I stopped because"."""
    yields: bool = False
    """The turn is over, but the request need not be."""


class Rule:
    name: ClassVar[str]
    """Also the exit reason of a turn that it ends."""
    rank: ClassVar[int] = 100
    """Lower ranks are heard first."""
    gives_notice: ClassVar[bool] = True
    """It refuses nothing before one of its notes has reached the model."""
    guesses: ClassVar[bool] = False
    """It may take honest work for a loop. So its note comes a step early, and can be answered."""
    memory: Any = None
    """A dataclass of counters and hashes, if the rule has any that carry over to the next phase."""

    def __init__(self, turn: Situation) -> None:
        self.turn = turn

    def observe(self, step: Sequence[Observation]) -> None:
        """Sees the calls that ran in a step."""

    def stop(self) -> Stop | None:
        """Ends the turn before the next step."""
        return None

    def advice(self) -> str | None:
        """A note for the next step. It must never urge the model to stop or hurry."""
        return None

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        """Why the call was not run, and the way forward. It is stored, so it speaks of the past."""
        return None

    def can_be_answered(self) -> bool:
        """Whether a checkpoint that lists what remains would overrule it now."""
        return self.guesses

    def after_refusals(self) -> Stop:
        return Stop(self.name, "I kept making calls that were refused")

    def answered(self) -> None:
        """A checkpoint was written."""

    def _if_deliberate(self, tense: str) -> str:
        if not (self.turn.has_tools and self.turn.reopenings_left and self.can_be_answered()):
            return ""
        listing = "with each call still to make in remaining"
        if tense == "is":
            return f' If you mean to repeat it, first call checkpoint ("finish"), {listing}.'
        return f' To repeat it on purpose, a checkpoint ("finish") had to come first, {listing}.'

    def start_afresh(self) -> None:
        """The rule ended the turn, but the mode let it go on."""
        if self.memory is not None:
            self.memory = type(self.memory)()
