"""Every name that we use and Hermes does not offer to plugins.

Each belongs to a capability. If a release drops the name, its function gives a fallback value, the log says
so once, and `doctor` fails. Some are optional here, since older releases lack them. So every name is also
listed in `belay_upgrade.survey.needs`, and a later release that lacks one cannot be staged.
"""

import asyncio
import functools
import inspect
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from importlib import import_module
from importlib.util import find_spec
from types import FrameType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F")

logger = logging.getLogger("hermes_belay")
probes: dict[str, str | None] = {}
"""For each capability tried so far: None if it works, or else why not."""

_LONGEST_LINEAGE = 20
_WORKER_NAMES = ("_run_still_current", "source")
_SLACK_HANDLERS = {
    "message": "_handle_slack_message",
    "file_shared": "_handle_slack_file_shared",
    "command": "_handle_slash_command",
}


def _capability(name: str, fallback: F) -> Callable[[Callable[P, T]], Callable[P, T | F]]:
    def decorate(function: Callable[P, T]) -> Callable[P, T | F]:
        @functools.wraps(function)
        def probed(*args: P.args, **kwargs: P.kwargs) -> T | F:
            try:
                result = function(*args, **kwargs)
            except (AttributeError, ImportError, LookupError, TypeError) as error:
                if not probes.get(name):
                    logger.warning("belay: this Hermes lacks the capability %s: %r", name, error)
                probes[name] = repr(error)
                return fallback
            probes.setdefault(name, None)
            return result

        return probed

    return decorate


@_capability("direct_tools", None)
def keep_directly_callable(tools: Iterable[str]) -> None:
    """Otherwise tool search hides them. The list is also in every platform's default toolset."""
    core = import_module("toolsets")._HERMES_CORE_TOOLS
    core.extend([tool for tool in tools if tool not in core])


@_capability("agent", None)
def loop_frame() -> FrameType:
    """The frame is that of the agent loop which has called this thread's hook or middleware."""
    for frame in _stack(sys._getframe()):
        if frame.f_code.co_name == "run_conversation" and "agent" in frame.f_locals:
            return frame
    raise LookupError("no run_conversation frame holds an agent")


def agent_and_message(frame: FrameType | None) -> tuple[Any, object]:
    return (frame.f_locals["agent"], frame.f_locals.get("user_message")) if frame else (None, None)


def is_running(frame: FrameType) -> bool:
    """Only a finished frame can be cleared. To walk another thread's stack can crash Python 3.11."""
    try:
        frame.clear()
    except RuntimeError:
        return True
    return False


def is_background_review() -> bool:
    return threading.current_thread().name == "bg-review"


@_capability("allowance", None)
def allowance(agent: Any) -> int:
    return int(agent.max_iterations)


@_capability("api_key", None)
def api_key(agent: Any) -> object:
    return agent.api_key


@_capability("compressions", 0)
def compressions(agent: Any) -> int:
    return int(agent.context_compressor.compression_count)


@_capability("todos", ())
def todos(agent: Any) -> tuple[tuple[str, str], ...]:
    """Each item is a text and its status."""
    return tuple((str(item["content"]), str(item["status"])) for item in agent._todo_store.read())


@_capability("parent_turn", "")
def parent_turn_id(agent: Any) -> str:
    return str(agent._parent_turn_id)


@_capability("session_lineage", ())
def earlier_session_ids(agent: Any, session_id: str) -> tuple[str, ...]:
    """A session had these ids before its compressions, newest first."""
    earlier: list[str] = []
    sessions = agent._session_db
    row = sessions.get_session(session_id) if sessions else None
    while row and row["parent_session_id"] and len(earlier) < _LONGEST_LINEAGE:
        row = sessions.get_session(row["parent_session_id"])
        if not row or row["end_reason"] != "compression":
            break
        earlier.append(row["id"])
    return tuple(earlier)


@_capability("shown_text", "")
def streamed_text(agent: Any) -> str:
    """A stream has already shown this much of the latest response, or Hermes's word of a halt."""
    if not agent.stream_delta_callback:
        return ""
    return str(agent._current_streamed_assistant_text or guardrail_halt(agent) or "")


@_capability("shown_text", None)
def without_reasoning(agent: Any, text: str) -> str:
    """Some models write their reasoning into the text, between tags."""
    return str(agent._strip_think_blocks(text))


@_capability("shown_text", False)
def was_shown_between_steps(agent: Any, text: str) -> bool:
    """Hermes 0.17 shows all such text or none. Later ones choose, and keep track for the turn."""
    if agent.interim_assistant_callback is None:
        return False
    return not hasattr(agent, "_interim_text_was_delivered") or bool(agent._interim_text_was_delivered(text))


@_capability("guardrail", None)
def guardrail_halt(agent: Any) -> tuple[str, str, int] | None:
    """Hermes has halted the turn, with this code, for this tool, after this many calls."""
    halt = agent._tool_guardrail_halt_decision
    return (str(halt.code), str(halt.tool_name), int(halt.count)) if halt else None


@_capability("jobs", dict[str, str]())
def running_jobs() -> dict[str, str]:
    """The commands of Hermes's background processes, by id."""
    jobs = import_module("tools.process_registry").process_registry.list_sessions()
    return {job["session_id"]: job["command"] for job in jobs if job["status"] == "running"}


@_capability("jobs", False)
def job_reports_back(job_id: str) -> bool:
    job = import_module("tools.process_registry").process_registry.get(job_id)
    return bool(job and (job.notify_on_complete or job.watch_patterns))


@_capability("interrupt_tool", False)
def is_interrupted() -> bool:
    return bool(import_module("tools.interrupt").is_interrupted())


@_capability("journal_mode", None)
def journal_chooser() -> Callable[[Any], object]:
    return functools.partial(import_module("hermes_state").apply_wal_with_fallback, db_label="belay.db")


@_capability("interrupt_tool", None)
def interrupt_thread(thread_id: int, active: bool) -> None:
    import_module("tools.interrupt").set_interrupt(active, thread_id)


@_capability("interrupt_model", None)
def interrupt_agent(agent: Any, active: bool) -> None:
    (agent.interrupt if active else agent.clear_interrupt)()


@_capability("gateway", None)
def gateway() -> Any:
    """This process may run a gateway. It makes itself known before it is fully built."""
    module = sys.modules.get("gateway.run")
    is_imported = module is not None and not getattr(module.__spec__, "_initializing", False)
    runner = module._gateway_runner_ref() if module and is_imported else None
    return runner if runner and "_draining" in vars(runner) else None


@_capability("gateway", None)
def confirm_gateway(runner: Any) -> None:
    """A hook has been given this runner, so if `gateway` finds none, that is no proof that there is none."""
    if gateway() is not runner:
        raise LookupError(f"gateway.run does not lead to the running {type(runner).__module__}")


@_capability("early_stop", False)
def is_turn_discarded() -> bool:
    """The gateway has given up the turn that this thread runs."""
    if not (names := _worker_names()):
        raise LookupError("no run_sync frame runs this turn")
    return not names["_run_still_current"]()


@_capability("sender", None)
def turn_source(session_key: str) -> Any:
    """Hermes describes the message that began this turn so."""
    if names := _worker_names():
        return names["source"]
    for top in sys._current_frames().values():  # from 0.22 a hook runs in a thread of its own
        for frame in _stack(top):
            context = _context_of(frame) if frame.f_code.co_name == "run_sync" else None
            if context and context.session_key == session_key and context._run_still_current():
                return context.source
    return None


def _worker_names() -> Mapping[str, Any] | None:
    for frame in _stack(sys._getframe()):
        if frame.f_code.co_name == "run_sync":
            context = _context_of(frame)
            return {name: getattr(context, name) for name in _WORKER_NAMES} if context else frame.f_locals
    return None


def _context_of(worker: FrameType) -> Any:
    """From 0.19.1 the gateway's worker is a method, and keeps its names in a context."""
    return getattr(worker.f_locals.get("self"), "_ctx", None)


@_capability("gateway", None)
def event_loop(runner: Any) -> Any:
    return runner._gateway_loop


@_capability("gateway", False)
def is_serving(runner: Any) -> bool:
    return bool(runner._running and not runner._draining and not runner._startup_restore_in_progress)


@_capability("gateway", False)
def is_shutting_down(runner: Any) -> bool:
    return bool(runner._draining or not runner._running)


@_capability("gateway", "")
def session_key(runner: Any, source: Any) -> str:
    return str(runner._session_key_for_source(source))


@_capability("gateway", None)
def adapter(runner: Any, source: Any) -> Any:
    by_profile = getattr(runner, "_delivery_adapter_for", None) or getattr(
        runner, "_adapter_for_source", None
    )
    return by_profile(source) if by_profile else runner.adapters.get(source.platform)


@_capability("gateway", None)
def thread_metadata(runner: Any, source: Any) -> Any:
    return runner._thread_metadata_for_source(source)


@_capability("continuation", None)
def is_idle(runner: Any, adapter: Any, key: str) -> bool:
    return key not in runner._running_agents and not any(
        each in adapter._active_sessions for each in _adapters_keys(key)
    )


def _adapters_keys(key: str) -> tuple[str, str]:
    """On 0.19 the adapter of a profile that the gateway serves calls that profile `main`."""
    return key, f"agent:main:{key.split(':', 2)[-1]}"


@_capability("continuation", False)
def has_agent(runner: Any, key: str) -> bool:
    return key in runner._running_agents


@_capability("continuation", ())
def waiting_texts(adapter: Any, key: str, agent: Any) -> tuple[str, ...]:
    """These wait for the running turn's next step, or for its end."""
    queued = adapter and next(filter(None, map(adapter._pending_messages.get, _adapters_keys(key))), None)
    folded = (agent._pending_steer, getattr(agent, "_pending_redirect", None)) if agent else ()
    return tuple(filter(None, [queued and (queued.text or "a file"), *folded]))


@_capability("redelivery", None)
def forget_failed_answers(session_key: str, since: float) -> None:
    """From 0.19, Hermes would post at its next start an answer that it could not deliver."""
    if find_spec("gateway.delivery_ledger"):
        ledger = import_module("gateway.delivery_ledger")
        query = "SELECT obligation_id FROM delivery_obligations WHERE session_key = ? AND created_at >= ?"
        with closing(ledger._connect()) as db:
            failed = db.execute(f"{query} AND state = 'failed'", (session_key, since)).fetchall()
        for (obligation,) in failed:
            ledger.mark_delivered(obligation)


@_capability("continuation", False)
def is_authorised(runner: Any, source: Any) -> bool:
    return bool(runner._is_user_authorized(source))


@_capability("buttons", None)
def slack_client(adapter: Any, source: Any) -> Any:
    if "team_id" in inspect.signature(adapter._get_client).parameters:
        return adapter._get_client(source.chat_id, team_id=getattr(source, "scope_id", None))
    return adapter._get_client(source.chat_id)


@_capability("buttons", ())
def slack_clients(adapter: Any) -> Iterable[Any]:
    """After a restart, a turn that no message began posts through the app's client, not its workspace's."""
    return [adapter._app.client, *adapter._team_clients.values()] if adapter._app else []


@_capability("continuation", "")
def identity_prompt(adapter: Any, source: Any) -> str:
    """From 0.19.1 the Slack adapter tells the model its own name with each message."""
    build = getattr(adapter, "_build_identity_prompt", None)
    return str(build(getattr(source, "scope_id", None) or "")) if build else ""


@_capability("private_replies", True)
def owes_private_reply(runner: Any, channel: str, user_id: str) -> bool:
    """Hermes shows its first post after a slash command to the sender alone, if that comes soon enough."""
    served = (each.items() for each in adapters_by_profile(runner).values())
    return any(
        key[-2:] == (channel, user_id) and time.monotonic() - command["ts"] <= adapter._SLASH_CTX_TTL
        for adapters in served
        for platform, adapter in list(adapters)
        if platform.value == "slack"
        for key, command in list(adapter._slash_command_contexts.items())
    )


@_capability("marks", [])
def marks(adapter: Any, ts: str) -> list[object]:
    """Hermes notes each message that it will tick. From 0.19.1 a note has the workspace before the `ts`."""
    return [each for each in list(adapter._reacting_message_ids) if ts in (each, each[-1])]


@_capability("marks", None)
def stop_marking(adapter: Any, ts: str) -> None:
    if adapter:
        adapter._reacting_message_ids.difference_update(marks(adapter, ts))


@_capability("hold", None)
def bolt_app(adapter: Any) -> Any:
    """Nothing is held unless it can be handed over again."""
    handlers = [getattr(adapter, name) for name in _SLACK_HANDLERS.values()]
    return adapter._app if all(handlers) else None


@_capability("hold", dict[str, Any]())
def adapters_by_profile(runner: Any) -> dict[str, Any]:
    """The gateway's own profile has no name here."""
    return {"": runner.adapters, **runner._profile_adapters}


def profile_scope(profile: str) -> Any:
    """Inside it Hermes reads that profile's config and secrets, as it does for the profile's own events."""
    home = import_module("hermes_cli.profiles").get_profile_dir(profile)
    return import_module("gateway.run")._profile_runtime_scope(home)


async def take_slack_event(adapter: Any, kind: str, body: dict[str, Any]) -> None:
    """From 0.19 an event's handler is also given what surrounds the event."""
    handler = getattr(adapter, _SLACK_HANDLERS.get(kind, _SLACK_HANDLERS["message"]))
    await handler(*(body.get("event", body), body)[: len(inspect.signature(handler).parameters)])


@_capability("hold", dict[str, tuple[Any, str]]())
def slack_teams(adapter: Any) -> dict[str, tuple[Any, str]]:
    """Each workspace has a client, and a user who is the bot."""
    own_ids = adapter._team_bot_user_ids
    return {team: (client, own_ids[team]) for team, client in adapter._team_clients.items()}


@_capability("hold", True)
def slack_socket_is_open(adapter: Any, run: Callable[[Any], object]) -> bool:
    return bool(adapter._handler and run(adapter._handler.client.is_connected()))


@_capability("hold", False)
def slack_listens(adapter: Any, channel: str, is_mentioned: bool, has_session: bool) -> bool:
    if (allowed := adapter._slack_allowed_channels()) and channel not in allowed:
        return False
    is_free = channel in adapter._slack_free_response_channels() or not adapter._slack_require_mention()
    return is_mentioned or is_free or (has_session and not adapter._slack_strict_mention())


@_capability("continuation", ())
def busy_sessions(runner: Any) -> tuple[str, ...]:
    """Call it on the gateway's loop."""
    adapters = (each for served in adapters_by_profile(runner).values() for each in served.values())
    queues = ((*each._active_sessions, *each._pending_messages) for each in adapters)
    return (*runner._running_agents, *(key for keys in queues for key in keys))


def is_reading_slack_event() -> bool:
    """Call it on the gateway's loop. Bolt runs each of Hermes's listeners as a task of this name."""
    names = (getattr(task.get_coro(), "__name__", "") for task in asyncio.all_tasks())
    return "run_ack_function_asynchronously" in names


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
