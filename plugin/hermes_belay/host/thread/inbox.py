"""Follows people's messages from Hermes's door to the model, so that one that a restart loses is known."""

import json
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

from ...store import unread
from ...store.unread import Unread
from ...store.writer import Store
from .. import hermes, private
from ..events import Cause, Place, cause_of, origin_of
from ..request import remember
from ..turn import Turn
from .chat import Chat

_UNWRITTEN_SECONDS = 0.25  # most messages reach the model sooner, and then cost no write


class Inbox:
    def __init__(self, store: Store, wake: Callable[[], None]) -> None:
        self._store, self._wake = store, wake
        self._lock = threading.Lock()
        self._marked: OrderedDict[str, str] = OrderedDict()
        self._bots: OrderedDict[str, None] = OrderedDict()
        self._unread: dict[str, tuple[Unread, Chat]] = {}
        self._stored: dict[str, Unread] = {}
        self._chats: dict[str, Chat | None] = {}
        """Of the running turns, by their ids."""

    @property
    def is_open(self) -> bool:
        return bool(self._unread or self._stored)

    @property
    def is_fresh(self) -> bool:
        return any(key not in self._stored for key in list(self._unread)) and not self._store.trouble

    def note(self, runner: Any, event: Any, session_key: str, *, may_be_lost: bool) -> None:
        """It runs on the gateway's loop, for a message to a thread that is idle."""
        source = event.source
        chat = Chat(runner, source, session_key)
        with self._lock:
            if source.platform.value == "slack" and private.marks(chat.adapter, event.message_id):
                remember(self._marked, session_key, event.message_id)
            # Before 0.19.1, only Slack's own event says so.
            if source.is_bot or (isinstance(event.raw_message, dict) and event.raw_message.get("bot_id")):
                remember(self._bots, str(source.user_id or ""), None)
            if may_be_lost and not private.has_agent(runner, session_key):
                self._add(chat)
        self._wake()

    def is_bot(self, place: Place) -> bool:
        return bool(place.origin) and json.loads(place.origin or "{}")["user_id"] in self._bots

    def has_message(self, session_key: str) -> bool:
        return session_key in self._unread

    def read(self, session_key: str) -> str | None:
        """The model now sees the thread's message. The result is its `ts`, if Hermes has marked it."""
        with self._lock:
            self._unread.pop(session_key, None)
            ts = self._marked.pop(session_key, None)
        self._wake()
        return ts

    def look(self, turns: Iterable[Turn]) -> None:
        """No hook tells of a message that comes during a turn."""
        if not (runner := private.gateway()):
            return
        running = [turn for turn in turns if turn.has_thread]
        self._chats = {turn.id: self._chats.get(turn.id) or Chat.of(turn.request.row) for turn in running}
        with self._lock:
            for turn in running:
                if (chat := self._chats[turn.id]) and chat.session_key not in self._unread:
                    waiting = private.waiting_texts(chat.adapter, chat.session_key, turn.loop.agent)
                    if any(cause_of(text)[0] == Cause.MESSAGE for text in waiting):
                        self._add(chat)
            if not private.is_shutting_down(runner):  # or else the thread is idle because the message is lost
                self._unread = {key: each for key, each in self._unread.items() if each[1].is_busy}
            wanted = {key: message for key, (message, _) in self._unread.items()}
        for key in self._stored.keys() - wanted.keys():
            if self._store.attempt(unread.delete, self._stored[key]):
                del self._stored[key]
        for key in wanted.keys() - self._stored.keys():
            if time.time() - wanted[key].at > _UNWRITTEN_SECONDS and self._store.attempt(
                unread.save, wanted[key]
            ):
                self._stored[key] = wanted[key]

    def _add(self, chat: Chat) -> None:
        source, platform = chat.source, chat.source.platform.value
        origin = origin_of(platform, source.chat_id, source.thread_id, source.user_id)
        self._unread[chat.session_key] = (
            Unread(hermes.profile(), chat.session_key, platform, origin, time.time()),
            chat,
        )
