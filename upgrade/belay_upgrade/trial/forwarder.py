"""Stands between the sandbox and the real model. It alone has the key, and it keeps the cap."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from aiohttp import web

from belay_regression.model import ModelCall, Purpose, say
from belay_regression.model.provider import ANTHROPIC_PATH
from belay_regression.model.wire import WIRES, base
from belay_upgrade.trial.cost import Usage, usage_in
from belay_upgrade.trial.endpoint import Endpoint

TOKENS_A_CALL = Usage(input=10_000, output=1_000)
"""A cap on calls allows this many tokens for each, on average."""
CALLS_A_RUN = 40
_CALL_SECONDS = 900
_PASSED_ON = ("anthropic-version", "anthropic-beta", "accept", "user-agent")
_ABOUT_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")
_FINAL = {
    401: "the key",
    402: "the account's credit",
    403: "the key",
    404: "the address and the model's name",
}
_QUOTED_CHARACTERS = 300


@dataclass
class Exchange:
    """What has passed through in one run of one task."""

    on_call: Callable[[], None]
    withheld: Collection[str] = ()
    """The other tasks' tools. The gateway has them all, since it learns its tools when it starts."""
    calls: list[ModelCall] = field(default_factory=list)
    usage: Usage = Usage()
    error: str | None = None
    """The latest call failed, for this reason."""
    was_capped: bool = False


class Forwarder:
    def __init__(self, endpoint: Endpoint, max_calls: int, tools: Collection[str]) -> None:
        self.exchange = Exchange(lambda: None)
        self.fatal: str | None = None
        """No call can succeed, for this reason."""
        self.has_succeeded = False
        self._endpoint, self._max_calls, self._tools = endpoint, max_calls, tools
        self._calls, self._usage = 0, Usage()

    @property
    def is_spent(self) -> bool:
        used, most = self._usage, self._max_calls
        is_out_of_tokens = used.output >= most * TOKENS_A_CALL.output
        is_out_of_tokens |= used.total - used.output >= most * TOKENS_A_CALL.input
        return self._calls >= most or is_out_of_tokens

    def app(self) -> web.Application:
        app = web.Application(client_max_size=2**24)
        for wire in WIRES:
            for root in ("", ANTHROPIC_PATH):
                app.router.add_post(root + wire.path, partial(self._handle, wire))
        return app

    async def _handle(self, wire: base.Wire, request: web.Request) -> web.Response:
        call, exchange = wire.read(await request.json()), self.exchange
        if call.purpose not in (Purpose.STEP, Purpose.EXHAUSTION):
            return _free_answer(wire, call)
        if strangers := sorted(set(call.tools) - set(self._tools)):
            self.fatal = f"this Hermes offers the model real tools ({', '.join(strangers)}); use another"
        exchange.was_capped |= self.is_spent
        if self.fatal or self.is_spent or len(exchange.calls) >= CALLS_A_RUN:
            return _refusal("The trial allows no more calls.")
        self._calls += 1
        exchange.calls.append(call)
        exchange.on_call()
        try:
            status, kind, body = await self._send(request, call)
        except (aiohttp.ClientError, TimeoutError) as error:
            exchange.error = f"{self._endpoint.url} did not answer ({type(error).__name__})"
            if not self.has_succeeded:
                self.fatal = f"{exchange.error}; check the address"
            return web.Response(status=400 if self.fatal else 502)
        usage = usage_in(body)
        self._usage, exchange.usage = self._usage + usage, exchange.usage + usage
        self._judge(status, body)
        return (
            _refusal(self.fatal) if self.fatal else web.Response(status=status, body=body, content_type=kind)
        )

    async def _send(self, request: web.Request, call: ModelCall) -> tuple[int, str, bytes]:
        """A redirect is not followed, since it could lead the key elsewhere."""
        endpoint, body = self._endpoint, call.body | {"model": self._endpoint.model}
        if call.tools:
            named = zip(call.tools, body["tools"], strict=True)
            body["tools"] = [tool for name, tool in named if name not in self.exchange.withheld]
        if not body.get("tools"):  # providers refuse an empty list, and options about it
            body = {key: value for key, value in body.items() if key not in _ABOUT_TOOLS}
        if endpoint.provider == "openai-codex":
            body.pop("max_output_tokens", None)  # that backend refuses it
        passed_on = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        headers = passed_on | {name.lower(): value for name, value in endpoint.headers.items()}
        async with (
            aiohttp.ClientSession(trust_env=True, timeout=aiohttp.ClientTimeout(_CALL_SECONDS)) as session,
            session.post(endpoint.url, json=body, headers=headers, allow_redirects=False) as response,
        ):
            content = await response.read()
        if len(endpoint.key) >= 8 or (endpoint.key and response.status != 200):  # a short one may be a word
            content = content.replace(endpoint.key.encode(), b"[key]")
        return response.status, response.content_type, content

    def _judge(self, status: int, body: bytes) -> None:
        if status == 200:
            self.has_succeeded, self.exchange.error = True, None
            return
        said = " ".join(body.decode(errors="replace").split())[:_QUOTED_CHARACTERS]
        error = self.exchange.error = f"{self._endpoint.url} answered HTTP {status} ({said})"
        if status in _FINAL:
            self.fatal = f"{error}; check {_FINAL[status]}"
        elif not self.has_succeeded and status < 500 and status != 429:
            self.fatal = f"{error}; check the address and --api-mode, and that the model can call tools"


def _free_answer(wire: base.Wire, call: ModelCall) -> web.Response:
    """Hermes's own calls, such as the one for a title, say nothing about the plugin."""
    reply, usage = say("A trial"), base.Usage(1, 1)
    if call.body.get("stream"):
        return web.Response(text="".join(wire.stream(reply, usage)), content_type="text/event-stream")
    return web.json_response(wire.whole(reply, usage))


def _refusal(message: str) -> web.Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.Response(status=400, text=json.dumps(error), content_type="application/json")
