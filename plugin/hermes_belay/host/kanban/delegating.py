"""Makes a card, whose worker draws on the same request."""

import inspect
import json
from contextlib import closing
from importlib import import_module
from typing import Any

from ...policy.saved_state import Checkpoint
from ...policy.spend import spawn_obstacle
from ...settings import Mode, is_switched_on, parse_settings, settings_in
from ...store import requests
from ...store.requests import Link
from ...wording import to_model
from .. import hermes
from ..runtime import Runtime
from ..turn import Turn

_ATTEMPTS = 2
_TITLE_CHARACTERS = 80
_IN_PROCESS = "Call delegate_task with next_step as its goal and this state as its context."


def delegate(runtime: Runtime, turn: Turn, checkpoint: Checkpoint, *, is_stored: bool) -> dict[str, object]:
    """Gives what the model is told."""
    profile = turn.settings.delegate.kanban_profile
    if not profile or turn.surface.is_delegated:
        return {"next": _IN_PROCESS}
    if obstacle := _profile_obstacle(profile) or (
        "" if is_stored else "the plugin's store could not be written"
    ):
        runtime.say_once(f"no Kanban task can be made: {obstacle}")
        return {"task": None, "next": f"No durable task was made, because {obstacle}. {_IN_PROCESS}"}
    turn.take_stock()
    situation = turn.situation
    if turn.enforces and (
        spent := spawn_obstacle(1, situation.spend, turn.settings.request, situation.promised)
    ):
        return {"task": None, "next": f"No task was made, because {spent}. Do the work directly."}
    task_id = _create_card(turn, checkpoint, profile)
    if not runtime.store.commit(requests.link_of, task_id):
        runtime.store.commit(requests.link, task_id, Link(turn.ledger.id, turn.id))
        turn.ledger.add(subagents=1)
    turn.made_card = True
    goes_to = "this thread" if turn.ledger.row.origin else "the Kanban board"
    return {
        "task": task_id,
        "next": f"A worker does next_step, and its result goes to {goes_to}. Do not wait for it.",
    }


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
    board = import_module("hermes_cli.kanban_db")
    with closing(board.connect()) as db:
        task_id = board.create_task(
            db,
            title=turn.voice.safe(checkpoint.next_step[:_TITLE_CHARACTERS]),  # Hermes posts it
            body=to_model.task_body(checkpoint),
            assignee=profile,
            created_by=turn.ledger.row.profile,
            idempotency_key=f"belay:{turn.ledger.id}:{checkpoint.digest}",
            max_runtime_seconds=round(turn.settings.delegate.max_minutes * 60) or None,
            max_retries=_ATTEMPTS,
            session_id=turn.session_id,
        )
        if turn.ledger.row.origin:
            board.add_notify_sub(db, task_id=task_id, **_subscription(turn, board.add_notify_sub))
    return str(task_id)


def _subscription(turn: Turn, subscribe: Any) -> dict[str, object]:
    row = turn.ledger.row
    wanted = {name: value or None for name, value in json.loads(row.origin or "{}").items()}
    chat_type = hermes.session_fact("CHAT_TYPE") or None
    metadata = {"thread_id": wanted["thread_id"], "chat_type": chat_type}
    wanted |= {"notifier_profile": row.profile, "chat_type": chat_type}
    wanted["delivery_metadata"] = {name: value for name, value in metadata.items() if value}
    return {name: value for name, value in wanted.items() if name in inspect.signature(subscribe).parameters}
