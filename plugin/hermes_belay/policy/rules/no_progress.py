"""Ends a loop: a call or a cycle over and over, or different calls that bring nothing. It paces polls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..calls import OUR_TOOLS, Call, Kind, digest, words_of
from ..drafts import draft_of
from ..emptiness import Outcome
from ..novelty import Observation, Variation
from ..situation import Situation
from .base import Rule, Stop

_NOTICE = 2
"""How many calls ahead of a refusal the notes begin."""
_ROUNDS = 3
_LONGEST_CYCLE = 12
_BLIND_REPEATS = 20
_FRUITLESS_LOOKUPS = 8
_FRUITLESS_CALLS = 12
_FAILURES = 15
_MEANS_OF_A_SERIES = 2
_DRAFTS = 12
_GROWTH_CHARACTERS = 40
_QUESTIONS = 2
_FREE_POLLS = 2
_LONGEST_PAUSE = 60
_REMEMBERED = 64
_COMPARED = 3
_ALL_IS_WELL = {"ok", "200", "true", "up", "healthy", "success", '{"status": "ok"}', '{"status":"ok"}'}


@dataclass
class _Memory:
    """Tallies are `[times, limit]`."""

    cycle: list[list[str]] = field(default_factory=list)
    """Signature and pair of each call since the last wait, oldest first."""
    repeats: dict[str, list[int]] = field(default_factory=dict)
    """By signature and pair, since the last news."""
    duplicates: dict[str, list[int]] = field(default_factory=dict)
    """By signature, since the last change."""
    fruitless: dict[str, list[int]] = field(default_factory=dict)
    """By means, the different calls that brought nothing since the last progress."""
    marks: dict[str, list[list[str]]] = field(default_factory=dict)
    """By means, of the last few of those."""
    failures: dict[str, list[int]] = field(default_factory=dict)
    """By means, the calls that failed since the last progress."""
    drafts: dict[str, list[int]] = field(default_factory=dict)
    """By a file's digest, how often it was overwritten with no other work between."""
    draft_sizes: dict[str, int] = field(default_factory=dict)
    """The largest size of each of those."""
    unanswered: list[str] = field(default_factory=list)
    """The tool of each question since the last answer."""
    polls: list[str] = field(default_factory=list)
    """The signature of each call in a row that found a job running."""


class _Loop(NamedTuple):
    calls_left: int
    """Before it is refused."""
    keys: set[str]
    """Signatures or means of the calls in it, or the digest of the file that they overwrite."""
    what: str
    needs_a_person: bool = False


class NoProgress(Rule):
    name = "no_progress"
    rank = 40
    guesses = True
    memory: _Memory

    def __init__(self, turn: Situation) -> None:
        super().__init__(turn)
        self.memory = _Memory()
        self._own_repeats = 0
        self._refused: _Loop | None = None
        self._drafted: set[str] = set()
        """The names of the files in `memory.drafts`, which are not stored."""

    def observe(self, step: Sequence[Observation]) -> None:
        # Our tools are never refused, so a model that only repeats those has to be stopped outright.
        only_own = bool(step) and all(seen.call.tool in OUR_TOOLS and not seen.is_new for seen in step)
        self._own_repeats = self._own_repeats + 1 if only_own else 0
        for seen in step:
            if seen.call.tool not in OUR_TOOLS:
                self._follow(seen)

    def stop(self) -> Stop | None:
        return self.after_refusals() if 0 < self._threshold < self._own_repeats else None

    def advice(self) -> str | None:
        if loop := self._nearest_loop():
            return f"So far {loop.what}. {self._ways_forward(loop, 'is')}"
        if self._threshold and len(self.memory.polls) > _FREE_POLLS:
            return (
                "The job is still running, so further polls are spaced out. For a background process, "
                'process(action="wait") returns as soon as it ends; other work can go on meanwhile.'
            )
        return None

    def objection(self, call: Call, batch: Sequence[str]) -> str | None:
        is_paced = any("sleep" in name or "wait" in name for name in batch if name != call.tool)
        for loop in self._loops():
            if loop.calls_left <= 0 and self._is_in(loop, call) and (loop.needs_a_person or not is_paced):
                self._refused = loop
                return f"{loop.what}. {self._ways_forward(loop, 'was')}".rstrip(".")
        return None

    def pause_before(self, call: Call) -> float:
        polls = self.memory.polls
        if not self._threshold or call.signature not in polls or len(polls) < _FREE_POLLS:
            return 0
        return float(min(2 << len(polls) - _FREE_POLLS, _LONGEST_PAUSE))

    def can_be_answered(self) -> bool:
        loop = self._nearest_loop()
        return bool(loop and not loop.needs_a_person)

    def after_refusals(self) -> Stop:
        if self._refused and self._refused.needs_a_person:
            return Stop(self.name, f"{self._refused.what}, and more needs a word from you")
        return Stop(self.name, "I was repeating calls whose results did not change")

    def start_afresh(self) -> None:
        super().start_afresh()
        self._own_repeats = 0

    @property
    def _threshold(self) -> int:
        return self.turn.settings.no_progress.refuse_after

    def _follow(self, seen: Observation) -> None:
        memory, call, result = self.memory, seen.call, seen.result
        if result.is_answered is False:
            memory.unanswered = [*memory.unanswered, call.tool][-_REMEMBERED:]
        elif seen.is_progress and call.tool in memory.unanswered:
            memory.unanswered = []
        is_poll = result.is_running and not (seen.is_duplicate or call.writes or call.waits)
        is_process = is_poll and call.is_about_a_process
        if is_poll:
            goes_on = is_process or call.signature in memory.polls or not seen.is_new
            memory.polls = [*(memory.polls if goes_on else ()), call.signature][-_REMEMBERED:]
        elif seen.is_progress or result.has_waited or call.signature in memory.polls:
            memory.polls = []
        if seen.is_progress:
            memory.fruitless, memory.failures, memory.marks = {}, {}, {}
            if call.may_mutate and not is_poll and call.signature not in memory.duplicates:
                memory.duplicates = {}
        self._count_draft(seen)
        if seen.is_duplicate:
            _tally(
                memory.duplicates, call.signature, max(self._threshold - _NOTICE, 2, seen.expected), first=2
            )
            return
        # Hermes's own word that a process runs is reliable, and the deadline bounds the wait.
        if result.has_waited or is_process:
            memory.cycle, memory.repeats, memory.failures = [], {}, {}
            return
        if result.outcome == Outcome.ERROR and not is_poll:
            self._count_failure(seen)
        if seen.is_news or (seen.is_new and seen.variation in (Variation.LISTED, Variation.SERIES)):
            memory.repeats = {}
        if seen.is_new and seen.variation == Variation.LISTED:  # ticking an item off goes with the work
            memory.fruitless = {key: each for key, each in memory.fruitless.items() if key == call.means}
        if seen.is_new and not seen.is_news:
            self._count_fruitless(seen)
        # A click or a key press is answered alike whatever it does, and a job takes its time.
        is_blind = is_poll or _is_acknowledged(seen)
        limit = max(self._threshold, seen.expected, _BLIND_REPEATS * is_blind)
        _tally(memory.repeats, f"{call.signature} {seen.pair}", limit)
        if limit == self._threshold and not (seen.is_new and call.kind == Kind.BOOKKEEPING):
            memory.cycle = [*memory.cycle, [call.signature, seen.pair]][-self._rounds * _LONGEST_CYCLE :]
        elif seen.is_new:
            memory.cycle = []

    def _count_fruitless(self, seen: Observation) -> None:
        memory, call, result = self.memory, seen.call, seen.result
        is_for_dead_end = seen.is_search and result.outcome == Outcome.EMPTY
        is_plain = call.only_reads and (
            result.outcome == Outcome.EMPTY or result.text.lower() in _ALL_IS_WELL
        )
        is_kept = call.kind == Kind.BOOKKEEPING and (call.writes or not (call.code or result.is_brief))
        if seen.variation == Variation.LISTED or is_for_dead_end or is_plain or is_kept:
            return
        least = _FRUITLESS_LOOKUPS if call.kind in (Kind.SEARCH, Kind.FETCH) else _FRUITLESS_CALLS
        _tally(memory.fruitless, call.means, max(least, self._threshold, seen.expected), first=2)
        if result.outcome != Outcome.ERROR:
            self._keep_marks(call)

    def _count_failure(self, seen: Observation) -> None:
        """One cause, such as a missing right, fails each tool in words of its own."""
        failures, is_series = self.memory.failures, seen.variation == Variation.SERIES
        is_asked_for = is_series and seen.expected and len(failures) <= _MEANS_OF_A_SERIES
        if seen.variation != Variation.LISTED and not is_asked_for:
            _tally(failures, seen.call.means, 0 if is_series else seen.expected)
        if seen.is_new:
            self._keep_marks(seen.call)

    def _keep_marks(self, call: Call) -> None:
        marks = self.memory.marks
        marks[call.means] = [*marks.get(call.means, ()), call.marks][-_COMPARED:]

    def _count_draft(self, seen: Observation) -> None:
        """Each overwriting is a change, but undoes the one before. Reading one's own draft is no work."""
        memory, call = self.memory, seen.call
        if seen.result.outcome != Outcome.ERROR and (draft := draft_of(call)):
            (path, size), key = draft, digest(draft.path)
            if key not in memory.draft_sizes:
                memory.drafts = {}
            largest = memory.draft_sizes.get(key, 0)
            if not largest or size < largest + _GROWTH_CHARACTERS:  # or else it is being built up
                _tally(memory.drafts, key, max(_DRAFTS, self._threshold, seen.expected))
            memory.draft_sizes = dict([*memory.draft_sizes.items()][-_REMEMBERED:]) | {
                key: max(size, largest)
            }
            self._drafted.add(path.rpartition("/")[2])
        elif memory.draft_sizes and call.kind != Kind.BOOKKEEPING:
            reads_it = call.only_reads and any(name in call.query for name in self._drafted)
            has_acted = call.may_mutate and seen.result.outcome != Outcome.ERROR
            if not reads_it and (seen.is_news or has_acted):
                memory.drafts, memory.draft_sizes, self._drafted = {}, {}, set()

    @property
    def _rounds(self) -> int:
        return max(_ROUNDS, self._threshold - _NOTICE)

    def _loops(self) -> Iterator[_Loop]:
        """The loops that are near enough to their limits for a note, the gravest first."""
        memory = self.memory
        if not self._threshold:
            return
        if asked := len(memory.unanswered):
            what = f"{asked} question{'s' * (asked > 1)} had no answer"
            yield _Loop(_QUESTIONS - asked, set(memory.unanswered), what, needs_a_person=True)
        for signature, (times, limit) in memory.duplicates.items():
            if times >= limit - 1:
                what = f"the same thing was sent or started {times} times"
                yield _Loop(limit - times, {signature}, what, needs_a_person=True)
        for key, (times, limit) in memory.repeats.items():
            if times >= max(min(2, limit), limit - _NOTICE):
                what = f"the same call had the same result {times} times, with nothing new between"
                yield _Loop(limit - times, {key.partition(" ")[0]}, what)
        yield from self._cycles()
        for means, (times, limit) in memory.fruitless.items():
            if times >= limit - _NOTICE:
                tool = means.partition(" ")[0]  # a note has authority, so it quotes no argument
                yield _Loop(limit - times, {means}, f"{times} different calls of {tool} brought nothing new")
        failed = sum(times for times, _ in memory.failures.values())
        limit = max(_FAILURES, self._threshold, sum(expected for _, expected in memory.failures.values()))
        if failed >= limit - _NOTICE:
            yield _Loop(
                limit - failed, set(memory.failures), f"{failed} calls failed, with no success between"
            )
        for key, (times, limit) in memory.drafts.items():
            if times >= limit - _NOTICE:
                yield _Loop(
                    limit - times,
                    {key},
                    f"one file was overwritten {times} times, with no other work between",
                )

    def _cycles(self) -> Iterator[_Loop]:
        trail = self.memory.cycle
        for length in range(2, min(_LONGEST_CYCLE, len(trail) // 2) + 1):
            if trail[-1] != trail[-1 - length]:
                continue
            calls = {signature for signature, _ in trail[-length:]}
            for calls_left in (0, 1) if len(calls) > 1 else ():
                run = trail[-(length * self._rounds - calls_left) :]
                if len(run) == length * self._rounds - calls_left and run[length:] == run[:-length]:
                    yield _Loop(
                        calls_left, calls, f"a cycle of {length} calls went round to the same results"
                    )
                    return
        # The same few calls in any order.
        threshold, rounds = self._threshold, self._rounds
        tallies = {
            key[:16]: times for key, (times, limit) in self.memory.repeats.items() if limit == threshold
        }
        if len(calls := {key for key, times in tallies.items() if times >= rounds}) > 1:
            yield _Loop(0, calls, f"a cycle of {len(calls)} calls went round to the same results")

    def _nearest_loop(self) -> _Loop | None:
        return min(
            self._loops(), key=lambda loop: (max(loop.calls_left, 0), not loop.needs_a_person), default=None
        )

    def _is_in(self, loop: _Loop, call: Call) -> bool:
        if (draft := draft_of(call)) and digest(draft.path) in loop.keys:
            return True
        if call.signature in loop.keys or call.means not in loop.keys:
            return call.signature in loop.keys
        runs_anything = (call.writes or (call.code and call.may_mutate)) and not loop.needs_a_person
        return not runs_anything or call.is_like(self.memory.marks.get(call.means, ()))

    def _ways_forward(self, loop: _Loop, tense: str) -> str:
        if loop.needs_a_person:
            asking = (
                'checkpoint with "yield" and a question' if self.turn.has_tools else "an answer that asks"
            )
            return f"More needs a person's word. The way forward {tense} other work, or {asking}."
        giving_up = "report_not_found" if self.turn.has_tools else "saying what was tried"
        return (
            f"The way forward {tense} a change of approach, a sleep between polls, or {giving_up}."
            + self._if_deliberate(tense)
        )


def _tally(tallies: dict[str, list[int]], key: str, limit: int, first: int = 1) -> None:
    """`first` is 2 where only the second of a kind can be recognised."""
    times, earlier_limit = tallies.pop(key, (first - 1, 0))
    tallies[key] = [times + 1, max(limit, earlier_limit)]
    if len(tallies) > _REMEMBERED:
        del tallies[next(iter(tallies))]


def _is_acknowledged(seen: Observation) -> bool:
    call, result = seen.call, seen.result
    if result.outcome == Outcome.ERROR or result.is_answered is not None or seen.is_search or call.waits:
        return False
    acts = call.may_mutate and not call.writes
    if not (result.is_brief and (acts or call.kind == Kind.PAGING)):
        return False
    return not call.code or result.outcome == Outcome.EMPTY or call.terms.issuperset(words_of(result.text))
