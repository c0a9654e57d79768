"""Registers the plugin with Hermes."""

import atexit
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from ..policy.calls import OUR_TOOLS
from . import (
    buttons,
    children,
    closing,
    hermes,
    opening,
    phases,
    private,
    recovery,
    slack_blocks,
    stepping,
    tooling,
    tools,
    watchdog,
)
from .hermes import Facts
from .runtime import Runtime
from .tool_schemas import SCHEMAS, TOOLSET

HOOKS: dict[str, Callable[[Runtime, Facts], object]] = {
    "pre_llm_call": opening.on_turn_start,
    "post_api_request": stepping.on_response,
    "api_request_error": stepping.on_provider_error,
    "pre_tool_call": tooling.before_tool,
    "post_tool_call": tooling.after_tool,
    "pre_approval_request": tooling.on_approval_asked,
    "post_approval_response": tooling.on_approval_answered,
    "subagent_start": children.on_child_announced,
    "subagent_stop": children.on_child_stopped,
    "transform_llm_output": closing.on_answer,
    "on_session_end": closing.on_turn_end,
    "on_turn_end": closing.on_turn_end,  # only with our turn-facts patch
    "pre_gateway_dispatch": phases.on_inbound_message,
}
MIDDLEWARE: dict[str, Callable[[Runtime, Facts, Callable[[Any], object]], object]] = {
    "llm_execution": stepping.around_model_call,
    "tool_execution": tooling.around_tool,
}


class _Registration:
    """Only the newest one acts, so that nothing is counted twice when Hermes loads the plugin twice."""

    newest: "_Registration | None" = None

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        _Registration.newest = self

    def hook(self, name: str) -> Callable[..., object]:
        def belay(**facts: Any) -> object:
            with self._runtime.guard(name):
                return HOOKS[name](self._runtime, facts) if self is self.newest else None
            return None

        return belay

    def middleware(self, name: str) -> Callable[..., object]:
        """Unguarded: what the provider or the tool raises has to pass through it."""

        def belay(next_call: Callable[..., object], **facts: Any) -> object:
            return MIDDLEWARE[name](self._runtime, facts, next_call) if self is self.newest else next_call()

        return belay

    def tool(self, name: str) -> Callable[..., str]:
        return lambda arguments, **facts: tools.handle(self._runtime, name, arguments, facts.get("task_id"))

    async def click(self, ack: Callable[[], Awaitable[None]], body: Facts, action: Facts) -> None:
        await ack()
        if self is self.newest:
            self._runtime.in_background("click", lambda: buttons.on_click(self._runtime, body, action))


def attach(ctx: Any) -> None:
    registration = _Registration(shared_runtime())
    for name in OUR_TOOLS:
        ctx.register_tool(name, TOOLSET, SCHEMAS[name], registration.tool(name))
    private.keep_directly_callable(OUR_TOOLS)
    for name in filter(hermes.has_hook, HOOKS):
        ctx.register_hook(name, registration.hook(name))
    for name in MIDDLEWARE:
        ctx.register_middleware(name, registration.middleware(name))
    for action_id in (slack_blocks.CONTINUE, slack_blocks.STOP):
        ctx.register_slack_action_handler(action_id, registration.click)


@cache
def shared_runtime() -> Runtime:
    runtime = Runtime()
    runtime.in_background("watchdog", lambda: watchdog.watch(runtime))
    if recovery.may_be_gateway():
        runtime.in_background("recovery", lambda: recovery.recover(runtime))
    atexit.register(watchdog.on_exit, runtime)
    return runtime
