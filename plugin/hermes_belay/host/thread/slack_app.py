"""The gateway's Slack app, as the hold uses it. Its methods block, so never call them on the loop."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ...slack_history import History, Json, Refused, Thread
from ...store.held import HeldMessage
from .. import private

T = TypeVar("T")

_TIMEOUT_SECONDS = 10
_WAITING_MARK = "hourglass_flowing_sand"


@dataclass(frozen=True)
class SlackApp:
    runner: Any
    adapter: Any
    bolt: Any
    """Hermes makes a new one whenever it signs in again."""

    @classmethod
    def of(cls, runner: Any) -> "SlackApp | None":
        adapters = [each for platform, each in list(runner.adapters.items()) if platform.value == "slack"]
        bolt = private.bolt_app(adapters[0]) if adapters else None
        return cls(runner, adapters[0], bolt) if bolt else None

    def listen_first(self, middleware: Callable[..., Awaitable[object]]) -> None:
        """Unlike Hermes's own hook, Bolt's middleware also sees what is written in the middle of a turn."""
        self.bolt.use(middleware)

    @property
    def is_connected(self) -> bool:
        return private.slack_socket_is_open(self.adapter, lambda it: self._start(it).result(_TIMEOUT_SECONDS))

    def hand_over(self, message: HeldMessage) -> Future[None]:
        """Hermes takes it as it takes any event, and decides whether it is addressed and authorised."""
        return self._start(private.take_slack_event(self.adapter, message.kind, message.body))

    def threads(self) -> list[Thread]:
        """Those in which the bot has a session, latest first."""
        origins = (entry.origin for entry in self.runner.session_store.list_sessions() if entry.origin)
        return [(each.chat_id, each.thread_id or "") for each in origins if each.platform.value == "slack"]

    def written_since(self, since: float) -> tuple[list[HeldMessage], set[str]]:
        """The second result says why some of the history was not read."""
        found, unread, known = [], set(), self.threads()
        for team, (client, own_id) in private.slack_teams(self.adapter).items():
            history = History(partial(self._call, client, "GET"), since, known)
            for event in history.messages():
                if event.get("user") != own_id:
                    found.append(HeldMessage({"team_id": team, "event": event}, float(event["ts"])))
            unread |= history.unread
        return found, unread

    def will_answer(self, message: HeldMessage, threads: set[Thread]) -> bool:
        """A channel's other talk is held too, and must get no promise. Nor must a stranger."""
        event, channel = message.event, message.channel
        if message.kind not in ("message", "app_mention") or event.get("bot_id") or not event.get("user"):
            return False
        is_dm = channel.startswith("D")
        source = self.adapter.build_source(
            channel, chat_type="dm" if is_dm else "group", user_id=event["user"]
        )
        own_ids = [own_id for _, own_id in private.slack_teams(self.adapter).values()]
        is_mentioned = any(f"<@{own_id}>" in str(event.get("text")) for own_id in own_ids)
        is_followed = (channel, message.thread) in threads
        is_heard = is_dm or private.slack_listens(self.adapter, channel, is_mentioned, is_followed)
        return is_heard and private.is_authorised(self.runner, source)

    def mark(self, message: HeldMessage, or_else_post: str) -> None:
        """Not every app may add reactions."""
        try:
            self._react(message, "reactions.add")
        except Refused as refusal:
            if str(refusal) != "already_reacted":
                post = {"channel": message.channel, "thread_ts": message.thread, "text": or_else_post}
                self._call(self._client(message), "POST", "chat.postMessage", post)

    def unmark(self, message: HeldMessage) -> None:
        self._react(message, "reactions.remove")

    def _react(self, message: HeldMessage, method: str) -> None:
        where = {"channel": message.channel, "timestamp": message.event["ts"]}
        self._call(self._client(message), "POST", method, where | {"name": _WAITING_MARK})

    def _client(self, message: HeldMessage) -> Any:
        team = private.slack_teams(self.adapter).get(str(message.body.get("team_id")))
        return team[0] if team else self.bolt.client

    def _call(self, client: Any, verb: str, method: str, arguments: Json) -> Json:
        try:
            calling = client.api_call(method, http_verb=verb, params=arguments)
            return dict(self._start(calling).result(_TIMEOUT_SECONDS).data)
        except Exception as error:
            response: Any = getattr(error, "response", None)  # without one, the network failed
            name = response.get("error") if isinstance(getattr(response, "data", None), dict) else None
            raise Refused(name or type(error).__name__) from error

    def _start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        loop: Any = private.event_loop(self.runner)
        return asyncio.run_coroutine_threadsafe(work, loop)
