"""Adds up the CPU time inside the belay plugin's hooks, and keeps the total in the home's file `metered`."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_spent = [0.0]


def register(ctx: Any) -> None:
    hooks = sys.modules[f"{sys.modules['_hermes_belay_first_copy'].__name__}.host.hooks"]
    hooks.HOOKS.update({name: _timed(hook, +1) for name, hook in hooks.HOOKS.items()})
    hooks.MIDDLEWARE.update({name: _timed_around(each) for name, each in hooks.MIDDLEWARE.items()})
    total = os.open(Path(os.environ["HERMES_HOME"], "metered"), os.O_WRONLY | os.O_CREAT)
    ctx.register_hook("post_tool_call", lambda **_: os.pwrite(total, b"%20.6f" % _spent[0], 0) and None)


def _timed(function: Callable[..., Any], sign: int) -> Callable[..., Any]:
    def timed(*arguments: Any) -> Any:
        began = time.thread_time()
        try:
            return function(*arguments)
        finally:
            _spent[0] += sign * (time.thread_time() - began)

    return timed


def _timed_around(middleware: Callable[..., Any]) -> Callable[..., Any]:
    return lambda runtime, facts, next_call: _timed(middleware, +1)(runtime, facts, _timed(next_call, -1))
