"""Reads from Slack's history what was written since some moment, as far as the bot's scopes allow."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Json = dict[str, Any]
Thread = tuple[str, str]
"""A channel, and the `ts` of a thread in it or nothing."""

_EVENT_TYPES = {"public_channel": "channel", "private_channel": "group", "mpim": "mpim", "im": "im"}
_WRITTEN = (None, "file_share", "thread_broadcast", "bot_message")
# Slack allows each of the methods about 50 calls a minute.
_MOST_CALLS = 40
_SECONDS = 20
_AT_ONCE = 4


class Refused(Exception):
    """The message is Slack's name for the error, or what went wrong on the way there."""


def as_it_stands(call: Callable[[str, Json], Json], channel: str, thread: str, ts: str) -> Json | None:
    """Returns the message as Slack has it now, or None if it was deleted."""
    where = {"channel": channel, "ts": thread, "oldest": ts, "latest": ts, "inclusive": "true"}
    try:
        found = call("conversations.replies", where)["messages"]
    except Refused as refusal:
        if str(refusal) != "thread_not_found":
            raise
        return None
    return next((each for each in found if each["ts"] == ts and not is_tombstone(each)), None)


def is_tombstone(message: Json) -> bool:
    """Slack leaves one in the place of a deleted message that has replies."""
    return message.get("subtype") == "tombstone"


class History:
    """`call` takes a Web API method and its arguments. `known` are the bot's threads, latest first."""

    def __init__(self, call: Callable[[str, Json], Json], since: float, known: Sequence[Thread]) -> None:
        self.unread: set[str] = set()
        """Why some of the history was not read."""
        self._call, self._since, self._known = call, since, known
        self._lists_all = True
        self._deadline = time.monotonic() + _SECONDS

    def messages(self) -> list[Json]:
        """Each has the form of a `message` event. The oldest comes first."""
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            types = {name: kind for part in pool.map(self._channels, _EVENT_TYPES) for name, kind in part}
            # What the bot may not list, it may still be allowed to read.
            used = [channel for channel, _ in self._known if channel in types or not self._lists_all]
            channels = self._at_most([*used, *types], "conversations")
            tops = dict(zip(channels, pool.map(self._top_of, channels), strict=True))
            threads = self._threads(tops)
            replies = zip(threads, pool.map(self._replies, threads), strict=True)
            pages = [*tops.items(), *((channel, page) for (channel, _), page in replies)]
        found = {
            (channel, each["ts"]): {**each, "channel": channel, "channel_type": types.get(channel, "")}
            for channel, page in pages
            for each in page
            if float(each["ts"]) > self._since and each.get("subtype") in _WRITTEN
        }
        for event in found.values():
            if event.get("thread_ts") == event["ts"]:  # it has become a thread's parent since
                del event["thread_ts"]
        return sorted(found.values(), key=lambda event: float(event["ts"]))

    def _channels(self, kind: str) -> list[tuple[str, str]]:
        """One missing scope would fail a call for several kinds."""
        pages = self._pages("users.conversations", "channels", types=kind, exclude_archived="true")
        return [(channel["id"], _EVENT_TYPES[kind]) for page in pages for channel in page]

    def _top_of(self, channel: str) -> list[Json]:
        """It reads back beyond the moment, since an older message shows whether its thread has news."""
        found: list[Json] = []
        for page in self._pages("conversations.history", "messages", channel=channel):
            found += page
            if not page or float(page[-1]["ts"]) <= self._since:
                break
        return found

    def _threads(self, tops: dict[str, list[Json]]) -> list[Thread]:
        latest = {
            (channel, each["ts"]): float(each.get("latest_reply") or 0)
            for channel, page in tops.items()
            for each in page
        }
        with_news = [thread for thread, at in latest.items() if at > self._since]
        older = [each for each in self._known if each[1] and tops.get(each[0]) and each not in latest]
        # Of the threads that began long ago, only those that the bot has used last are worth a call each.
        return self._at_most([*with_news, *older[: max(0, _MOST_CALLS // 2 - len(with_news))]], "threads")

    def _replies(self, thread: Thread) -> list[Json]:
        where = {"channel": thread[0], "ts": thread[1], "oldest": f"{self._since:.6f}"}
        return [each for page in self._pages("conversations.replies", "messages", **where) for each in page]

    def _at_most(self, items: Iterable[Any], what: str) -> list[Any]:
        distinct = list(dict.fromkeys(items))
        if distinct[_MOST_CALLS:]:
            self.unread.add(f"only {_MOST_CALLS} of {len(distinct)} {what} fit in its rate limit")
        return distinct[:_MOST_CALLS]

    def _pages(self, method: str, field: str, **arguments: str) -> Iterator[list[Json]]:
        more: Json = {}
        try:
            while time.monotonic() < self._deadline:
                answer = self._call(method, {**arguments, "limit": "200", **more})
                yield answer[field]
                if not (cursor := (answer.get("response_metadata") or {}).get("next_cursor")):
                    return
                more = {"cursor": cursor}
            self._lists_all &= field != "channels"
            self.unread.add(f"it took more than {_SECONDS} s")
        except Refused as refusal:
            self._lists_all &= field != "channels"
            if (arguments.get("types"), str(refusal)) == ("mpim", "missing_scope"):
                return  # an app from Hermes 0.17.0's manifest gets no group messages, so it missed none
            if str(refusal) not in ("channel_not_found", "thread_not_found"):  # deleted, or another team's
                self.unread.add(f"{method}: {refusal}")
