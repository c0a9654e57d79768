"""Durable delegation through Hermes's Kanban board: making a card, and a worker's duty to close its own."""

import json
import time
from collections.abc import Collection, Iterable

from ..policy.calls import Call
from ..policy.outcome import ExitReason, Why
from ..policy.saved_state import Checkpoint
from ..policy.situation import Surface
from ..policy.spend import spawn_obstacle
from ..settings import Mode, is_switched_on, parse_settings, settings_in
from ..store import requests
from ..store.requests import Link
from ..wording import to_model
from . import hermes
from .events import kanban_task
from .runtime import Runtime
from .turn import Turn

CLOSING_TOOLS = ("kanban_complete", "kanban_block")
_ATTEMPTS = 2
_TITLE_CHARACTERS = 80
_IN_PROCESS = (
    "Call delegate_task with next_step as its goal and this state as its context. "
    "If you have no such tool, do next_step yourself."
)


def delegate(runtime: Runtime, turn: Turn, checkpoint: Checkpoint, *, is_stored: bool) -> dict[str, object]:
    """The card's worker draws on the same request. The result is what the model is told."""
    profile, situation = turn.settings.delegate.kanban_profile, turn.situation
    if not profile or turn.surface.is_delegated:
        return {"next": _IN_PROCESS}
    obstacle = _profile_obstacle(profile) or ("" if is_stored else "the plugin's store could not be written")
    if obstacle:
        runtime.warn_once(f"no Kanban task can be made: {obstacle}")
        return {"task": None, "next": f"No durable task was made, because {obstacle}. {_IN_PROCESS}"}
    turn.refresh_situation()
    spent = spawn_obstacle(1, situation.spend, turn.settings.request, situation.promised)
    if spent and turn.enforces:
        return {"task": None, "next": f"No task was made, because {spent}. Do the work directly."}
    task_id = _create_card(turn, checkpoint, profile)
    if not runtime.store.commit(requests.link_of, task_id):
        runtime.store.commit(requests.link, task_id, Link(turn.job.id, turn.id))
        turn.request.charge(subagents=1)
    turn.delegation.mark_card_made(task_id)
    goes_to = "this thread" if turn.request.row.origin else "the Kanban board"
    told = f"A worker does next_step, and its result goes to {goes_to}. Do not wait for it."
    return {"task": task_id, "next": told}


def closing_of_card(turn: Turn, offered: Collection[str]) -> tuple[str, dict[str, str]] | None:
    """A worker owes the board this call before it answers; else its task would be retried."""
    ending, checkpoint = turn.exit.ending, turn.work.checkpoint
    if turn.surface != Surface.KANBAN or turn.delegation.card_is_closed or not ending:
        return None
    turn.delegation.mark_card_closed()
    is_complete = ending.reason == ExitReason.YIELDED and checkpoint and not checkpoint.has_work_left
    tool, key = ("kanban_complete", "summary") if is_complete else ("kanban_block", "reason")
    return (tool, {key: ending.text}) if tool in offered else None


def card_closed(runtime: Runtime, turn: Turn, call: Call) -> None:
    if turn.surface != Surface.KANBAN or call.arguments.get("task_id") not in (None, "", kanban_task()):
        return
    turn.delegation.mark_card_closed(is_complete=call.tool == "kanban_complete")
    if call.tool == "kanban_block" and (link := runtime.requests.link_of(kanban_task())):
        runtime.requests.link(kanban_task(), Link(link.request_id, link.turn_id, time.time()))


def why_cards_rest(cards: Iterable[str]) -> Why | None:
    """It is None if there is no card, or a worker has one or will get it."""
    statuses = set(map(hermes.kanban_status, cards))
    if not statuses or statuses - {"done", "blocked", "archived"}:
        return None
    return Why.UNFINISHED if statuses == {"done"} else Why.BLOCKED


def _profile_obstacle(profile: str) -> str:
    """A worker without the plugin would be outside the budget."""
    if not (found := hermes.config_of(profile)):
        return f"there is no profile {profile}"
    home, config = found
    is_installed = (home / "plugins/belay/plugin.yaml").exists() or __name__.startswith("hermes_belay.")
    if not is_installed or not is_switched_on(config):
        return f"the profile {profile} lacks the belay plugin (hermes-belay enable --profile {profile})"
    if parse_settings(settings_in(config)).on("kanban").mode != Mode.ENFORCE:
        return f"the profile {profile} does not run the belay plugin with mode: enforce"
    return ""


def _create_card(turn: Turn, checkpoint: Checkpoint, profile: str) -> str:
    row = turn.request.row
    task = {
        "title": turn.voice.safe(checkpoint.next_step[:_TITLE_CHARACTERS]),  # Hermes posts it
        "body": to_model.task_body(checkpoint),
        "assignee": profile,
        "created_by": row.profile,
        "idempotency_key": f"belay:{row.id}:{checkpoint.digest}",
        "max_runtime_seconds": round(turn.settings.delegate.max_minutes * 60) or None,
        "max_retries": _ATTEMPTS,
        "session_id": turn.loop.session_id,
    }
    if not row.origin:
        return hermes.create_kanban_task(task, None)
    thread = {name: value or None for name, value in json.loads(row.origin).items()}
    thread |= {"notifier_profile": row.profile, "chat_type": hermes.session_fact("CHAT_TYPE") or None}
    metadata = {name: thread[name] for name in ("thread_id", "chat_type") if thread[name]}
    return hermes.create_kanban_task(task, thread | {"delivery_metadata": metadata})
