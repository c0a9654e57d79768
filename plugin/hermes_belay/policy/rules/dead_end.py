"""Ends a search for something that is not there."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from .. import queries
from ..calls import Call, Kind
from ..emptiness import Outcome
from ..novelty import Observation
from ..situation import Situation
from .base import Rule, Stop

_ENUMERATION_BACKSTOP = 12
_REMEMBERED = 64


@dataclass(frozen=True)
class Attempt:
    tool: str
    query: str
    failed: bool


@dataclass
class _Memory:
    empty_steps: int = 0
    reworded_steps: int = 0
    """Those of them that were not enumeration."""
    similar: bool = False
    waited: bool = False
    means: list[str] = field(default_factory=list)
    identities: list[str] = field(default_factory=list)
    skeletons: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)


class DeadEnd(Rule):
    name = "dead_end"
    rank = 30
    memory: _Memory

    def __init__(self, turn: Situation) -> None:
        super().__init__(turn)
        self.memory = _Memory()
        self.attempts: deque[Attempt] = deque(maxlen=_REMEMBERED)

    def observe(self, step: Sequence[Observation]) -> None:
        searches = [seen for seen in step if seen.call.kind == Kind.SEARCH]
        self.memory.waited |= any(seen.call.waits for seen in step)
        if any(seen.is_progress and not seen.call.waits for seen in step):
            self.memory = _Memory(closed=self.memory.closed, waited=self.memory.waited)
            self.attempts.clear()
        elif searches and not any(seen.result.outcome == Outcome.FOUND for seen in searches):
            self._count([seen.call for seen in searches if seen.result.outcome == Outcome.EMPTY])
            self.attempts.extend(
                Attempt(seen.call.means, queries.text_of(seen.call), seen.result.outcome == Outcome.ERROR)
                for seen in searches
            )

    def advice(self) -> str | None:
        memory, threshold = self.memory, self.turn.settings.dead_end.advise_after
        sooner = 1 if memory.similar and threshold > 2 else 0
        if not (self._is_refusing() or 0 < threshold <= memory.reworded_steps + sooner):
            return None
        return (
            f"The searches of {memory.empty_steps} steps have all come back empty. If what you are looking "
            f"for may not be there, {self._way_forward()}. That is a good result, and other work goes on."
        )

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        if call.kind == Kind.SEARCH and self._is_refusing() and call.means in self.memory.means:
            return (
                f"{self.memory.empty_steps} steps of searching had come back empty. The way forward was "
                f"another source, or to {self._way_forward()}"
            )
        if call.kind == Kind.SEARCH and queries.identity(call) in self.memory.closed:
            return "this search had come back empty and was reported as not found. Other work was still open"
        return None

    def after_refusals(self) -> Stop:
        return Stop(self.name, "my searches kept coming back empty")

    def close(self) -> list[Attempt]:
        """Closes the queries that came up empty, and leaves the tools free for other work."""
        attempts = list(dict.fromkeys(self.attempts))
        self.memory = _Memory(closed=[*self.memory.closed, *self.memory.identities][-_REMEMBERED:])
        self.attempts.clear()
        return attempts

    def _count(self, calls: Sequence[Call]) -> None:
        memory = self.memory
        identities = [queries.identity(call) for call in calls]
        skeletons = [queries.skeleton(call) for call in calls]
        repeated = [identity in memory.identities for identity in identities]
        is_polling, memory.waited = memory.waited and all(repeated), False
        if not calls or is_polling:
            return
        memory.empty_steps += 1
        if any(repeated) or not set(skeletons) <= set(memory.skeletons):
            memory.reworded_steps += 1
            texts = [queries.text_of(call) for call in calls]
            memory.similar |= any(
                queries.are_similar(old.query, new) for old in self.attempts for new in texts
            )
        memory.means = _extended(memory.means, [call.means for call in calls])
        memory.identities = _extended(memory.identities, identities)
        memory.skeletons = _extended(memory.skeletons, skeletons)

    def _is_refusing(self) -> bool:
        threshold = self.turn.settings.dead_end.refuse_after
        backstop = max(threshold, _ENUMERATION_BACKSTOP)
        return threshold > 0 and (
            self.memory.reworded_steps >= threshold or self.memory.empty_steps >= backstop
        )

    def _way_forward(self) -> str:
        return "call report_not_found with the attempts" if self.turn.has_tools else "say what was tried"


def _extended(old: list[str], new: list[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))[-_REMEMBERED:]
