"""A Hermes plugin that notes each hook in `hooks.log`, and acts only on a request that has its word in it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

_WORD = "witnessed"
_OBSERVED = """
    pre_gateway_dispatch on_session_start pre_api_request post_api_request post_tool_call post_llm_call
    on_session_end
""".split()


def register(ctx: Any) -> None:
    for hook in _OBSERVED:
        ctx.register_hook(hook, _noting(hook))
    ctx.register_hook("pre_llm_call", _add_context)
    ctx.register_hook("pre_tool_call", _block)
    ctx.register_hook("transform_tool_result", _mark_result)
    ctx.register_hook("transform_llm_output", _mark_answer)
    ctx.register_command("witness", lambda words: f"The witness heard: {words}")


def _noting(hook: str) -> Callable[..., None]:
    def note(**_: object) -> None:
        with (Path(os.environ["HERMES_HOME"]) / "hooks.log").open("a") as log:
            print(hook, file=log)

    return note


def _add_context(user_message: object = "", **_: object) -> dict[str, str] | None:
    return {"context": "A note from a plugin."} if _WORD in str(user_message) else None


def _block(args: object = None, **_: object) -> dict[str, str] | None:
    return {"action": "block", "message": "A plugin forbids this."} if f"{_WORD}-block" in str(args) else None


def _mark_result(args: object = None, **_: object) -> str | None:
    return "A plugin replaced this result." if f"{_WORD}-result" in str(args) else None


def _mark_answer(response_text: str = "", **_: object) -> str | None:
    return f"{response_text} Signed by a plugin." if _WORD in response_text else None
