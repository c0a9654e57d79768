"""Socket Mode: envelopes go out over a websocket, and each waits there for its acknowledgement."""

import json
import time
import uuid
from contextlib import suppress

from aiohttp import WSMsgType, web

from belay_regression.slack.directory import APP_ID, Json


class SocketMode:
    def __init__(self) -> None:
        self.opened_at: list[float] = []
        self.closed_at: list[float] = []
        """Both by `time.time()`, one entry a websocket."""
        self.sent = 0
        self.unacknowledged: dict[str, Json] = {}
        self.ack_payloads: list[Json] = []
        self._open: list[tuple[web.WebSocketResponse, web.Request]] = []

    @property
    def connected(self) -> bool:
        return bool(self._open)

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self._open.append((socket, request))
        try:
            await self._greet(socket)
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._acknowledge(json.loads(frame.data))
        finally:
            self._forget(socket)
        return socket

    async def send(self, kind: str, payload: Json, *, retry_attempt: int = 0) -> None:
        envelope: Json = {"envelope_id": str(uuid.uuid4()), "type": kind, "payload": payload}
        envelope["accepts_response_payload"] = kind == "slash_commands"
        if kind == "events_api":
            envelope |= {"retry_attempt": retry_attempt, "retry_reason": "timeout" if retry_attempt else ""}
        self.unacknowledged[envelope["envelope_id"]] = envelope
        self.sent += 1
        if self._open:
            with suppress(ConnectionError):
                await self._open[-1][0].send_json(envelope)

    async def ask_to_refresh(self) -> None:
        """What Slack does every few hours."""
        for socket, _ in list(self._open):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested", "debug_info": {}})

    async def drop(self) -> None:
        """Cuts the connection with no closing handshake, as a network fault does."""
        for socket, request in list(self._open):
            self._forget(socket)
            if request.transport:
                request.transport.abort()

    async def _greet(self, socket: web.WebSocketResponse) -> None:
        # Slack retries what was never acknowledged; here the retry comes with the next connection.
        missed = [envelope for envelope in self.unacknowledged.values() if envelope["type"] == "events_api"]
        self.unacknowledged = {envelope["envelope_id"]: envelope for envelope in missed}
        hello = {"type": "hello", "num_connections": len(self._open), "connection_info": {"app_id": APP_ID}}
        await socket.send_json({**hello, "debug_info": {"approximate_connection_time": 18060}})
        self.opened_at.append(time.time())
        for envelope in missed:
            await socket.send_json({**envelope, "retry_attempt": 1, "retry_reason": "timeout"})

    def _acknowledge(self, ack: Json) -> None:
        if ack.get("payload"):
            self.ack_payloads.append(ack["payload"])
        self.unacknowledged.pop(ack.get("envelope_id", ""), None)

    def _forget(self, socket: web.WebSocketResponse) -> None:
        others = [pair for pair in self._open if pair[0] is not socket]
        if len(others) < len(self._open):
            self.closed_at.append(time.time())
        self._open = others
