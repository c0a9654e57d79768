"""Watches tool calls, and refuses those that a rule objects to."""

import re
import threading
from collections.abc import Callable
from typing import Any

from ..policy.calls import OUR_TOOLS, Call, read_call
from ..policy.emptiness import Outcome
from ..policy.results import Result, read_result
from ..store.requests import Link
from ..wording import to_model
from . import interrupts, kanban
from .causes import WORK_ID
from .hermes import Facts
from .runtime import Runtime
from .turn import Turn

_STARTS_WORK = ("delegate_task", "kanban_create", "terminal")
_STARTED_WORK = re.compile(rf'"(?:delegation|session|task)_id": "({WORK_ID.pattern})"')
_ASKS_A_PERSON = "clarify"
_DENIALS = ("deny", "timeout", "smart_deny")


def before_tool(runtime: Runtime, facts: Facts) -> dict[str, str] | None:
    if not (turn := _turn(runtime, facts)):
        return None
    call = _call(turn, facts)
    with turn.ledger.lock:
        objection = _objection(turn, call, nested=_is_nested(facts))
        row = turn.record.call_began(call, nested=_is_nested(facts))
        turn.calls.setdefault(_key(call, facts), []).append((call, row))
        if objection:
            return {"action": "block", "message": to_model.refusal(objection)}
        _charge(turn, call)
        if call.workers:
            runtime.delegating.append(turn)
        if call.tool == _ASKS_A_PERSON:
            _wait(turn, +1)
        if call.may_mutate:  # after a crash, it must be known that this call had begun
            turn.ledger.sync()
    return None


def around_tool(runtime: Runtime, facts: Facts, next_call: Callable[[Any], object]) -> object:
    """Only here can the thread that runs a tool be learnt."""
    if not (turn := _turn(runtime, facts)):
        return next_call(facts["args"])
    thread_id = threading.get_ident()
    with turn.ledger.lock:
        turn.tool_threads.append(thread_id)
    try:
        return next_call(facts["args"])
    finally:
        with turn.ledger.lock:
            turn.tool_threads.remove(thread_id)
            interrupts.release(turn, thread_id)


def after_tool(runtime: Runtime, facts: Facts) -> None:
    if not (turn := _turn(runtime, facts)):
        return
    call, nested = _call(turn, facts), _is_nested(facts)
    result = None if facts.get("status") == "blocked" else read_result(call, facts["result"])
    with turn.ledger.lock:
        begun = turn.calls.pop(_key(call, facts), [])
        if begun[1:]:
            turn.calls[_key(call, facts)] = begun[1:]
        if not begun and result:
            _charge(turn, call)
        call, row = begun[0] if begun else (call, turn.record.call_began(call, nested=nested))
        turn.record.call_ended(row, result)
        if call.tool == _ASKS_A_PERSON and turn.waits:
            _wait(turn, -1)
        _give_back_unstarted(turn, call, result)
        if result:
            _learn(runtime, turn, call, result, nested=nested)
        if result and call.tool in _STARTS_WORK:
            _link_background_work(runtime, turn, str(facts["result"]))


def on_approval_asked(runtime: Runtime, facts: Facts) -> None:
    if turn := runtime.turn_of(facts.get("turn_id")):
        _wait(turn, +1)


def on_approval_answered(runtime: Runtime, facts: Facts) -> None:
    if turn := runtime.turn_of(facts.get("turn_id")):
        turn.held_back |= facts.get("choice") in _DENIALS
        _wait(turn, -1)


def _objection(turn: Turn, call: Call, *, nested: bool) -> str | None:
    if call.tool in (*OUR_TOOLS, *kanban.CLOSING_TOOLS):
        return None
    if turn.stop or turn.ending:
        return "the turn had ended"
    turn.take_stock()
    objection = turn.ladder.refusal(call, nested=nested)
    turn.record_interventions(turn.record.steps)
    return objection


def _charge(turn: Turn, call: Call) -> None:
    if call.tool not in (*OUR_TOOLS, *kanban.CLOSING_TOOLS):
        turn.ledger.add(tool_calls=1, subagents=call.workers)
        turn.unstarted_children += call.workers


def _give_back_unstarted(turn: Turn, call: Call, result: Result | None) -> None:
    """Hermes has limits of its own, and may have turned the children down."""
    if call.workers:
        if not result or result.outcome == Outcome.ERROR:
            turn.ledger.add(subagents=-turn.unstarted_children)
        turn.unstarted_children = 0


def _learn(runtime: Runtime, turn: Turn, call: Call, result: Result, *, nested: bool) -> None:
    turn.notebook.note(call, result)
    if not nested:
        turn.ladder.tool_returned(call, result)
    if call.tool in kanban.CLOSING_TOOLS and result.outcome != Outcome.ERROR:
        kanban.card_closed(runtime, turn, call)


def _link_background_work(runtime: Runtime, turn: Turn, result: str) -> None:
    """The turn that its result wakes will name the same id."""
    if started := _STARTED_WORK.search(result):
        turn.ledger.sync()
        runtime.ledgers.link(started[1], Link(turn.ledger.id, turn.id))


def _wait(turn: Turn, change: int) -> None:
    with turn.ledger.lock:
        turn.waits = max(0, turn.waits + change)
        turn.ledger.mind_the_clock()
        turn.ledger.sync()


def _turn(runtime: Runtime, facts: Facts) -> Turn | None:
    return runtime.turn_of(facts.get("turn_id"), facts.get("task_id"))


def _call(turn: Turn, facts: Facts) -> Call:
    return read_call(facts["tool_name"], facts["args"], turn.settings.dead_end.search_tools)


def _is_nested(facts: Facts) -> bool:
    return not facts.get("turn_id")


def _key(call: Call, facts: Facts) -> str:
    return str(facts.get("tool_call_id") or call.tool)
