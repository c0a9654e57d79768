"""Ends a search for something that is not there."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..calls import Call, Kind, digest
from ..emptiness import Outcome
from ..novelty import Observation, Variation
from ..situation import Situation
from .base import Rule, Stop

_SERIES = 12
_REMEMBERED = 64
_COMPARED = 3
_STEM_LETTERS = 5


@dataclass(frozen=True)
class Attempt:
    tool: str
    query: str
    failed: bool


@dataclass
class _Memory:
    empty_steps: int = 0
    reworded_steps: int = 0
    series_steps: int = 0
    expected: int = 0
    similar: bool = False
    waited: bool = False
    means: list[str] = field(default_factory=list)
    identities: list[str] = field(default_factory=list)
    marks: list[list[str]] = field(default_factory=list)
    """Of the last searches that were known only by their results."""
    closed: list[str] = field(default_factory=list)


class DeadEnd(Rule):
    name = "dead_end"
    rank = 30
    guesses = True
    memory: _Memory

    def __init__(self, turn: Situation) -> None:
        super().__init__(turn)
        self.memory = _Memory()
        self.attempts: deque[Attempt] = deque(maxlen=_REMEMBERED)

    def observe(self, step: Sequence[Observation]) -> None:
        searches = [seen for seen in step if seen.is_search]
        self.memory.waited |= any(seen.result.has_waited for seen in step)
        if any(seen.is_progress and not seen.call.waits for seen in step):
            self.memory = _Memory(closed=self.memory.closed, waited=self.memory.waited)
            self.attempts.clear()
        elif searches and not any(seen.result.outcome == Outcome.FOUND for seen in searches):
            self._count([seen for seen in searches if seen.result.outcome == Outcome.EMPTY])
            self.attempts.extend(
                Attempt(seen.call.means, seen.call.query, seen.result.outcome == Outcome.ERROR)
                for seen in searches
            )

    def advice(self) -> str | None:
        memory, threshold = self.memory, self.turn.settings.dead_end.advise_after
        sooner = 1 if memory.similar and threshold > 2 else 0
        is_last_chance = self._is_refusing(ahead=1)
        if not (is_last_chance or 0 < threshold <= memory.reworded_steps + sooner):
            return None
        # A model that was about to answer must not be sent on to more searches, or to a call for nothing.
        other_work = " If other work remains, call report_not_found and go on with that."
        more = self._if_deliberate("is") if is_last_chance else " If you were asked to try more wordings, do."
        return (
            f"The searches of {memory.empty_steps} steps have all come back empty. If it may not be there, "
            "an answer that says so and names what you tried is a good result."
            f"{other_work * self.turn.has_tools}{more}"
        )

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        memory = self.memory
        if self._is_refusing() and call.means in memory.means and self._is_another(call):
            return (
                f"{memory.empty_steps} steps of searching had come back empty. The way forward was "
                f"another source, or to {self._way_forward()}.{self._if_deliberate('was')}"
            ).rstrip(".")
        if self.has_closed(call):
            return "this search had come back empty and was reported as not found. Other work was still open"
        return None

    def after_refusals(self) -> Stop:
        return Stop(self.name, "my searches kept coming back empty")

    def has_closed(self, call: Call) -> bool:
        return call.kind == Kind.SEARCH and _identity(call) in self.memory.closed

    def close(self) -> list[Attempt]:
        """Closes the queries that came up empty, and leaves the tools free for other work."""
        attempts = list(dict.fromkeys(self.attempts))
        self.memory = _Memory(closed=[*self.memory.closed, *self.memory.identities][-_REMEMBERED:])
        self.attempts.clear()
        return attempts

    def _count(self, searches: Sequence[Observation]) -> None:
        memory = self.memory
        variations = {seen.variation for seen in searches}
        is_polling, memory.waited = memory.waited and variations == {Variation.NONE}, False
        if not searches or is_polling:
            return
        memory.empty_steps += 1
        # An empty inbox and an empty calendar are two answers, not two tries.
        tries = [
            seen for seen in searches if seen.call.kind == Kind.SEARCH or seen.variation != Variation.FIRST
        ]
        if Variation.LISTED in variations and variations <= {Variation.LISTED, Variation.FIRST}:
            memory.reworded_steps = max(0, memory.reworded_steps - 1)  # that was its first target, not a try
        elif Variation.SERIES in variations and not variations & {Variation.NONE, Variation.REWORDED}:
            memory.series_steps += 1
            memory.expected = max(memory.expected, *(seen.expected for seen in searches))
        elif any(seen.expected <= memory.empty_steps for seen in tries):
            memory.reworded_steps += 1
            memory.similar |= any(
                _are_similar(old.query, seen.call.query) for old in self.attempts for seen in tries
            )
        calls = [seen.call for seen in searches]
        memory.means = _extended(memory.means, [call.means for call in calls])
        named = [call for call in calls if call.kind == Kind.SEARCH]
        memory.identities = _extended(memory.identities, [*map(_identity, named)])
        memory.marks = [*memory.marks, *(call.marks for call in calls if call not in named)][-_COMPARED:]

    def _is_another(self, call: Call) -> bool:
        return call.kind == Kind.SEARCH or not (
            call.writes or (call.code and not call.is_like(self.memory.marks))
        )

    def _is_refusing(self, ahead: int = 0) -> bool:
        memory, threshold = self.memory, self.turn.settings.dead_end.refuse_after
        if not (threshold and memory.empty_steps):
            return False
        counted = memory.reworded_steps + memory.series_steps
        return memory.reworded_steps + ahead >= threshold or counted + ahead >= max(
            threshold, _SERIES, memory.expected
        )

    def _way_forward(self) -> str:
        return "call report_not_found with the attempts" if self.turn.has_tools else "say what was tried"


def _extended(old: list[str], new: list[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))[-_REMEMBERED:]


def _identity(call: Call) -> str:
    return digest([call.means, sorted(call.terms)])


def _are_similar(first: str, second: str) -> bool:
    ours, theirs = (
        {word[:_STEM_LETTERS] for word in re.findall(r"\w{2,}", each.lower())} for each in (first, second)
    )
    return bool(ours & theirs) and len(ours & theirs) * 2 >= min(len(ours), len(theirs))
