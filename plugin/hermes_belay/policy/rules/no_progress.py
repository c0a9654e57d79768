"""Ends a loop: one call over and over, a cycle of calls, or one answer whatever is asked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..calls import OUR_TOOLS, Call, Kind
from ..emptiness import Outcome
from ..novelty import Observation
from ..situation import Situation
from .base import Rule, Stop

_ROUNDS = 3
_LONGEST_CYCLE = 12
_SAME_ANSWERS = 8
_NOTICE = 2
"""How many calls ahead of a refusal the notes begin."""
_REMEMBERED = 64
_ALL_IS_WELL = {"ok", "200", "true", "up", "healthy", "success", '{"status": "ok"}', '{"status":"ok"}'}


@dataclass
class _Memory:
    trail: list[list[str]] = field(default_factory=list)
    """Signature and pair of each call since the last wait, oldest first."""
    stale: int = 0
    """How many of them follow the last that brought news, that one included."""
    answers: list[list[str]] = field(default_factory=list)
    """Means and answer of each different search or fetch since the last progress."""


class NoProgress(Rule):
    name = "no_progress"
    rank = 40
    memory: _Memory

    def __init__(self, turn: Situation) -> None:
        super().__init__(turn)
        self.memory = _Memory()
        self._own_repeats = 0

    def observe(self, step: Sequence[Observation]) -> None:
        # Our tools are never refused, so a model that only repeats those has to be stopped outright.
        only_own = bool(step) and all(seen.call.tool in OUR_TOOLS and not seen.is_new for seen in step)
        self._own_repeats = self._own_repeats + 1 if only_own else 0
        for seen in step:
            if seen.call.waits or seen.call.kind == Kind.PAGING:
                self.memory.trail, self.memory.stale = [], 0
            elif seen.call.tool not in OUR_TOOLS:
                self._follow(seen)

    def stop(self) -> Stop | None:
        return self.after_refusals() if 0 < self._threshold < self._own_repeats else None

    def advice(self) -> str | None:
        if not self._threshold:
            return None
        if (times := max(self._repeats().values(), default=0)) >= max(2, self._threshold - _NOTICE):
            loop = f"The same call has had the same result {times} times, with nothing new between."
        elif cycle := self._cycle():
            loop = f"A cycle of {len(cycle)} calls has gone round {_ROUNDS} times, to the same results."
        elif (times := max(self._same_answers().values(), default=0)) >= self._answers_threshold - _NOTICE:
            loop = f"{times} different searches or fetches have had one and the same answer."
        else:
            return None
        return f"{loop} {self._ways_forward('are')}."

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        if not self._threshold or (call.waits or any("sleep" in name or "wait" in name for name in batch)):
            return None
        if self._repeats()[call.signature] >= self._threshold or call.signature in self._cycle():
            return f"it had been repeated with no change in its result. {self._ways_forward('were')}"
        if _asks_outside(call) and self._same_answers()[call.means] >= self._answers_threshold:
            return f"different calls of it had all had the same answer. {self._ways_forward('were')}"
        return None

    def after_refusals(self) -> Stop:
        return Stop(self.name, "I was repeating calls whose results did not change")

    def start_afresh(self) -> None:
        super().start_afresh()
        self._own_repeats = 0

    @property
    def _threshold(self) -> int:
        return self.turn.settings.no_progress.refuse_after

    @property
    def _answers_threshold(self) -> int:
        return max(_SAME_ANSWERS, self._threshold)

    def _follow(self, seen: Observation) -> None:
        memory = self.memory
        if seen.is_new and seen.call.kind == Kind.BOOKKEEPING:
            return
        kept = max(_REMEMBERED, self._threshold * _LONGEST_CYCLE)
        memory.trail = [*memory.trail, [seen.call.signature, seen.pair]][-kept:]
        memory.stale = 1 if seen.is_news else min(memory.stale + 1, kept)
        if seen.is_progress:
            memory.answers = []
        is_plain = seen.result.outcome == Outcome.EMPTY or seen.result.text.lower() in _ALL_IS_WELL
        if seen.is_new and _asks_outside(seen.call) and not is_plain:
            memory.answers = [*memory.answers, [seen.call.means, seen.result.answer]][-kept:]

    def _repeats(self) -> Counter[str]:
        stale = self.memory.trail[-self.memory.stale :] if self.memory.stale else []
        return _most_for_each_first(stale)

    def _same_answers(self) -> Counter[str]:
        times = Counter(answer for _, answer in self.memory.answers)
        return Counter({means: times[answer] for means, answer in self.memory.answers})

    def _cycle(self) -> set[str]:
        """The calls of the cycle that the trail ends with, whether or not they keep their order."""
        trail = self.memory.trail
        rounds = max(_ROUNDS, self._threshold - _NOTICE)
        for length in range(2, min(_LONGEST_CYCLE, len(trail) // rounds) + 1):
            calls = {signature for signature, _ in trail[-length:]}
            if len(calls) > 1 and trail[-length * rounds :] == trail[-length:] * rounds:
                return calls
        circling = {signature for signature, times in self._repeats().items() if times >= rounds}
        return circling if len(circling) > 1 else set()

    def _ways_forward(self, tense: str) -> str:
        giving_up = "report_not_found" if self.turn.has_tools else "saying what was tried"
        return f"The ways forward {tense} a change of approach, a sleep between polls, or {giving_up}"


def _asks_outside(call: Call) -> bool:
    return call.kind in (Kind.SEARCH, Kind.FETCH)


def _most_for_each_first(entries: Sequence[Sequence[str]]) -> Counter[str]:
    most: Counter[str] = Counter()
    for (signature, _), times in Counter(map(tuple, entries)).items():
        most[signature] = max(most[signature], times)
    return most
