"""Answers each model call from the script whose cue it carries."""

import asyncio
import json
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from aiohttp import web

from belay_regression.model.call import ModelCall, Purpose
from belay_regression.model.conversation import Conversation, Script
from belay_regression.model.provider import ANTHROPIC_PATH, ApiMode
from belay_regression.model.reply import Reply, ToolUse, fail, new_id, say
from belay_regression.model.validity import always_thinks, signature_for, transcript_fault
from belay_regression.model.wire import WIRES
from belay_regression.model.wire.base import Usage, Wire

NO_SCRIPT = "No script matches this conversation."
_MAX_BODY_BYTES = 256 * 2**20
_BYTES_PER_TOKEN = 4
_OUTPUT_TOKENS = 10


class ModelServer:
    def __init__(self) -> None:
        self.calls: list[ModelCall] = []
        self.faults: list[str] = []
        """Transcripts that were rejected, and scripts that raised."""
        self.unscripted = Conversation("", lambda _call: say(NO_SCRIPT))
        self.wraps_hidden_tools = True
        """Like a real model, reach through `tool_call` the tools that Hermes hides behind it."""
        self.adapt_tool: Callable[[ToolUse], ToolUse] = lambda tool: tool
        """A real model reads the tools that it is offered. This does that for a script's calls."""
        self.prices: dict[str, dict[str, str]] = {}
        """By model, what `/v1/models` gives as its `pricing`: dollars a token, in OpenRouter's form."""
        self.prices_release: threading.Event | None = None
        """That answer is held back until this is set."""
        self._conversations: list[Conversation] = []

    def script(self, cue: str, script: Script, *, opening: bool = False) -> Conversation:
        """Of several cues in a transcript the latest wins.

        With `opening`, only the first message counts. That suits a subagent, whose goal is quoted
        to its parent along with the result.
        """
        conversation = Conversation(cue, script, opening=opening)
        self._conversations.append(conversation)
        return conversation

    def app(self) -> web.Application:
        app = web.Application(client_max_size=_MAX_BODY_BYTES)
        for wire in WIRES:
            for root in ("", ANTHROPIC_PATH):
                app.router.add_post(root + wire.path, partial(self._handle, wire))
        app.router.add_get("/v1/models", self._list_models)
        return app

    async def _list_models(self, request: web.Request) -> web.Response:
        if not self.prices:
            raise web.HTTPNotFound
        if not request.headers.get("Authorization"):
            raise web.HTTPUnauthorized
        while self.prices_release and not self.prices_release.is_set() and request.transport:
            await asyncio.sleep(0.02)
        return web.json_response(
            {"data": [{"id": name, "pricing": each} for name, each in self.prices.items()]}
        )

    async def _handle(self, wire: Wire, request: web.Request) -> web.StreamResponse:
        raw = await request.read()
        call = wire.read(json.loads(raw) | dict(request.match_info))
        call.headers = {name.lower(): value for name, value in request.headers.items()}
        self.calls.append(call)
        reply = call.reply = self._reply_to(wire, call)
        while reply.release and not reply.release.is_set() and request.transport:
            await asyncio.sleep(0.02)
        if reply.body is not None:
            kind = (
                "text/event-stream" if call.body.get("stream") and reply.status == 200 else "application/json"
            )
            headers = {"Content-Type": kind} | {name.title(): value for name, value in reply.headers.items()}
            return web.Response(body=reply.body.encode(), status=reply.status, headers=headers)
        if reply.status != 200:
            kind = "invalid_request_error" if reply.status < 500 else "api_error"
            error = {"type": "error", "error": {"type": kind, "message": reply.text}}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        call.tokens = reply.tokens or len(raw) // _BYTES_PER_TOKEN + _OUTPUT_TOKENS
        usage = Usage(call.tokens - _OUTPUT_TOKENS, _OUTPUT_TOKENS, reply.cached)
        reply = replace(reply, tools=tuple(self._as_sent(tool, call) for tool in reply.tools))
        if call.api_mode != ApiMode.RESPONSES:
            reply = replace(reply, text=reply.commentary + reply.text)
        if always_thinks(call):
            reply = replace(reply, reasoning=reply.reasoning or "Thinking.", signature=signature_for(call))
        if not call.body.get("stream"):
            return web.json_response(wire.whole(reply, usage))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):  # Hermes hangs up when it is interrupted
            await response.prepare(request)
            await response.write("".join(wire.stream(reply, usage)).encode())
            await response.write_eof()
        return response

    def _reply_to(self, wire: Wire, call: ModelCall) -> Reply:
        if call.purpose == Purpose.STEP and (fault := wire.fault(call) or transcript_fault(call.messages)):
            self.faults.append(fault)
            return fail(400, fault)
        try:
            return self._conversation_of(call).answer(call)
        except Exception:
            self.faults.append(traceback.format_exc())
            return fail(400, "the script raised an exception")

    def _conversation_of(self, call: ModelCall) -> Conversation:
        # Newest first, so that a cue that is registered again gets its new script.
        cued = [(at, each) for each in reversed(self._conversations) if (at := each.cue_position(call))]
        return max(cued, key=lambda pair: pair[0])[1] if cued else self.unscripted

    def _as_sent(self, tool: ToolUse, call: ModelCall) -> ToolUse:
        tool = self.adapt_tool(tool)
        if self.wraps_hidden_tools and tool.name not in call.tools and "tool_call" in call.tools:
            tool = ToolUse("tool_call", {"name": tool.name, "arguments": tool.arguments}, tool.id)
        return replace(tool, id=tool.id or new_id("call"))
