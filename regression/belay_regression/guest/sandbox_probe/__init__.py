"""A Hermes plugin for the sandbox. It registers no hook and changes nothing in Hermes."""

import json
import os
import sys
import threading
import urllib.request
from collections.abc import Callable
from typing import Any

from .activity import answer_questions


def register(ctx: Any) -> None:
    if "BELAY_SANDBOX_TOOLS" not in os.environ:
        return
    for schema in json.loads(_ask("plugin")):
        ctx.register_tool(schema["name"], "scripted_tools", schema, _handler(schema["name"]))
    if "gateway" in sys.argv:
        port = int(os.environ["BELAY_SANDBOX_PROBE_PORT"])
        threading.Thread(target=answer_questions, args=(port,), name="sandbox-probe", daemon=True).start()


def _handler(name: str) -> Callable[..., str]:
    return lambda arguments, **_: _ask(name, json.dumps(arguments).encode())


def _ask(path: str, body: bytes | None = None) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{os.environ['BELAY_SANDBOX_TOOLS']}/{path}", body) as response:
        return str(response.read().decode())
