"""Holds one turn's figures, from the store or from history, and classifies what a long turn was doing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, NamedTuple

from ..policy.cost import UNPRICED, Cost

LONG_TURN_STEPS = 10
# Edit, test, fail, edit again makes half of an honest turn's steps fruitless, so half is not enough.
_FRUITLESS_SHARE = 0.6
_ENDING_STEPS = 20
_FRUITLESS_SHARE_OF_ENDING = 0.9
RUNNING = "running"
ENDED = "ended"
"""The plugin ended the turn. History does not say by which rule."""
UNFINISHED = "unfinished"
"""History does not say why a turn has no answer: an error, an interrupt, a kill, or it is still running."""


class StepResult(StrEnum):
    """A step with several calls gets the first of these results that any of its calls has."""

    NEW = "new"
    FAILED = "failed"
    REPEATED = "repeated"
    EMPTY = "empty"
    NONE = "none"
    """The step called no tool, or has no result yet."""


class Pattern(StrEnum):
    PRODUCTIVE = "productive"
    RETRYING = "retrying"
    LOOPING = "looping"
    STALLED = "stalled"


_FRUITLESS = {
    StepResult.FAILED: (Pattern.RETRYING, "failed or were refused"),
    StepResult.REPEATED: (Pattern.LOOPING, "repeated an earlier call and got the same result"),
    StepResult.EMPTY: (Pattern.STALLED, "found nothing, or nothing new"),
}


class SeenCall(NamedTuple):
    step: int
    tool: str
    mutating: bool
    arguments_hash: str
    result_hash: str | None
    outcome: str | None


class Step(NamedTuple):
    brought: StepResult
    tools: list[str]


def read_steps(count: int, calls: Iterable[SeenCall]) -> list[Step]:
    by_step: dict[int, list[tuple[StepResult, str]]] = {}
    results: dict[tuple[str, str | None], set[str]] = {}
    for call in calls:
        earlier_arguments = results.setdefault((call.tool, call.result_hash), set())
        by_step.setdefault(call.step, []).append((_brought(call, earlier_arguments), call.tool))
        earlier_arguments.add(call.arguments_hash)
    return [_step(by_step.get(number, [])) for number in range(1, count + 1)]


def classify(steps: Sequence[Step]) -> tuple[Pattern | None, str | None]:
    """Returns the pattern and the evidence for it, or None twice for a turn that is too short to tell."""
    tried = [step for step in steps if step.brought != StepResult.NONE]
    if len(steps) < LONG_TURN_STEPS or not tried:
        return None, None
    if verdict := _fruitless(tried, _FRUITLESS_SHARE, f"{len(tried)} tool steps"):
        return verdict
    ending = tried[-_ENDING_STEPS:]
    if verdict := _fruitless(ending, _FRUITLESS_SHARE_OF_ENDING, f"the last {len(ending)} tool steps"):
        return verdict
    new = sum(step.brought == StepResult.NEW for step in tried)
    return Pattern.PRODUCTIVE, f"{new} of {len(tried)} tool steps brought something new"


def _brought(call: SeenCall, earlier_arguments: set[str]) -> StepResult:
    """`earlier_arguments` are those that got this very result from this tool."""
    if call.outcome is None:
        return StepResult.NONE
    if call.outcome in ("error", "refused"):
        return StepResult.FAILED
    if call.arguments_hash in earlier_arguments:
        return StepResult.REPEATED
    # Different commands that all succeed in silence are work, not a stall.
    if not call.mutating and (call.outcome == "empty" or earlier_arguments):
        return StepResult.EMPTY
    return StepResult.NEW


def _step(calls: list[tuple[StepResult, str]]) -> Step:
    brought = {each for each, _ in calls}
    return Step(
        next((each for each in StepResult if each in brought), StepResult.NONE), [tool for _, tool in calls]
    )


def _fruitless(steps: Sequence[Step], share: float, span: str) -> tuple[Pattern, str] | None:
    counts = Counter(step.brought for step in steps if step.brought in _FRUITLESS)
    if counts.total() < share * len(steps):
        return None
    kind, count = counts.most_common(1)[0]
    pattern, what = _FRUITLESS[kind]
    tools = Counter(tool for step in steps if step.brought == kind for tool in step.tools)
    new = len(steps) - counts.total()
    return (
        pattern,
        f"{count} of {span} {what}, mostly {tools.most_common(1)[0][0]}; {new} brought something new",
    )


@dataclass
class Turn:
    id: str
    request_id: str
    profile: str
    platform: str
    session_id: str
    started_at: float
    seconds: float
    exit_reason: str
    steps: int
    allowance: int | None
    max_streak: int
    tool_calls: int
    calls_by_tool: dict[str, int]
    batches: int
    """A batch is a step that ended in tool calls."""
    single_call_batches: int
    compressions: int
    checkpoints: list[dict[str, Any]]
    compressed_after: list[int]
    trail: list[Step]
    cost: Cost = UNPRICED
    # Only the plugin knows the rest.
    parent_turn_id: str | None = None
    started_by: str | None = None
    mode: str | None = None
    tokens: int | None = None
    model_seconds: float | None = None
    tool_seconds: float | None = None
    provider_errors: int | None = None
    provider_statuses: list[int] = field(default_factory=list)
    interventions: list[dict[str, Any]] = field(default_factory=list)
    step_times: list[float] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        pattern, evidence = classify(self.trail)
        per_batch = 1 / self.batches if self.batches else 0.0
        plain = (each.name for each in fields(self) if each.name not in ("trail", "step_times", "cost"))
        return {
            **{name: getattr(self, name) for name in plain},
            **self.cost.as_json(),
            "parallel_batch_ratio": round((self.batches - self.single_call_batches) * per_batch, 4),
            "tools_per_batch": round(self.tool_calls * per_batch, 4),
            "pattern": pattern,
            "evidence": evidence,
        }
