"""A checkpoint: where a piece of work stands."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from .calls import digest

CHANGED, CALLS, LAST_CALL = _DETAILS = "Changed ", "Calls in this turn: ", "Among the last calls: "
"""The evidence that the plugin collects by itself begins with one of these."""
_MOST_KEPT = 60


class Choice(StrEnum):
    FINISH = "finish"
    DELEGATE = "delegate"
    YIELD = "yield"


@dataclass(frozen=True)
class Checkpoint:
    decision: Choice
    done: tuple[str, ...] = ()
    remaining: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    next_step: str = ""
    question: str = ""
    by_plugin: bool = False

    @property
    def has_work_left(self) -> bool:
        """The plugin writes one only in the middle of work, even when it cannot name what remains."""
        return bool(self.remaining or self.question or self.by_plugin)

    @property
    def results(self) -> tuple[str, ...]:
        """The evidence that the model gave."""
        return tuple(item for item in self.evidence if not (self.by_plugin and item.startswith(_DETAILS)))

    @property
    def digest(self) -> str:
        return digest([self.done, self.remaining, self.next_step])

    @property
    def standing(self) -> str:
        """It is the same for two checkpoints that differ only in order and case."""
        return digest([sorted({item.casefold() for item in each}) for each in (self.done, self.remaining)])

    def after(self, earlier: "Checkpoint") -> "Checkpoint":
        """The model names only what is new, so the earlier results are kept."""
        done = dict.fromkeys([*(item for item in earlier.done if item not in self.remaining), *self.done])
        evidence = dict.fromkeys([*earlier.results, *self.evidence])
        return replace(self, done=tuple(done)[-_MOST_KEPT:], evidence=tuple(evidence)[-_MOST_KEPT:])

    def with_each_text(self, change: Callable[[str], str]) -> "Checkpoint":
        return replace(
            self,
            done=tuple(map(change, self.done)),
            remaining=tuple(map(change, self.remaining)),
            evidence=tuple(map(change, self.evidence)),
            next_step=change(self.next_step),
            question=change(self.question),
        )
