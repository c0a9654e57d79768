"""Reads whether the gateway is at work.

Nothing outside the process says so: the check-mark reaction comes before the session is released, and
`gateway_state.json` misreports it. This is the sandbox's only use of Hermes's private names.
"""

import asyncio
import json
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_BOLT_LISTENER = "run_ack_function_asynchronously"
_SLACK_CALL = "AsyncBaseClient.api_call"


def answer_questions(port: int) -> None:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(json.dumps(os.environ.get("HERMES_HOME", "")).encode() + b"\n")
        for _ in connection.makefile("rb"):
            connection.sendall(json.dumps(_answer()).encode() + b"\n")


def _answer() -> dict[str, Any]:
    runner = getattr(sys.modules.get("gateway.run"), "_gateway_runner_ref", lambda: None)()
    loop = getattr(runner, "_gateway_loop", None)
    if loop is None:
        return {"ready": False}
    try:
        return asyncio.run_coroutine_threadsafe(_activity(runner), loop).result(timeout=10)
    except Exception as error:
        return {"ready": False, "problem": repr(error)}


async def _activity(runner: Any) -> dict[str, Any]:
    """Runs on the gateway's loop, so that it sees one consistent moment."""
    sessions = {*runner._running_agents}
    for adapter in runner.adapters.values():
        sessions |= {*adapter._active_sessions, *adapter._pending_messages}
    tasks = [" ".join(_awaited_by(task.get_coro())) for task in asyncio.all_tasks()]
    return {
        "ready": runner._running and not getattr(runner, "_startup_restore_in_progress", False),
        "sessions": sorted(sessions),
        "events": sum(_BOLT_LISTENER in task.partition(" ")[0] or _SLACK_CALL in task for task in tasks),
    }


def _awaited_by(coroutine: object) -> Iterator[str]:
    while coroutine is not None:
        yield getattr(coroutine, "__qualname__", "")
        coroutine = getattr(coroutine, "cr_await", None)
