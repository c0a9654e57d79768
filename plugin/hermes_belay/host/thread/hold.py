"""Holds Slack's messages while an upgrade restarts the gateway, and hands them to Hermes afterwards.

The command places an order and renews it. Whichever gateway finds no order delivers what is held, each
thread's messages in order and one turn at a time. One that has just started first fetches what it missed,
and what has become of the messages that were held.
"""

import asyncio
import json
import logging
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any, ClassVar

from ...slack_history import Json, Refused, is_tombstone
from ...store.held import HeldMessage, HoldFolder, key_of
from ...store.requests import RequestRow
from ...wording import to_people
from .. import hermes, private
from ..turn import Turn
from .slack_app import SlackApp

logger = logging.getLogger("hermes_belay")

_BOOT_TICK_SECONDS, _BUSY_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.01, 0.1, 0.5
_LOOP_SECONDS = 30
_HOUSEKEEPING_SECONDS = 3600
# A message waits this long for the turn before it. Then it cuts in, as it would have without a hold.
_TURN_SECONDS = 120
# The gap begins this much before the hold, since Slack's clock is not ours.
_SKEW_SECONDS = 60
_RECHECK_SECONDS = 5
_LASTING_REFUSALS = ("missing_scope", "not_in_channel", "channel_not_found")
_RECENT = 500
_NAMED = 10
_HELD_EVENTS = ("message", "app_mention", "file_shared")
_FOR_A_RUNNING_TURN = re.compile(r"\s*(?:<@\w+>\s*)?(?:[!/]|/hermes\s+)(?:stop|approve|deny|status)\b", re.I)
_THREAD_TS = re.compile(r"\d+\.\d+")
_THREAD_SESSION = re.compile(r":slack:.*:(?P<channel>\w+):(?P<thread>\d+\.\d+)(:|$)")


class Hold:
    _of_the_process: ClassVar["Hold | None"] = None

    @classmethod
    def shared(
        cls,
        folder: HoldFolder,
        running_turns: Callable[[], list[Turn]],
        guard: Callable[[str], AbstractContextManager[None]],
        announce: Callable[[], None],
    ) -> "Hold":
        """A gateway stops for all the profiles that it serves, so they share the hold of the first."""
        hold = cls._of_the_process = cls._of_the_process or cls(folder, guard, announce)
        hold._turn_sources.append(running_turns)
        return hold

    def __init__(
        self,
        folder: HoldFolder,
        guard: Callable[[str], AbstractContextManager[None]],
        announce: Callable[[], None],
    ) -> None:
        self.order: str | None = None
        self.report: dict[str, object] | None = None
        """The command reads this in the life sign."""
        self._folder, self._guard, self._announce = folder, guard, announce
        self._turn_sources: list[Callable[[], list[Turn]]] = []
        self._watching = threading.Lock()
        self._lock = threading.RLock()
        self._waiting: dict[str, HeldMessage] = {}
        self._handed: dict[str, Future[None]] = {}
        """Hermes has been given these. They stay on disk until their turn has begun."""
        self._blocked_since: dict[str, float] = {}
        self._unaddressed: set[str] = set()
        self._recent: deque[str] = deque(maxlen=_RECENT)
        """These went straight to Hermes."""
        self._missed_since: float | None = None
        """No gateway listened from then on, until this one started."""
        self._caught_up_at: dict[str, float] = {}
        self._unchecked: dict[str, float | None] = {}
        """These may have been edited or deleted unseen. The value says since when Slack has not answered."""
        self._next_check_at = 0.0
        self._deleted: set[str] = set()
        self._unread: list[str] = []
        self._apps: dict[str, SlackApp] = {}
        self._listening_since: float | None = None
        self._has_gap = False

    def delays(self, request: RequestRow) -> bool:
        """A request's next phase waits for the hold's end, and then for the people in its thread."""
        with self._lock:
            if self.order or request.platform != "slack":
                return bool(self.order)
            is_owed = any(_is_in(request, message) for message in self._waiting.values())
            return is_owed or self._is_catching_up(request.profile if request.profile in self._apps else "")

    def watch(self, gives_up_at: float) -> None:
        """It runs for as long as the gateway does, unless no gateway appears."""
        if not self._watching.acquire(blocking=False):
            return
        with self._lock:
            self._waiting = {message.key: message for message in self._folder.waiting()}
            self._unchecked = dict.fromkeys(self._waiting)
            self._missed_since = self._folder.gap()
            self._has_gap = self._missed_since is not None
        housekeeping_at = 0.0
        while (runner := private.gateway()) or time.time() < gives_up_at:
            with self._guard("the hold"):
                if runner and private.event_loop(runner):
                    self._tick(runner)
                    if time.monotonic() >= housekeeping_at:
                        housekeeping_at = time.monotonic() + _HOUSEKEEPING_SECONDS
                        self._folder.forget_settled()
            is_owing = self._waiting or self._has_gap
            if is_owing and not (runner and private.is_serving(runner)):
                time.sleep(_BOOT_TICK_SECONDS)  # the middleware should be in place before the socket opens
            else:
                time.sleep(
                    _BUSY_TICK_SECONDS if self.order or (is_owing and self._apps) else _IDLE_TICK_SECONDS
                )

    def _running_turns(self) -> list[Turn]:
        return [turn for source in self._turn_sources for turn in source()]

    def _is_catching_up(self, profile: str) -> bool:
        return self._missed_since is not None and profile not in self._caught_up_at

    def _tick(self, runner: Any) -> None:
        apps = SlackApp.all_of(runner)
        for profile, app in apps.items():
            if not (profile in self._apps and self._apps[profile].bolt is app.bolt):
                app.listen_first(self._on_request)
                self._apps, self._listening_since = self._apps | {profile: app}, time.time()
        self._follow_order()
        busy: list[str] = []
        behind = [app for profile, app in apps.items() if self._is_catching_up(profile)]
        if not private.is_shutting_down(runner) and (self.order or self._waiting or self._has_gap or behind):
            for app in behind:
                if app.is_connected:
                    self._catch_up(app)
            arrived = [key for key, handing in self._handed.items() if handing.done()]
            sessions, is_reading = _activity(runner)
            self._settle(arrived, sessions)
            ready = {profile: app for profile, app in apps.items() if not self._is_catching_up(profile)}
            if ready and not self.order and private.is_serving(runner):
                if self._has_gap and ready == apps:
                    self._has_gap = False
                    self._folder.close_gap()
                self._check(ready)
                self._deliver(ready, sessions)
            for app in apps.values():
                self._mark(app)
            busy = self._name(sessions, is_reading=is_reading or bool(self._handed))
        elif self.order:
            busy = ["the gateway is starting or stopping"]
        report: dict[str, object] = {
            "order": self.order,
            "hears_slack": bool(apps),
            "other_profiles": sorted(filter(None, apps)),
            "busy": busy if self.order else [],
            "waiting": len(self._waiting),
            "is_catching_up": any(map(self._is_catching_up, apps)),
            "unread": self._unread,
        }
        if report != self.report:
            self.report = report
            self._announce()

    def _follow_order(self) -> None:
        order = self._folder.order()
        with self._lock:
            is_new, self.order = order and not self.order, order
            if is_new:
                self._has_gap = True
                self._folder.settle(key for key in self._recent if key not in self._waiting)
                self._folder.open_gap(max(time.time() - _SKEW_SECONDS, self._listening_since or time.time()))

    # Taking messages in. This runs on the gateway's loop.

    def _on_request(self, profile: str, body: Json) -> object:
        with self._guard("holding a message"), self._lock:
            try:
                if self._keeps(profile, body):
                    told = {"response_type": "ephemeral", "text": to_people.HELD} if "command" in body else ""
                    return hermes.slack_response(200, told)
            except OSError as error:  # it is held in memory, and Slack's retry may reach the next gateway
                logger.warning("belay: a held message could not be stored: %s", error)
                return hermes.slack_response(503, "")
        return None

    def _keeps(self, profile: str, body: Json) -> bool:
        event = body.get("event") or {}
        if "command" not in body and event.get("type") not in _HELD_EVENTS:
            return False
        at = float(event.get("ts") or event.get("event_ts") or time.time())
        # Slack retries what no gateway took, for minutes and in any order, and as it then was.
        is_stale = self._is_catching_up(profile) or at < self._caught_up_at.get(profile, 0)
        if event.get("subtype") in ("message_changed", "message_deleted"):
            return self._takes_change(profile, event, is_stale=is_stale)
        payload = {name: value for name, value in body.items() if name != "token"}
        message = HeldMessage(payload, at, profile=profile)
        if self._folder.knows(message.key) or message.key in self._deleted:
            return True
        is_behind = any(_share_a_thread(message, other) for other in self._waiting.values())
        if (self.order or is_stale or is_behind) and not self._is_awaited(message):
            if is_stale:
                self._unchecked[message.key] = None
            self._keep(message)
            return True
        self._recent.append(message.key)
        if self._has_gap:
            with suppress(OSError):
                self._folder.settle([message.key])
        return False

    def _keep(self, message: HeldMessage) -> None:
        self._waiting[message.key] = message
        self._folder.save(message)

    def _takes_change(self, profile: str, change: Json, *, is_stale: bool) -> bool:
        """Hermes takes the edit of a message that it has never had for a new message."""
        edited = change.get("message") or {}
        key = key_of(profile, str(change.get("channel")), edited.get("ts") or change.get("deleted_ts"))
        is_deleted = not edited or is_tombstone(edited)
        if key in self._handed or key not in self._waiting:
            if is_deleted and (is_stale or self.order):  # a deletion may overtake its message
                self._deleted.add(key)
            return key in self._deleted
        if is_stale and not is_deleted:
            self._unchecked[key] = None
        self._amend(key, None if is_deleted else edited)
        return True

    def _amend(self, key: str, now: Json | None) -> None:
        """A message that is edited or deleted while it waits is answered as it then stands."""
        held = self._waiting[key]
        if now:
            content = {name: now.get(name) for name in ("text", "blocks", "attachments", "files")}
            event = {name: value for name, value in (held.event | content).items() if value is not None}
            self._unaddressed.discard(key)
            self._keep(replace(held, body=held.body | {"event": event}))
            return
        files = {file.get("id") for file in held.event.get("files") or ()}  # each has an event of its own
        shared = (each for each in self._waiting.values() if each.event.get("file_id", "") in files)
        gone = {key, *(each.key for each in shared if each.place == held.place)} - set(self._handed)
        for each in gone:
            del self._waiting[each]
            self._unchecked.pop(each, None)
        self._deleted |= gone
        self._folder.settle(gone)

    def _is_awaited(self, message: HeldMessage) -> bool:
        """A running turn must still get its approval, its answer or its `!stop`."""
        event = message.event
        is_command = _FOR_A_RUNNING_TURN.match(f"{event.get('command', '')} {event.get('text', '')}")
        turns = [turn for turn in self._running_turns() if _is_in(turn.request.row, message)]
        return bool(turns and is_command) or (
            message.kind != "command" and any(map(_waits_for_person, turns))
        )

    def _catch_up(self, slack: SlackApp) -> None:
        began_at = time.time()
        try:
            missed, unread = slack.written_since(self._missed_since or began_at)
            self._note_unread(unread)
            with self._lock:
                for message in missed:
                    with suppress(OSError):
                        if message.key in self._waiting:
                            self._amend(message.key, message.event)
                        elif not (self._folder.knows(message.key) or message.key in self._deleted):
                            self._keep(message)
                    self._unchecked.pop(message.key, None)
        except Exception as error:
            self._note_unread([type(error).__name__])
            raise
        finally:  # a fault here must not hold the bot for ever
            self._caught_up_at[slack.profile] = began_at

    def _note_unread(self, reasons: Iterable[str]) -> None:
        for why in sorted(set(reasons) - set(self._unread))[: _NAMED - len(self._unread)]:
            logger.warning("belay: not all of Slack's history could be read after the restart: %s", why)
            self._unread = [*self._unread, why]

    # Handing messages over

    def _check(self, apps: dict[str, SlackApp]) -> None:
        """Asks Slack, for one message a tick, what has become of it."""
        with self._lock:
            due = [self._waiting[key] for key in self._unchecked if self._waiting[key].profile in apps]
        if not due or time.monotonic() < self._next_check_at:
            return
        message = min(due, key=lambda each: each.at)
        now: Json | None = message.event
        try:
            if message.kind in ("message", "app_mention"):
                now = apps[message.profile].as_it_stands(message)
        except Refused as refusal:
            since = self._unchecked.get(message.key) or time.monotonic()
            if str(refusal) not in _LASTING_REFUSALS and time.monotonic() - since < _TURN_SECONDS:
                with self._lock:  # Slack is as silent about the others
                    self._unchecked = {key: first or since for key, first in self._unchecked.items()}
                self._next_check_at = time.monotonic() + _RECHECK_SECONDS
                return
            self._note_unread([f"conversations.replies: {refusal}"])
        with self._lock, suppress(OSError):
            if self._waiting.get(message.key) is message:  # else it has changed again meanwhile
                self._unchecked.pop(message.key, None)
                if now != message.event:
                    self._amend(message.key, now)

    def _deliver(self, apps: dict[str, SlackApp], sessions: set[str]) -> None:
        """A channel has one message on its way in at a time, since several may belong to one session."""
        with self._lock:
            places = {self._waiting[key].place for key, each in self._handed.items() if not each.done()}
            places |= {self._waiting[key].place for key in self._handed if not self._is_busy(key, sessions)}
            seen = set()
            for message in sorted(self._waiting.values(), key=lambda each: each.at):
                is_next = (message.place, message.thread) not in seen and message.key not in self._handed
                seen.add((message.place, message.thread))
                if message.key in self._unchecked:
                    places.add(message.place)
                is_free = is_next and message.place not in places and message.profile in apps
                if is_free and self._may_enter(message, sessions):
                    places.add(message.place)
                    self._handed[message.key] = apps[message.profile].hand_over(message)

    def _may_enter(self, message: HeldMessage, sessions: set[str]) -> bool:
        if not self._is_busy(message.key, sessions) or self._is_awaited(message):
            return True
        since = self._blocked_since.setdefault(message.key, time.monotonic())
        return time.monotonic() - since > _TURN_SECONDS

    def _is_busy(self, key: str, sessions: set[str]) -> bool:
        message = self._waiting[key]
        return any(
            message.channel in parts and (message.thread in parts or not any(map(_THREAD_TS.match, parts)))
            for parts in (session.split(":") for session in sessions)
        )

    def _settle(self, arrived: Iterable[str], sessions: set[str]) -> None:
        """Once its turn has begun, Hermes has stored a message, and takes it up again after a crash."""
        for key in arrived:
            message = self._waiting[key]
            has_begun = any(_is_in(turn.request.row, message) for turn in self._running_turns())
            if self._is_busy(key, sessions) and not has_begun:
                continue
            with self._lock, self._guard("delivering a held message"):
                del self._waiting[key]
                self._blocked_since.pop(key, None)
                self._unaddressed.discard(key)
                handing = self._handed.pop(key)
                self._folder.settle([key])
                handing.result()
            if message.is_marked:
                with suppress(Refused):
                    self._apps[message.profile].unmark(message)

    def _mark(self, slack: SlackApp) -> None:
        """It marks one message a tick, so that a slow Slack delays nothing else for long."""
        with self._lock:
            own = (each for each in self._waiting.values() if each.profile == slack.profile)
            waiting = sorted(own, key=lambda each: each.at)
        passed_over = {*self._handed, *self._unaddressed, *self._unchecked}
        if not (unmarked := [each for each in waiting if not (each.is_marked or each.key in passed_over)]):
            return
        threads = {*slack.threads(), *((each.channel, each.thread) for each in waiting if each.is_marked)}
        for message in unmarked:
            if slack.will_answer(message, threads):
                with suppress(Refused):
                    slack.mark(message, to_people.HELD)
                with self._lock, suppress(OSError):
                    if current := self._waiting.get(message.key):
                        self._keep(replace(current, is_marked=True))
                return
            self._unaddressed.add(message.key)

    def _name(self, sessions: set[str], *, is_reading: bool) -> list[str]:
        turns = self._running_turns()
        starting = sessions - {turn.request.row.session_key for turn in turns}
        names = sorted({*map(_name_of, turns), *map(_name_of_session, starting)})
        more = [f"{len(names) - _NAMED} more"] if names[_NAMED:] else []
        return [*names[:_NAMED], *more] or ["a message that has just arrived"] * is_reading


def _activity(runner: Any) -> tuple[set[str], bool]:
    """The keys of the sessions that are at work, and whether Hermes is still looking at an event."""

    async def look() -> tuple[set[str], bool]:
        return set(private.busy_sessions(runner)), private.is_reading_slack_event()

    loop: Any = private.event_loop(runner)
    return asyncio.run_coroutine_threadsafe(look(), loop).result(_LOOP_SECONDS)


def _is_in(request: RequestRow, message: HeldMessage) -> bool:
    """A flat conversation has no thread, and nor has a slash command."""
    origin = json.loads(request.origin or "{}")
    threads = {origin.get("thread_id"), message.thread} - {""}
    is_its_bot = message.profile in ("", request.profile)
    return is_its_bot and origin.get("chat_id") == message.channel and len(threads) <= 1


def _share_a_thread(one: HeldMessage, other: HeldMessage) -> bool:
    """A direct conversation may be one session, however its messages are threaded."""
    is_flat = one.channel.startswith("D") and not (one.event.get("thread_ts") or other.event.get("thread_ts"))
    return one.place == other.place and (is_flat or one.thread == other.thread)


def _waits_for_person(turn: Turn) -> bool:
    return bool((member := turn.request.members.get(turn.id)) and member.waits)


def _name_of_session(key: str) -> str:
    found = _THREAD_SESSION.search(key)
    return f"thread {found['thread']} in {found['channel']}" if found else f"session {key}"


def _name_of(turn: Turn) -> str:
    origin = json.loads(turn.request.row.origin or "{}")
    thread = f"thread {origin['thread_id']} in " if origin.get("thread_id") else ""
    place = f"{thread}{origin['chat_id']}" if origin else f"request {turn.request.id}"
    doing = "waits for a person" if _waits_for_person(turn) else "" if turn.has_thread else turn.surface
    return f"{place} ({doing})" if doing else place
