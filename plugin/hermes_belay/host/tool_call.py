"""Counts, refuses and records tool calls and approvals."""

import re
import time
from collections.abc import Callable

from ..markers import WORK_ID
from ..policy.calls import OUR_TOOLS, Call, read_call
from ..policy.emptiness import Outcome
from ..policy.lifecycle import Event
from ..policy.results import Result, read_result
from ..store.requests import Link
from ..wording import to_model
from . import delegation, hermes, judge, kanban, lifecycle, private
from .events import Approval, ToolCall
from .notebook import open_todos
from .runtime import Runtime
from .turn import Turn

_FREE_TOOLS = (*OUR_TOOLS, *kanban.CLOSING_TOOLS)
_STARTS_WORK = ("delegate_task", "kanban_create", "terminal")
_STARTED_WORK = re.compile(rf'"(?:delegation|session|task)_id": "({WORK_ID.pattern})"')
_ASKS_A_PERSON = "clarify"
_KEEPS_TODOS = ("todo", "todo_list")  # the second from Hermes 0.22
_LOOK_SECONDS = 0.2
_DENIALS = ("deny", "timeout", "smart_deny")


def before_tool(runtime: Runtime, event: ToolCall) -> dict[str, str] | None:
    if not (turn := runtime.turn_of(event.turn_id, event.task_id)):
        return None
    call = _read(turn, event)
    if not event.is_nested and turn.ladder.would_first_refuse(call):
        repeats = 0
        with runtime.guard("the judge"):
            repeats = judge.repeats_asked_for(runtime, turn, call)
        turn.ladder.allow_repeats(call.tool, repeats)
    with turn.request.lock:
        objection = _objection(turn, call, nested=event.is_nested)
        row = turn.telemetry.call_began(call, nested=event.is_nested)
        turn.loop.begin_call(event.tool_call_id or call.tool, (call, row))
        if objection:
            return {"action": "block", "message": to_model.refusal(objection)}
        _charge(runtime, turn, call)
        if call.tool == _ASKS_A_PERSON:
            turn.count_wait(+1)
        if call.may_mutate:  # after a crash, it must be known that this call had begun
            turn.request.sync()
    return None


def around_tool(runtime: Runtime, event: ToolCall, run: Callable[[object], object]) -> object:
    """Only here can the thread that runs a tool be learnt."""
    if not (turn := runtime.turn_of(event.turn_id, event.task_id)):
        return run(event.args)
    with turn.interrupter.running_tool():
        with runtime.guard("pacing a poll"):
            _pace(turn, event)
        return run(event.args)


def _pace(turn: Turn, event: ToolCall) -> None:
    """A poll of a running job is held back, but no longer than the job runs."""
    if event.is_nested or not turn.ladder.is_polling:
        return
    call = _read(turn, event)
    with turn.request.lock:
        until = time.monotonic() + turn.ladder.pause_before(call)
    job = str(call.arguments.get("session_id")) if call.is_about_a_process else None
    while time.monotonic() < until and not private.is_interrupted():
        if job and job not in private.running_jobs():
            return
        time.sleep(_LOOK_SECONDS)


def after_tool(runtime: Runtime, event: ToolCall) -> None:
    if not (turn := runtime.turn_of(event.turn_id, event.task_id)):
        return
    call = _read(turn, event)
    result = None if event.status == "blocked" else read_result(call, event.result)
    with turn.request.lock:
        begun = turn.loop.end_call(event.tool_call_id or call.tool)
        if result and not begun:  # `before_tool` had a fault
            _charge(runtime, turn, call)
        call, row = begun or (call, turn.telemetry.call_began(call, nested=event.is_nested))
        turn.telemetry.call_ended(row, result)
        if call.tool == _ASKS_A_PERSON:
            turn.count_wait(-1)
            if result and result.is_answered is False and turn.work.count_unanswered() > 1:
                turn.request.add_waited_time(-row["seconds"])  # nobody is there, so the clock runs
        if call.workers:
            delegation.settle_children(turn, were_refused=not result or result.outcome == Outcome.ERROR)
        if not (result or event.is_nested):
            turn.work.call_returned(has_failed=True, is_progress=False)
        if not result:
            return
        _note_result(runtime, turn, call, result, nested=event.is_nested)
        if call.tool in kanban.CLOSING_TOOLS and result.outcome != Outcome.ERROR:
            kanban.card_closed(runtime, turn, call)
        if call.tool in _STARTS_WORK and (started := _STARTED_WORK.search(str(event.result))):
            # The turn that the work's result wakes will name the same id.
            runtime.requests.link(started[1], Link(turn.job.id, turn.id))


def _note_result(runtime: Runtime, turn: Turn, call: Call, result: Result, *, nested: bool) -> None:
    has_failed = result.outcome == Outcome.ERROR
    turn.work.notebook.note(call, result)
    is_progress = not nested and turn.ladder.tool_returned(call, result)
    if call.tool in _KEEPS_TODOS and call.arguments.get("todos") is not None:
        todos = [(hermes.redacted(text), status) for text, status in private.todos(turn.loop.agent)]
        still_open = open_todos(todos)
        turn.brief.follow_todos([text for text, _ in todos if text not in still_open], still_open)
        if not turn.brief.has_plan:
            lifecycle.of_turn(runtime, turn, Event.PLAN_EMPTIED)
        turn.job.keep_brief()
    elif call.tool not in OUR_TOOLS:
        turn.brief.count_call(call.tool, has_failed=has_failed)
        turn.work.call_returned(has_failed=has_failed and not nested, is_progress=is_progress)


def on_approval_asked(runtime: Runtime, approval: Approval) -> None:
    if turn := runtime.turn_of(approval.turn_id):
        turn.count_wait(+1)


def on_approval_answered(runtime: Runtime, approval: Approval) -> None:
    if turn := runtime.turn_of(approval.turn_id):
        if approval.choice in _DENIALS:
            lifecycle.of_turn(runtime, turn, Event.DENIAL)
        turn.count_wait(-1)


def _read(turn: Turn, event: ToolCall) -> Call:
    """A call that is under way has been read already."""
    for call, _ in turn.loop.calls.get(event.tool_call_id or "", ()):
        if (call.tool, call.arguments) == (event.tool_name, event.args):
            return call
    return read_call(event.tool_name, event.args, turn.settings.dead_end.search_tools)


def _objection(turn: Turn, call: Call, *, nested: bool) -> str | None:
    if call.tool in _FREE_TOOLS:
        return None
    if turn.exit.stop or turn.exit.ending:
        return "the turn had ended"
    turn.refresh_situation()
    objection = turn.ladder.refusal(call, nested=nested)
    turn.telemetry.add_interventions(turn.ladder.take_interventions())
    return objection


def _charge(runtime: Runtime, turn: Turn, call: Call) -> None:
    if call.tool not in _FREE_TOOLS:
        turn.request.charge(tool_calls=1)
    if call.workers:
        delegation.charge_children(runtime, turn, call.workers)
