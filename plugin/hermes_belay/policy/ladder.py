"""Takes each rule from advice to refusal to the end of the turn."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from typing import Any

from ..settings import Mode
from .calls import OUR_TOOLS, Call
from .novelty import Novelty, Observation
from .results import Result
from .rules import IN_ORDER_OF_PRIORITY, CheckpointDue, DeadEnd, NoProgress, Rule, Stop
from .rules.dead_end import Attempt
from .situation import Situation
from .targets import numbers_in

EARLIER_MESSAGES = 20
"""How many messages before a turn `begin` should be given."""
_REFUSED_STEPS = 2
_SPARE_CALLS = 3
_MOST_REOPENED = 100


class Action(StrEnum):
    ADVISE = "advise"
    REFUSE = "refuse"
    END = "end"


@dataclass(frozen=True)
class Intervention:
    rule: str
    action: Action
    applied: bool
    """False for what would have happened in enforce mode."""


@dataclass(frozen=True)
class Decision:
    notes: tuple[str, ...] = ()
    stop: Stop | None = None


class Ladder:
    """The policy for one turn. `carried` is what `carry` gave at the end of the phase before."""

    def __init__(self, turn: Situation, carried: Mapping[str, Any] | None = None) -> None:
        carried = carried or {}
        self.turn = turn
        self._rules = [_restored(rule(turn), carried.get(rule.name)) for rule in IN_ORDER_OF_PRIORITY]
        self._dead_end = next(rule for rule in self._rules if isinstance(rule, DeadEnd))
        self._no_progress = next(rule for rule in self._rules if isinstance(rule, NoProgress))
        turn.reopenings_left = carried.get("reopenings_left", turn.reopenings_left)
        self._reopened: int = carried.get("reopened", 0)
        self._asked_for: dict[str, int] | None = carried.get("asked_for")
        """By tool, the repeats that people asked for and that are still to come. None until that is known."""
        self._noted_steps: Counter[str] = Counter(carried.get("noted_steps", {}))
        self._novelty = Novelty(carried.get("seen", ()))
        self._refused_steps: Counter[str] = Counter(carried.get("refused_steps", {}))
        self._reported_in_vain: bool = carried.get("reported_in_vain", False)
        self._last_advice: dict[str, str | None] = {}
        self._interventions: list[Intervention] = []
        self._batch: Sequence[str] = ()
        self._observed: list[Observation] = []
        self._refusers: set[str] = set()
        self._reported_this_step = False
        self._report_was_empty = False

    def begin(self, asked: str, earlier: Sequence[str] = ()) -> None:
        """Takes the message that began the turn, and the texts before it. They may name its targets."""
        self._novelty.begin(asked, earlier)

    def before_step(self) -> Decision:
        self._close_step()
        for rule in self._rules:
            ignored = self._refused_steps.get(rule.name, 0) >= _REFUSED_STEPS
            if stop := rule.after_refusals() if ignored else rule.stop():
                if self._intervene(rule, Action.END):
                    return Decision(stop=stop)
                rule.start_afresh()
                del self._refused_steps[rule.name]
        return Decision(notes=tuple(note for rule in self._rules if (note := self._advice_of(rule))))

    def model_asked_for(self, tools: Sequence[str]) -> None:
        self._batch = tools
        self.turn.streak += bool(tools)
        if self.turn.steps_since_checkpoint is not None:
            self.turn.steps_since_checkpoint += 1

    def refusal(self, call: Call, *, nested: bool = False) -> str | None:
        """No note reaches a script, so a call `nested` in one is held only to the rules that give none."""
        if call.tool in OUR_TOOLS:
            return None
        for rule in self._rules:
            if self._may_refuse(rule, call, nested=nested) and (
                objection := rule.objection(call, self._batch)
            ):
                if rule.name not in self._refusers:
                    self._refusers.add(rule.name)
                    self._intervene(rule, Action.REFUSE)
                return objection if self._mode_of(rule) == Mode.ENFORCE else None
        return None

    def would_first_refuse(self, call: Call) -> bool:
        """Whether a rule that guesses is about to refuse, and nobody has read the request for it yet."""
        return (
            self._asked_for is None
            and call.tool not in OUR_TOOLS
            and any(
                self._noted_steps[rule.name]
                and self._mode_of(rule) == Mode.ENFORCE
                and self._may_refuse(rule, call, nested=False)
                and rule.objection(call, self._batch)
                for rule in self._rules
            )
        )

    def allow_repeats(self, tool: str, calls: int) -> None:
        self._asked_for = {tool: calls} if calls else {}

    @property
    def is_polling(self) -> bool:
        return bool(self._no_progress.memory.polls)

    def pause_before(self, call: Call) -> float:
        """The seconds by which to hold back a poll of a job that is still running."""
        is_first = not self._observed and self._mode_of(self._no_progress) == Mode.ENFORCE
        return self._no_progress.pause_before(call) if is_first else 0

    def tool_returned(self, call: Call, result: Result) -> bool:
        """The result says whether the call was progress."""
        seen = self._novelty.observe(call, result)
        self._observed.append(seen)
        if self._asked_for and call.tool in self._asked_for:
            self.allow_repeats(call.tool, self._asked_for[call.tool] - 1)
        if self._reopened and not seen.is_progress and call.tool not in OUR_TOOLS:
            self._reopened -= 1
        return seen.is_progress

    def checkpoint_written(self, remaining: Sequence[str] = ()) -> int:
        """Returns how many calls it reopens, which it does if it answers a loop rule's note."""
        self.turn.streak = self.turn.steps_since_checkpoint = 0
        self._refusers.discard(CheckpointDue.name)
        del self._refused_steps[CheckpointDue.name]
        for rule in self._rules:
            rule.answered()
        doubting = [rule for rule in self._rules if self._noted_steps[rule.name] and rule.can_be_answered()]
        if not (remaining and doubting and self.turn.reopenings_left):
            return 0
        self.turn.reopenings_left -= 1
        counted = sum(max([item.count(",") + 1, *numbers_in(item.lower())]) for item in remaining)
        self._reopened = min(counted + _SPARE_CALLS, _MOST_REOPENED)
        for rule in doubting:
            self._refusers.discard(rule.name)
            del self._refused_steps[rule.name], self._noted_steps[rule.name]
        return self._reopened

    def not_found_reported(self, *, names_attempts: bool = True) -> tuple[list[Attempt], bool]:
        """The searches that it closes, and whether nothing new was found since the report before.

        A report with no attempts at all is sent back, and its correction is no repeat.
        """
        self._reported_this_step = True
        self._last_advice[self._dead_end.name] = None  # the tool's answer says that they are closed
        progressed = any(seen.is_progress for seen in self._observed)
        is_correction = names_attempts and self._report_was_empty
        closed = self._dead_end.close()
        self._report_was_empty = not (names_attempts or closed or self._reported_in_vain)
        return closed, self._reported_in_vain and not (progressed or is_correction)

    @property
    def attempts(self) -> list[Attempt]:
        return list(dict.fromkeys(self._dead_end.attempts))

    def take_interventions(self) -> list[Intervention]:
        taken, self._interventions = self._interventions, []
        return taken

    def carry(self) -> dict[str, Any]:
        self._close_step()
        return {
            **{rule.name: asdict(rule.memory) for rule in self._rules if rule.memory is not None},
            "seen": self._novelty.remembered,
            "refused_steps": {
                name: n for name, n in self._refused_steps.items() if name != CheckpointDue.name
            },
            "reopenings_left": self.turn.reopenings_left,
            "reopened": self._reopened,
            "asked_for": self._asked_for,
            "noted_steps": dict(+self._noted_steps),
            "reported_in_vain": self._reported_in_vain,
        }

    def _close_step(self) -> None:
        if any(seen.is_progress for seen in self._observed):
            # Where nothing is enforced, work goes on past a checkpoint that was never written.
            for name in self._refused_steps.keys() - {CheckpointDue.name}:
                del self._refused_steps[name]
            self._reported_in_vain = False
        self._reported_in_vain |= self._reported_this_step
        for name in self._refusers:
            self._refused_steps[name] += 1
            self._last_advice[name] = None  # so that the note is repeated
        for rule in self._rules:
            rule.observe(self._observed)
        self._batch, self._observed, self._refusers, self._reported_this_step = (), [], set(), False

    def _may_refuse(self, rule: Rule, call: Call, *, nested: bool) -> bool:
        if not rule.gives_notice:
            return True
        if (
            nested
            or rule.name not in self._last_advice
            or (rule.guesses and call.tool in (self._asked_for or ()))
        ):
            return False
        if not rule.guesses or (rule is self._dead_end and self._dead_end.has_closed(call)):
            return True
        return self._noted_steps[rule.name] > 1

    def _is_overruled(self, rule: Rule) -> bool:
        return bool(self._asked_for and rule.guesses) or (bool(self._reopened) and rule.can_be_answered())

    def _advice_of(self, rule: Rule) -> str | None:
        advice = None if self._is_overruled(rule) else rule.advice()
        if rule.guesses:
            self._noted_steps[rule.name] = self._noted_steps[rule.name] + 1 if advice else 0
        is_repeat = advice == self._last_advice.get(rule.name)
        if advice or rule.name in self._last_advice:
            self._last_advice[rule.name] = advice
        return advice if advice and not is_repeat and self._intervene(rule, Action.ADVISE) else None

    def _intervene(self, rule: Rule, action: Action) -> bool:
        mode = self._mode_of(rule)
        applied = mode == Mode.ENFORCE or (mode == Mode.ADVISE and action == Action.ADVISE)
        self._interventions.append(Intervention(rule.name, action, applied))
        return applied

    def _mode_of(self, rule: Rule) -> Mode:
        return Mode.OBSERVE if rule.gives_notice and not self.turn.takes_notes else self.turn.settings.mode


def _restored(rule: Rule, saved: Mapping[str, Any] | None) -> Rule:
    if saved and rule.memory is not None:
        known = {each.name for each in fields(rule.memory)}  # another plugin version may have saved it
        rule.memory = replace(rule.memory, **{key: value for key, value in saved.items() if key in known})
    return rule
