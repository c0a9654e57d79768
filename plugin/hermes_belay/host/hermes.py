"""What we use of Hermes's public functions. Each is imported when it is needed, as Hermes itself does."""

import inspect
import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import closing
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..redaction import without_private_keys

_MOST_FILES = 20
_TEXT_BYTES = 100 * 1024  # Hermes puts no larger file into a message


def version() -> str:
    return str(import_module("hermes_cli").__version__)


def posts_silence_before_a_queued_message() -> bool:
    """Before 0.19, Hermes posts the silence marker as text if a message is waiting its turn."""
    return version().startswith(("0.17.", "0.18."))


def rejects_silence_to_a_person() -> bool:
    """From about 0.22, Hermes posts an error if the answer to a person's message is the silence marker."""
    return hasattr(_optional("gateway.response_filters"), "silence_allowed")


def allow_silence(event: Any) -> None:
    if rejects_silence_to_a_person():
        event.reply_expected = False


def isolates_plugins() -> bool:
    """With `plugins.isolation: host`, Hermes loads plugins in a process of their own."""
    return os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1"


def running_agent() -> Any:
    """From 0.19.1, Hermes tells any hook's thread whose turn it is in. Before, the result is None."""
    module = _optional("agent.subagent_lifecycle")
    return module and module.get_active_subagent_parent()


def step_limit(value: int | None) -> int | None:
    """Newer Hermes has no limit by default, which it writes as the largest integer."""
    return value if value and value < sys.maxsize else None


def root_home() -> Path:
    return Path(import_module("hermes_constants").get_default_hermes_root())


def home() -> Path:
    return Path(import_module("hermes_constants").get_hermes_home())


def time_zone() -> str:
    """The result is empty if Hermes goes by the server's clock."""
    return str(import_module("hermes_time").get_timezone() or "")


def usage_of(response: object, provider: str, api_mode: str) -> Any:
    normalize = import_module("agent.usage_pricing").normalize_usage
    return normalize(getattr(response, "usage", None), provider=provider, api_mode=api_mode)


@lru_cache(maxsize=64)
def is_subscription(model: str, provider: str, base_url: str) -> bool:
    route = import_module("agent.usage_pricing").resolve_billing_route(model, provider, base_url)
    return bool(route.billing_mode == "subscription_included")


def pricing_entry(model: str, provider: str, base_url: str, api_key: object) -> Any:
    """Hermes may ask the provider, which can take seconds."""
    return import_module("agent.usage_pricing").get_pricing_entry(model, provider, base_url, api_key)


def profile() -> str:
    return str(import_module("hermes_cli.profiles").get_active_profile_name())


def config() -> dict[str, Any]:
    """Hermes's cached copy, which it reloads when the file changes. It must not be edited."""
    loaded: dict[str, Any] = import_module("hermes_cli.config").load_config_readonly()
    return loaded


def config_of(profile: str) -> tuple[Path, Any] | None:
    """Another profile's home and its config as written; None if there is no such profile."""
    profiles = import_module("hermes_cli.profiles")
    if not profiles.profile_exists(profile):
        return None
    home = Path(profiles.get_profile_dir(profile))
    path = home / "config.yaml"
    yaml = _optional("hermes_yaml") or import_module("yaml")  # newer Hermes has no PyYAML
    return home, yaml.safe_load(path.read_bytes()) if path.exists() else None


def has_hook(name: str) -> bool:
    return name in import_module("hermes_cli.plugins").VALID_HOOKS


def session_fact(name: str) -> str:
    """`name` is KEY, CHAT_ID, USER_ID or the like, of the gateway session that this thread is serving."""
    return str(import_module("gateway.session_context").get_session_env(f"HERMES_SESSION_{name}") or "")


def redacted(text: str) -> str:
    """Hermes does not recognise a private key whose end is cut off."""
    whole = without_private_keys(text).encode(errors="replace").decode()  # half an emoji cannot be sent on
    return str(import_module("agent.redact").redact_sensitive_text(whole, force=True))


def without_attachments(answer: str) -> str:
    adapter = import_module("gateway.platforms.base").BasePlatformAdapter
    for extract in (adapter.extract_media, adapter.extract_images, adapter.extract_local_files):
        _, answer = extract(answer)
    return answer.strip()


def attached_texts(message: str) -> list[str]:
    """Hermes has saved each attached file in its cache, and names it in a note."""
    folder = Path(import_module("gateway.platforms.base").get_document_cache_dir())
    names = re.findall(r"doc_[0-9a-f]{12}_", message)[:_MOST_FILES]
    files = (file for name in names for file in folder.glob(f"{name}*"))
    return [
        file.read_bytes().decode(errors="replace") for file in files if file.stat().st_size <= _TEXT_BYTES
    ]


def slack_channel_name(channel_id: str) -> str | None:
    """The gateway lists the bot's channels every five minutes."""
    listed = import_module("gateway.channel_directory").load_directory().get("platforms", {}).get("slack", ())
    channels = (each for each in listed if each.get("type") in ("channel", "private"))
    return next((str(each["name"]) for each in channels if each.get("id") == channel_id), None)


def has_active_goal(session_id: str) -> bool:
    return bool(_goal(session_id).is_active())


def pause_goal(session_id: str, reason: str) -> bool:
    """The result is False if there was no goal to pause."""
    goal = _goal(session_id)
    return bool(goal.is_active() and goal.pause(reason))


def resume_goal(session_id: str, reason: str) -> None:
    """Only a goal that was paused for this reason goes on, with the turns that it had left."""
    goal = _goal(session_id)
    if goal.state and goal.state.status == "paused" and goal.state.paused_reason == reason:
        goal.resume(reset_budget=False)


def slack_response(status: int, body: object) -> object:
    """Bolt acknowledges an event only if the status is 200."""
    return import_module("slack_bolt").BoltResponse(status=status, body=body)


def pause_loop(session_id: str, reason: str) -> None:
    import_module("hermes_cli.loops").LoopManager(session_id).pause(reason)


def send_message(target: str, text: str) -> None:
    send = import_module("tools.send_message_tool").send_message_tool
    if error := json.loads(send({"target": target, "message": text})).get("error"):
        raise ConnectionError(error)


def slack_home() -> str | None:
    """The target of Slack's home channel, if the profile has one."""
    gateway = import_module("gateway.config")
    channel = gateway.load_gateway_config().get_home_channel(gateway.Platform.SLACK)
    return f"slack:{channel.chat_id}" if channel else None


def internal_message(adapter: Any, source: Any, text: str, identity: str) -> object:
    """The gateway takes this event as if the source had written the text, and does not authorise it.

    Its system prompt must be that of a person's message, or the cache and earlier reasoning are lost.
    """
    base = import_module("gateway.platforms.base")
    prompt = base.resolve_channel_prompt(adapter.config.extra, source.chat_id, source.parent_chat_id)
    prompt = f"{identity}\n\n{prompt or ''}".strip() if identity else prompt
    return base.MessageEvent(text, source=source, channel_prompt=prompt, internal=True)


def create_kanban_task(task: Mapping[str, Any], subscriber: Mapping[str, Any] | None) -> str:
    subscribe = _kanban("notify").add_notify_sub
    with closing(_kanban("connect").connect()) as db:
        task_id = str(_kanban().create_task(db, **task))
        if subscriber:
            known = inspect.signature(subscribe).parameters  # later releases take more
            subscribe(db, task_id=task_id, **{k: v for k, v in subscriber.items() if k in known})
    return task_id


def kanban_status(task_id: str) -> str:
    with closing(_kanban("connect").connect()) as db:
        task = _kanban().get_task(db, task_id)
    return str(task.status) if task else "archived"


def _kanban(part: str = "") -> Any:
    """From 0.22, some of its functions have modules of their own."""
    return (part and _optional(f"hermes_cli.kanban_db_{part}")) or import_module("hermes_cli.kanban_db")


def _goal(session_id: str) -> Any:
    return import_module("hermes_cli.goals").GoalManager(session_id)


@cache
def _optional(module: str) -> Any:
    return import_module(module) if find_spec(module) else None
