"""Registers the plugin with Hermes: each hook's payload becomes an event for one guarded handler."""

import atexit
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from ..policy.calls import OUR_TOOLS
from . import (
    delegation,
    events,
    hermes,
    lifecycle,
    model_call,
    own_tools,
    private,
    tool_call,
    turn_end,
    turn_start,
    watchdog,
)
from .events import E, Payload
from .money import charging
from .runtime import Runtime, logger
from .thread import chat

_ISOLATED = (
    "NOT RUNNING, so no rule or limit holds. It has to run inside Hermes: set plugins.isolation to "
    "in_process, and restart."
)


def _on(event: type[E], handler: Callable[..., object]) -> Callable[..., object]:
    return lambda runtime, payload, *next_call: handler(runtime, events.read(event, payload), *next_call)


HOOKS = {
    "pre_llm_call": _on(events.TurnStart, turn_start.on_turn_start),
    "post_api_request": _on(events.ModelResponse, model_call.on_response),
    "api_request_error": _on(events.ProviderError, model_call.on_provider_error),
    "post_auxiliary_call": _on(events.SideCall, charging.on_side_call),  # later than 0.20
    "pre_tool_call": _on(events.ToolCall, tool_call.before_tool),
    "post_tool_call": _on(events.ToolCall, tool_call.after_tool),
    "pre_approval_request": _on(events.Approval, tool_call.on_approval_asked),
    "post_approval_response": _on(events.Approval, tool_call.on_approval_answered),
    "subagent_start": _on(events.Subagent, delegation.on_child_announced),
    "subagent_stop": _on(events.Subagent, delegation.on_child_stopped),
    "transform_llm_output": _on(events.Answer, turn_end.on_answer),
    "post_llm_call": _on(events.FinalAnswer, turn_end.on_final_answer),
    "on_session_end": _on(events.TurnEnd, turn_end.on_turn_end),
    "on_turn_end": _on(events.TurnEnd, turn_end.on_turn_end),  # only with our turn-facts patch
    "pre_gateway_dispatch": _on(events.InboundMessage, lifecycle.on_message),
}
MIDDLEWARE = {
    "llm_execution": _on(events.ModelCall, model_call.around_model_call),
    "tool_execution": _on(events.ToolCall, tool_call.around_tool),
}


class _Registration:
    """Hermes loads the plugin for each profile that it serves, maybe twice. Only the newest acts."""

    _newest: ClassVar[dict[Runtime, "_Registration"]] = {}

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._newest[runtime] = self

    @property
    def _acts(self) -> bool:
        return self._newest[self._runtime] is self

    def hook(self, name: str) -> Callable[..., object]:
        def belay(**payload: Any) -> object:
            with self._runtime.guard(name):
                return HOOKS[name](self._runtime, payload) if self._acts else None
            return None

        return belay

    def middleware(self, name: str) -> Callable[..., object]:
        """Middleware is not guarded here, because what the provider or tool raises has to pass through."""

        def belay(next_call: Callable[..., object], **payload: Any) -> object:
            return MIDDLEWARE[name](self._runtime, payload, next_call) if self._acts else next_call()

        return belay

    def tool(self, name: str) -> Callable[..., str]:
        return lambda arguments, **ids: own_tools.handle(self._runtime, name, arguments, ids.get("task_id"))

    async def click(self, ack: Callable[[], Awaitable[None]], body: Payload, action: Payload) -> None:
        await ack()
        if self._acts:
            handler = lifecycle.on_stop_click if action["action_id"] == chat.CANCEL else lifecycle.on_click
            self._runtime.in_background("click", lambda: handler(self._runtime, events.click(body, action)))


def attach(ctx: Any, version: str) -> None:
    if hermes.isolates_plugins():
        logger.error("belay: %s", _ISOLATED)
        raise RuntimeError(_ISOLATED)
    runtime = runtime_for(hermes.home(), version)
    runtime.plugin_context = ctx
    registration = _Registration(runtime)
    for name in OUR_TOOLS:
        ctx.register_tool(name, own_tools.TOOLSET, own_tools.SCHEMAS[name], registration.tool(name))
    private.keep_directly_callable(OUR_TOOLS)
    for name in filter(hermes.has_hook, HOOKS):
        ctx.register_hook(name, registration.hook(name))
    for name in MIDDLEWARE:
        ctx.register_middleware(name, registration.middleware(name))
    for action_id in (chat.CONTINUE, chat.STOP, chat.CANCEL):
        ctx.register_slack_action_handler(action_id, registration.click)


@cache
def runtime_for(_home: Path, version: str) -> Runtime:
    runtime = Runtime(version)
    watchdog.start(runtime)
    atexit.register(watchdog.on_exit, runtime)
    return runtime
