"""A profile's Slack app, as the hold uses it. Its methods block, so never call them on the loop."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ...slack_history import History, Json, Refused, Thread, as_it_stands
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
    profile: str
    """It is empty for the gateway's own."""

    @classmethod
    def all_of(cls, runner: Any) -> dict[str, "SlackApp"]:
        return {
            profile: cls(runner, adapter, bolt, profile)
            for profile, adapters in private.adapters_by_profile(runner).items()
            for platform, adapter in list(adapters.items())
            if platform.value == "slack" and (bolt := private.bolt_app(adapter))
        }

    def listen_first(self, answer: Callable[[str, Json], object]) -> None:
        """Unlike Hermes's own hook, Bolt's middleware also sees what is written in the middle of a turn.

        If `answer` returns a response for Slack, Hermes does not get the request.
        """

        async def middleware(body: Json, next_: Callable[[], Awaitable[object]]) -> object:
            return answer(self.profile, body) or await next_()  # Bolt passes the arguments by their names

        self.bolt.use(middleware)

    @property
    def is_connected(self) -> bool:
        return private.slack_socket_is_open(self.adapter, lambda it: self._start(it).result(_TIMEOUT_SECONDS))

    def hand_over(self, message: HeldMessage) -> Future[None]:
        """Hermes takes it as it takes any event, and decides whether it is addressed and authorised."""
        with self._scope():  # the task inherits it
            return self._start(private.take_slack_event(self.adapter, message.kind, message.body))

    def threads(self) -> list[Thread]:
        """Those in which the bot has a session, latest first."""
        with self._scope():
            entries = self.runner.session_store.list_sessions()
        own = f"agent:{self.profile}:" if self.profile else ""
        origins = (entry.origin for entry in entries if entry.origin and entry.session_key.startswith(own))
        return [(each.chat_id, each.thread_id or "") for each in origins if each.platform.value == "slack"]

    def written_since(self, since: float) -> tuple[list[HeldMessage], set[str]]:
        """The second result says why some of the history was not read."""
        found, unread, known = [], set(), self.threads()
        for team, (client, own_id) in private.slack_teams(self.adapter).items():
            history = History(partial(self._call, client, "GET"), since, known)
            for event in history.messages():
                if event.get("user") != own_id:
                    body = {"team_id": team, "event": event}
                    found.append(HeldMessage(body, float(event["ts"]), profile=self.profile))
            unread |= history.unread
        return found, unread

    def as_it_stands(self, message: HeldMessage) -> Json | None:
        call = partial(self._call, self._client(message), "GET")
        return as_it_stands(call, message.channel, message.thread, message.event["ts"])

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
        if self.profile:
            source.profile = self.profile
        with self._scope():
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

    def _scope(self) -> AbstractContextManager[object]:
        return private.profile_scope(self.profile) if self.profile else nullcontext()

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
