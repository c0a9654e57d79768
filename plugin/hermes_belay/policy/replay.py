"""Runs the policy over a transcript: what would it have done there?"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..settings import Mode, Settings
from .arguments import NeedsFixing, read_checkpoint
from .calls import CHECKPOINT, REPORT_NOT_FOUND, Call, read_call
from .ladder import EARLIER_MESSAGES, Action, Ladder
from .pruning import was_pruned
from .results import read_result
from .situation import Situation, Surface

Message = Mapping[str, Any]


@dataclass(frozen=True)
class Replayed:
    step: int
    """Counted through the whole transcript, from 1."""
    rule: str
    action: Action


@dataclass
class _Step:
    number: int
    calls: list[tuple[str, Call]]
    results: dict[str, object]


def replay(
    messages: Iterable[Message],
    settings: Settings,
    allowance: int | None = None,
    surface: Surface = Surface.CHAT,
    earlier: Iterable[Message] = (),
    dollars_a_step: float = 0,
) -> list[Replayed]:
    """Each user message begins a request. Every checkpoint that is asked for counts as written."""
    enforced = replace(settings, mode=Mode.ENFORCE)
    return [
        intervention
        for said, steps in _turns(earlier, messages, settings.dead_end.search_tools)
        for intervention in _replay_turn(said, steps, Situation(enforced, surface, allowance), dollars_a_step)
    ]


def _replay_turn(
    said: Sequence[str], steps: Sequence[_Step], turn: Situation, dollars: float
) -> Iterator[Replayed]:
    ladder = Ladder(turn)
    ladder.begin("".join(said[-1:]), said[:-1])
    for step in steps:
        stop = ladder.before_step().stop
        before = ladder.take_interventions()
        yield from (Replayed(step.number, each.rule, each.action) for each in before)
        if stop:
            return
        asking = {each.rule for each in before}
        if "reserve" in asking and turn.surface.has_next_turn:
            turn.used = 0  # it yielded, and the next phase began
        if asking & {"checkpoint", "reserve"}:
            ladder.checkpoint_written()
        _run(step, ladder)
        turn.spend = replace(turn.spend, dollars=turn.spend.dollars + dollars)
        yield from (Replayed(step.number, each.rule, each.action) for each in ladder.take_interventions())


def _run(step: _Step, ladder: Ladder) -> None:
    turn = ladder.turn
    turn.used += 1
    ladder.model_asked_for([call.tool for _, call in step.calls])
    for call_id, call in step.calls:
        if call.tool == CHECKPOINT:
            ladder.checkpoint_written(_remaining(call))
        elif call.tool == REPORT_NOT_FOUND:
            ladder.not_found_reported()
        elif was_pruned(call, step.results.get(call_id)):  # what we cannot see counts as progress
            unseen = read_call("pruned", {"step": step.number, "call": call_id})
            ladder.tool_returned(unseen, read_result(unseen, "done"))
            continue
        if not ladder.refusal(call) and call_id in step.results:
            ladder.tool_returned(call, read_result(call, step.results[call_id]))
    spend = turn.spend
    turn.spend = replace(
        spend, model_calls=spend.model_calls + 1, tool_calls=spend.tool_calls + len(step.calls)
    )


def _remaining(checkpoint: Call) -> Sequence[str]:
    try:
        return read_checkpoint(checkpoint.arguments).remaining
    except NeedsFixing:
        return ()


def _turns(
    earlier: Iterable[Message], messages: Iterable[Message], search_tools: Sequence[str]
) -> Iterator[tuple[list[str], list[_Step]]]:
    """Each turn's steps, after the texts up to the message that began it."""
    texts = deque((str(text_of(each.get("content"))) for each in earlier), maxlen=EARLIER_MESSAGES + 1)
    said: list[str] = []
    turn: list[_Step] = []
    number = 0
    for message in messages:
        role = message.get("role")
        if role in ("user", "assistant", "tool"):
            texts.append(str(text_of(message.get("content"))))
        if role == "user":
            yield said, turn
            said, turn = list(texts), []
        elif role == "assistant":
            number += 1
            calls = [_call(each, search_tools) for each in message.get("tool_calls") or ()]
            turn.append(_Step(number, calls, {}))
        elif role == "tool" and turn:
            turn[-1].results[str(message.get("tool_call_id"))] = text_of(message.get("content"))
    yield said, turn


def _call(sent: Message, search_tools: Sequence[str]) -> tuple[str, Call]:
    function = sent["function"]
    return str(sent.get("id")), read_call(str(function["name"]), function.get("arguments"), search_tools)


def text_of(content: object) -> object:
    is_parts = isinstance(content, list) and all(
        isinstance(part, dict) and "text" in part for part in content
    )
    if isinstance(content, list) and is_parts:
        return "\n".join(str(part["text"]) for part in content)
    return "" if content is None else content
