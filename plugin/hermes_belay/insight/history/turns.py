"""Cuts a conversation into turns, and works out each one's figures and how it ended."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ... import markers
from ...policy.calls import CHECKPOINT, read_call
from ...policy.cost import UNPRICED, Cost
from ...policy.emptiness import Outcome
from ...policy.failure import Failures
from ...policy.outcome import ExitReason
from ...policy.pruning import was_pruned
from ...policy.results import read_result
from ...policy.saved_state import Choice
from ..figures import ENDED, UNFINISHED, SeenCall, Turn, read_steps
from .entries import Entry
from .sessions import Session
from .usage import Usage


@dataclass(slots=True)
class HistoryTurn:
    session: Session
    """This is the first session of the turn's conversation."""
    opening: Entry
    steps: list[Entry] = field(default_factory=list)
    compressed_after: list[int] = field(default_factory=list)
    """Each number is how many steps had been taken at one compression."""
    exit_reason: str = UNFINISHED
    ended_at: float = 0
    is_redirected: bool = False
    """From 0.19.1, a person who writes during a model call joins the turn instead of ending it."""
    usage: Usage = field(default_factory=Usage)
    """This is the whole conversation's, since Hermes keeps none for a turn."""
    share: float = 0
    """The turn's steps are this share of the conversation's."""

    @property
    def cost(self) -> Cost:
        whole = self.usage.cost
        if not (self.usage.tokens or whole.dollars or whole.included_calls):
            return UNPRICED if self.steps else Cost()
        return Cost(
            whole.dollars * self.share, whole.priced_calls, whole.included_calls, whole.unpriced_calls
        )

    @property
    def id(self) -> str:
        return f"{self.session.id}:{self.opening.row_id}"

    @property
    def platform(self) -> str:
        return self.session.platform

    @property
    def started_at(self) -> float:
        return self.opening.at

    @property
    def allowance(self) -> int | None:
        """A 0.17.0 gateway does not store the allowance; a session keeps the one that it began with."""
        return len(self.steps) if self.exit_reason == ExitReason.EXHAUSTED else self.session.allowance


def split_turns(session: Session, entries: list[Entry]) -> Iterator[HistoryTurn]:
    turn = None
    compressions_before = 0
    for entry in entries:
        if entry.role == "summary":
            if turn and turn.exit_reason == UNFINISHED:
                turn.compressed_after.append(len(turn.steps))
            else:
                compressions_before += 1
        elif turn and entry.role == "assistant":
            _add_answer(turn, entry)
        elif turn and entry.text.startswith(markers.EXHAUSTION):
            turn.exit_reason = ExitReason.EXHAUSTED
        elif turn and (turn.is_redirected or entry.text.startswith(markers.NUDGES)):
            turn.is_redirected = False
            if not entry.text.startswith(markers.TASK_LIST):
                turn.exit_reason = UNFINISHED
        else:
            if turn:
                yield turn
            turn = HistoryTurn(session, entry, compressed_after=[0] * compressions_before, ended_at=entry.at)
            compressions_before = 0
            if entry.role == "assistant":  # its request was deleted, or could not be read
                _add_answer(turn, entry)
    if turn:
        yield turn


def _add_answer(turn: HistoryTurn, entry: Entry) -> None:
    """The closing words of Hermes or the plugin are no step, nor is the summary after exhaustion."""
    turn.ended_at = entry.at
    if entry.calls:
        turn.steps.append(entry)
        turn.exit_reason = UNFINISHED
    elif turn.exit_reason == ExitReason.EXHAUSTED:
        pass
    elif markers.GUARDRAIL_HALT.match(entry.text):
        turn.exit_reason = ExitReason.GUARDRAIL
    elif entry.text.startswith(markers.INTERRUPTED):
        turn.exit_reason = ExitReason.INTERRUPTED
    elif entry.text.startswith(markers.REDIRECTED):
        turn.is_redirected = True
    elif entry.text.startswith(markers.PLUGIN_REPORT):
        turn.exit_reason = ENDED
    elif entry.text.startswith(markers.PLUGIN_DECLINED):
        turn.exit_reason = ExitReason.DAILY_BUDGET
    elif markers.PLUGIN_MILESTONE.match(entry.text):
        turn.exit_reason = ExitReason.YIELDED
    else:
        turn.steps.append(entry)
        turn.exit_reason = ExitReason.ANSWERED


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
        cost=turn.cost if turn.share == 1 else UNPRICED,
    )


def failure_of(turn: HistoryTurn, results: list[dict[str, str]]) -> str:
    failures = Failures()
    for step, returned in zip(turn.steps, results, strict=True):
        for stored in step.calls:
            if stored.id in returned:
                call = read_call(stored.name, stored.arguments)
                failures.note(call.tool, call.may_mutate, read_result(call, returned[stored.id]))
    return failures.of_run(turn.exit_reason)


def _longest_streak(turn: HistoryTurn) -> int:
    longest = streak = 0
    for step in turn.steps:
        goes_on = step.calls and all(call.name != CHECKPOINT for call in step.calls)
        streak = streak + 1 if goes_on else 0
        longest = max(longest, streak)
    return longest


def _checkpoints(turn: HistoryTurn) -> Iterator[dict[str, Any]]:
    """Leaves out the checkpoints' text, since history has it as the model wrote it, with any secrets."""
    for number, step in enumerate(turn.steps, 1):
        for call in step.calls:
            if call.name == CHECKPOINT:
                decision = read_call(call.name, call.arguments).arguments.get("decision")
                yield {"step": number, "decision": decision if decision in list(Choice) else None}


def _seen_calls(turn: HistoryTurn, results: list[dict[str, str]]) -> Iterator[SeenCall]:
    for number, (step, returned) in enumerate(zip(turn.steps, results, strict=True), 1):
        for stored in step.calls:
            call = read_call(stored.name, stored.arguments)
            if was_pruned(call, returned.get(stored.id)):  # what we cannot see counts as new
                unseen = f"{number} {stored.id}"
                yield SeenCall(number, call.tool, call.may_mutate, unseen, unseen, Outcome.FOUND)
                continue
            result = read_result(call, returned[stored.id]) if stored.id in returned else None
            seen = (result.content, result.outcome) if result else (None, None)
            yield SeenCall(number, call.tool, call.may_mutate, call.signature, *seen)
