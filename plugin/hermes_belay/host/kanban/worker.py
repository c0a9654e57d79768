"""A worker's duty to close its card."""

import time
from collections.abc import Collection

from ...policy.calls import Call
from ...policy.situation import Surface
from ...store.requests import Link
from ...store.schema import ExitReason
from ..place import kanban_task
from ..runtime import Runtime
from ..turn import Turn

CLOSING_TOOLS = ("kanban_complete", "kanban_block")


def closing_of_card(turn: Turn, offered: Collection[str]) -> tuple[str, dict[str, str]] | None:
    """The call that a worker still owes the board before it answers; else its task would be retried."""
    if turn.surface != Surface.KANBAN or turn.card_is_closed or not turn.ending:
        return None
    turn.card_is_closed = True
    is_complete = (
        turn.ending.reason == ExitReason.YIELDED and turn.checkpoint and not turn.checkpoint.has_work_left
    )
    tool, key = ("kanban_complete", "summary") if is_complete else ("kanban_block", "reason")
    return (tool, {key: turn.ending.text}) if tool in offered else None


def card_closed(runtime: Runtime, turn: Turn, call: Call) -> None:
    if turn.surface != Surface.KANBAN or call.arguments.get("task_id") not in (None, "", kanban_task()):
        return
    turn.card_is_closed = True
    if call.tool == "kanban_block" and (link := runtime.ledgers.link_of(kanban_task())):
        runtime.ledgers.link(kanban_task(), Link(link.request_id, link.turn_id, time.time()))
