"""Reads whether the gateway is at work.

Nothing outside the process says so: the check-mark reaction comes before the session is released, and
`gateway_state.json` misreports it. This is the sandbox's only use of Hermes's private names.
"""

import asyncio
import gc
import json
import os
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType
from typing import Any

_BOLT_LISTENER = "run_ack_function_asynchronously"
_SLACK_CALL = "AsyncBaseClient.api_call"
_TURN_WORKER = "run_sync"
_AGENT_LOOP = "run_conversation"
_sessions: dict[FrameType, str | None] = {}


def answer_questions(port: int) -> None:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(json.dumps(os.environ.get("HERMES_HOME", "")).encode() + b"\n")
        for _ in connection.makefile("rb"):
            connection.sendall(json.dumps(_answer()).encode() + b"\n")


def _answer() -> dict[str, Any]:
    """A missing name is reported, though a gateway that is still starting may yet get it."""
    try:
        runner = sys.modules["gateway.run"]._gateway_runner_ref()
        if (loop := runner and runner._gateway_loop) is None:
            return {"ready": False}
        return asyncio.run_coroutine_threadsafe(_activity(runner), loop).result(timeout=10)
    except Exception as error:
        return {"ready": False, "problem": repr(error)}


async def _activity(runner: Any) -> dict[str, Any]:
    """Runs on the gateway's loop, so that it sees one consistent moment."""
    agents, workers = dict(runner._running_agents), _sessions_in_worker_threads()
    sessions = {*agents, *workers}
    for adapter in runner.adapters.values():
        sessions |= {*adapter._active_sessions, *adapter._pending_messages}
    tasks = [" ".join(_awaited_by(task.get_coro())) for task in asyncio.all_tasks()]
    return {
        "ready": runner._running and not runner._startup_restore_in_progress,
        "sessions": sorted(sessions),
        "unregistered": [
            key for key, agent in agents.items() if workers.get(key) and not hasattr(agent, "interrupt")
        ],
        "events": sum(_BOLT_LISTENER in task.partition(" ")[0] or _SLACK_CALL in task for task in tasks),
    }


def _sessions_in_worker_threads() -> dict[str, bool]:
    """A session maps to True while its agent is in its loop.

    `!stop` and `!new` release a session at once, while its thread goes on to close and store the turn.
    """
    # On Python 3.11, a collection in the middle of reading another thread's frame can crash the process.
    # So can dropping an old value from its `f_locals`, which is why each frame is read only once.
    collects = gc.isenabled()
    gc.disable()
    try:
        stacks = (
            {frame.f_code.co_name: frame for frame, _ in traceback.walk_stack(top)}
            for top in sys._current_frames().values()
        )
        workers = {stack[_TURN_WORKER]: _AGENT_LOOP in stack for stack in stacks if _TURN_WORKER in stack}
        sessions = {
            frame: _sessions[frame] if frame in _sessions else _session_of(frame) for frame in workers
        }
    finally:
        if collects:
            gc.enable()
    _sessions.clear()
    _sessions.update(sessions)
    return {key: workers[frame] for frame, key in sessions.items() if key}


def _session_of(worker: FrameType) -> str | None:
    names = worker.f_locals
    context = getattr(names.get("self"), "_ctx", None)  # From 0.19.1 the worker is a method.
    key: str | None = context.session_key if context else names["session_key"]
    return key


def _awaited_by(coroutine: object) -> Iterator[str]:
    while coroutine is not None:
        yield getattr(coroutine, "__qualname__", "")
        coroutine = getattr(coroutine, "cr_await", None)
