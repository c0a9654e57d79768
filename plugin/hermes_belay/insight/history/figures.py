"""The figures of a turn from history."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...policy.calls import CHECKPOINT, read_call
from ...policy.results import read_result
from ...policy.saved_state import Choice
from ..figures import Turn
from ..pattern import SeenCall, read_steps
from .splitting import HistoryTurn


def figures_of(turn: HistoryTurn, results: list[dict[str, str]], profile: str) -> Turn:
    batch_sizes = [len(step.calls) for step in turn.steps if step.calls]
    return Turn(
        id=turn.id,
        request_id=turn.id,
        profile=profile,
        platform=turn.platform,
        session_id=turn.session.id,
        started_at=turn.started_at,
        seconds=round(max(turn.ended_at - turn.started_at, 0), 3),
        exit_reason=turn.exit_reason,
        steps=len(turn.steps),
        allowance=turn.allowance,
        max_streak=_longest_streak(turn),
        tool_calls=sum(batch_sizes),
        calls_by_tool=dict(Counter(call.name for step in turn.steps for call in step.calls).most_common()),
        batches=len(batch_sizes),
        single_call_batches=batch_sizes.count(1),
        compressions=len(turn.compressed_after),
        checkpoints=list(_checkpoints(turn)),
        compressed_after=turn.compressed_after,
        trail=read_steps(len(turn.steps), _seen_calls(turn, results)),
    )


def _longest_streak(turn: HistoryTurn) -> int:
    longest = streak = 0
    for step in turn.steps:
        goes_on = step.calls and all(call.name != CHECKPOINT for call in step.calls)
        streak = streak + 1 if goes_on else 0
        longest = max(longest, streak)
    return longest


def _checkpoints(turn: HistoryTurn) -> Iterator[dict[str, Any]]:
    """Without their text: history has it as the model wrote it, secrets and all."""
    for number, step in enumerate(turn.steps, 1):
        for call in step.calls:
            if call.name == CHECKPOINT:
                decision = read_call(call.name, call.arguments).arguments.get("decision")
                yield {"step": number, "decision": decision if decision in list(Choice) else None}


def _seen_calls(turn: HistoryTurn, results: list[dict[str, str]]) -> Iterator[SeenCall]:
    for number, (step, returned) in enumerate(zip(turn.steps, results, strict=True), 1):
        for stored in step.calls:
            call = read_call(stored.name, stored.arguments)
            result = read_result(call, returned[stored.id]) if stored.id in returned else None
            seen = (result.digest, result.outcome) if result else (None, None)
            yield SeenCall(number, call.tool, call.may_mutate, call.signature, *seen)
