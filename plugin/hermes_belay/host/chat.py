"""A request's thread in the running gateway. Its methods block, so never call them on the gateway's loop."""

import asyncio
import json
from collections.abc import Coroutine
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, TypeVar

from ..store.requests import RequestRow
from . import private
from .runtime import Runtime

T = TypeVar("T")

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Chat:
    runner: Any
    source: Any
    """Hermes's description of the thread, with the request's own sender."""
    session_key: str

    @classmethod
    def of(cls, request: RequestRow) -> "Chat | None":
        runner = private.gateway()
        if runner is None or not request.origin:
            return None
        sessions = [entry for entry in runner.session_store.list_sessions() if entry.origin]
        # An upgrade may have changed the thread's key.
        found = [entry for entry in sessions if entry.session_key == request.session_key]
        found += [entry for entry in sessions if entry.session_id == request.session_id]
        origin = json.loads(request.origin)
        found = [entry for entry in found if str(entry.origin.chat_id) == origin["chat_id"]]
        if not found:
            return None
        return cls(runner, _sent_by(found[0].origin, origin["user_id"]), found[0].session_key)

    @property
    def adapter(self) -> Any:
        return private.adapter(self.runner, self.source)

    @property
    def is_idle(self) -> bool | None:
        """None if this Hermes does not let us tell."""
        adapter = self.adapter
        return bool(adapter and private.is_serving(self.runner)) and private.is_idle(
            self.runner, adapter, self.session_key
        )

    def is_authorised(self, user_id: str | None = None) -> bool:
        return private.is_authorised(self.runner, _sent_by(self.source, user_id) if user_id else self.source)

    def post(self, text: str) -> None:
        metadata = private.thread_metadata(self.runner, self.source)
        self.run(self.adapter.send(self.source.chat_id, text, metadata=metadata))

    def start_turn_if_idle(self, text: str) -> bool:
        return self.run(self._start_turn_if_idle(text))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        loop: Any = private.event_loop(self.runner)
        return asyncio.run_coroutine_threadsafe(work, loop).result(_PATIENCE_SECONDS)

    async def _start_turn_if_idle(self, text: str) -> bool:
        """On the loop, no message can arrive between the look and the start."""
        if not self.is_idle:
            return False
        base, adapter = import_module("gateway.platforms.base"), self.adapter
        prompt = base.resolve_channel_prompt(
            adapter.config.extra, self.source.chat_id, self.source.parent_chat_id
        )
        await adapter.handle_message(
            base.MessageEvent(text, source=self.source, channel_prompt=prompt, internal=True)
        )
        return True


def post_later(runtime: Runtime, request: RequestRow, text: str) -> None:
    def post() -> None:
        if chat := Chat.of(request):
            chat.post(text)

    runtime.in_background("post", post)


def _sent_by(source: Any, user_id: str) -> Any:
    if not user_id or source.user_id == user_id:
        return source
    return replace(
        source, user_id=user_id, user_name=None, user_id_alt=None, role_authorized=False, is_bot=False
    )
