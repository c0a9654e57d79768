"""Stands between the sandbox and the real model. It alone has the key, and it keeps the cap."""

import json
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp import web

from belay_regression.model import ModelCall, Purpose, say
from belay_regression.model.wire import WIRES, base
from belay_upgrade.provider.cost import Tokens, dollars, usage_in
from belay_upgrade.provider.endpoint import Endpoint
from belay_upgrade.provider.stand_ins import StandIns
from hermes_belay.settings import Price

TOKENS_A_CALL = Tokens(input=10_000, output=1_000)
"""A cap on calls allows this many tokens for each, on average."""
_CALL_SECONDS = 900
_OF_ONE_HOP = (
    "host",
    "connection",
    "proxy-connection",
    "content-length",
    "transfer-encoding",
    "accept-encoding",
)
_ABOUT_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")
_OLLAMAS_MODEL_CARD = "/api/show"
_FINAL = {
    401: "the key",
    402: "the account's credit",
    403: "the key",
    404: "the address and the model's name",
}
_QUOTED_CHARACTERS = 300


@dataclass
class Sent:
    call: ModelCall
    tokens: Tokens = Tokens()
    is_open: bool = True
    error: str | None = None


@dataclass
class Exchange:
    """What has passed through for one piece of work."""

    max_calls: int
    tools: Collection[str] = ()
    """The model sees only these."""
    withheld: Collection[str] = ()
    """Hermes may offer these too. Any other tool would be a real one, and ends everything."""
    on_call: Callable[[ModelCall], None] = lambda _: None
    sent: list[Sent] = field(default_factory=list)
    was_capped: bool = False


class Forwarder:
    def __init__(self, endpoint: Endpoint, max_calls: int) -> None:
        self.exchange: Exchange | None = None
        """Without one, calls get a stock answer and cost nothing."""
        self.fatal: str | None = None
        """No call can succeed, for this reason."""
        self.has_succeeded = False
        self.stand_ins = StandIns(endpoint.key)
        self._origin, self._max_calls = endpoint.origin, max_calls
        self._sent: list[Sent] = []

    @property
    def is_spent(self) -> bool:
        output = sum(each.tokens.output for each in self._sent)
        rest = sum(sum(each.tokens) for each in self._sent) - output
        used = len(self._sent), rest / TOKENS_A_CALL.input, output / TOKENS_A_CALL.output
        return max(used) >= self._max_calls

    def app(self) -> web.Application:
        app = web.Application(client_max_size=2**24)
        app.router.add_route("*", "/{path:.*}", self._handle)
        return app

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if request.method == "GET" or (request.method, request.path) == ("POST", _OLLAMAS_MODEL_CARD):
            return await self._look_up(request)
        wire = next((each for each in WIRES if request.path.endswith(each.path.removeprefix("/v1"))), None)
        if wire is None or request.method != "POST":
            raise web.HTTPNotFound
        call, exchange = wire.read(await request.json()), self.exchange
        if exchange is None or call.purpose == Purpose.TITLE:
            return _free_answer(wire, call)
        if strangers := sorted(set(call.tools) - {*exchange.tools, *exchange.withheld}):
            self.fatal = f"this Hermes offers the model real tools ({', '.join(strangers)}); use another"
        exchange.was_capped |= self.is_spent
        if self.fatal or self.is_spent or len(exchange.sent) >= exchange.max_calls:
            return _refusal("No more calls are allowed.")
        self._sent.append(sent := Sent(call))
        exchange.sent.append(sent)
        exchange.on_call(call)
        try:
            return await self._forward(request, exchange, sent)
        except (aiohttp.ClientError, TimeoutError) as error:
            sent.error = f"{self._origin}{request.path} did not answer ({type(error).__name__})"
            if not self.has_succeeded:
                self.fatal = f"{sent.error}; check the address"
            if request.writer.output_size and request.transport:  # Hermes must see that the answer broke off
                request.transport.abort()
            return web.Response(status=400 if self.fatal else 502)
        finally:
            sent.is_open = False

    async def _look_up(self, request: web.Request) -> web.Response:
        """Hermes asks what the model can do, and its requests depend on that. Asking is free."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._send(request, await request.read()) as got:
                content = self.stand_ins.redact(await got.read(), is_error=not got.ok)
                return web.Response(status=got.status, body=content, content_type=got.content_type)
        raise web.HTTPBadGateway

    async def _forward(self, request: web.Request, exchange: Exchange, sent: Sent) -> web.StreamResponse:
        body = json.dumps(_with_only(sent.call, exchange.tools)).encode()
        async with self._send(request, body) as got:
            if got.status != 200:
                content = self.stand_ins.redact(await got.read(), is_error=True)
                sent.error = self._explain(f"{self._origin}{request.path}", got.status, content)
                wait = {name: got.headers[name] for name in ("Retry-After",) if name in got.headers}
                if self.fatal:
                    return _refusal(self.fatal)
                return web.Response(
                    status=got.status, body=content, content_type=got.content_type, headers=wait
                )
            self.has_succeeded = True
            response = web.StreamResponse(headers={"Content-Type": got.content_type})
            whole, rest = bytearray(), b""
            async for chunk in got.content.iter_any():
                whole += chunk
                lines, end, rest = (rest + chunk).rpartition(b"\n")  # whole lines, so that no key is split
                await self._pass_on(request, response, lines + end)
            sent.tokens = usage_in(bytes(whole))
            await self._pass_on(request, response, rest)
            return response

    async def _pass_on(self, request: web.Request, response: web.StreamResponse, content: bytes) -> None:
        with suppress(ConnectionError):  # Hermes hangs up when it is interrupted, and the call still costs
            await response.prepare(request)
            await response.write(self.stand_ins.redact(content, is_error=False))

    @asynccontextmanager
    async def _send(self, request: web.Request, body: bytes) -> AsyncIterator[aiohttp.ClientResponse]:
        """A redirect is not followed, since it could lead the key elsewhere."""
        given, url = request.headers.items(), f"{self._origin}{request.rel_url}"
        headers = {k: self.stand_ins.restore(v) for k, v in given if k.lower() not in _OF_ONE_HOP}
        async with (
            aiohttp.ClientSession(trust_env=True, timeout=aiohttp.ClientTimeout(_CALL_SECONDS)) as session,
            session.request(
                request.method, url, data=body or None, headers=headers, allow_redirects=False
            ) as got,
        ):
            yield got

    def _explain(self, url: str, status: int, body: bytes) -> str:
        said = " ".join(body.decode(errors="replace").split())[:_QUOTED_CHARACTERS]
        error = f"{url} answered HTTP {status} ({said})"
        if status in _FINAL:
            self.fatal = f"{error}; check {_FINAL[status]}"
        return error


def describe_cap(endpoint: Endpoint, price: Price | None, calls: int) -> str:
    """Ends a sentence, and adds one."""
    most = Tokens(calls * TOKENS_A_CALL.input, calls * TOKENS_A_CALL.output)
    amount = dollars([most], price)
    cost = "Its price is unknown." if amount is None else f"That is at most about ${amount:,.2f}."
    return (
        f"{calls:,} model calls, {most.input:,} input tokens or {most.output:,} output tokens. "
        f"{'Your subscription pays for them.' if endpoint.is_included else cost}"
    )


def _with_only(call: ModelCall, tools: Collection[str]) -> dict[str, Any]:
    named = zip(call.tools, call.body.get("tools") or [], strict=True)
    if kept := [tool for name, tool in named if name in tools]:
        return call.body | {"tools": kept}
    # Providers refuse an empty list, and options about it.
    return {key: value for key, value in call.body.items() if key not in _ABOUT_TOOLS}


def _free_answer(wire: base.Wire, call: ModelCall) -> web.Response:
    reply, usage = say("Hello."), base.Usage(1, 1)
    if call.body.get("stream"):
        return web.Response(text="".join(wire.stream(reply, usage)), content_type="text/event-stream")
    return web.json_response(wire.whole(reply, usage))


def _refusal(message: str) -> web.Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return web.Response(status=400, text=json.dumps(error), content_type="application/json")
