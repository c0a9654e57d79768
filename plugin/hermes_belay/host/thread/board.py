"""Keeps what Slack shows of a request true: the mark on its opening message, and its status message.

Hermes ticks a message when its first turn ends, whatever came of it. That is right for most requests, so the
mark is taken over only from those that go on or end otherwise.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from ...policy.outcome import RequestOutcome, RequestStatus, Standing
from ...wording import outcomes
from ..request import LiveRequest, Requests, remember
from ..turn import voice_for
from .chat import Chat, NotSent

# Work is long from either of these on.
_LONG_SECONDS, _LONG_CALLS = 30, 30
_TICK_SECONDS = 0.5
# Slack allows about 50 edits a minute, so the counts alone are renewed only this often.
_COUNTS_SECONDS = 60
# A turn that a message or a restart cuts short is usually followed by another within this time.
_GRACE_SECONDS = 3
_RETRY_SECONDS = 5
_WATCHED_SECONDS = 86_400
_HERMES_MARKS = ("eyes", "white_check_mark", "x")


@dataclass
class _Watched:
    request: LiveRequest
    is_long: bool = False
    may_post: bool = False
    """A status message must not arrive under the answer."""
    posting: threading.Lock = field(default_factory=threading.Lock)
    told: object = None
    told_at: float = 0
    not_before: float = 0


class Board:
    def __init__(
        self,
        requests: Requests,
        in_background: Callable[[str, Callable[[], None]], None],
        guard: Callable[[str], AbstractContextManager[None]],
    ) -> None:
        self._requests, self._in_background, self._guard = requests, in_background, guard
        self._lock = threading.Lock()
        """It is taken inside a request's, so never take a request's while holding it."""
        self._changed = threading.Event()
        self._watched: dict[str, _Watched] = {}
        self._openings: OrderedDict[str, str] = OrderedDict()
        self._is_running = False

    def heard(self, session_key: str, message_ts: str) -> None:
        """Hermes has put its mark on this message, which may open a request."""
        with self._lock:
            remember(self._openings, session_key, message_ts)

    def turn_began(self, request: LiveRequest, *, opens: bool) -> None:
        with self._lock:
            ts = self._openings.pop(request.row.session_key, None)
        if ts and opens:
            request.set_slack(message_ts=ts)
        self.watch(request, is_new_turn=True)

    def watch(self, request: LiveRequest, *, is_new_turn: bool = False, is_long: bool = False) -> None:
        if request.row.platform != "slack" or not (is_new_turn or is_long or request.row.shown):
            return
        with self._lock:
            watched = self._watched.setdefault(request.id, _Watched(request))
            watched.may_post |= is_new_turn
            watched.is_long |= is_long
            if not self._is_running:
                self._is_running = True
                self._in_background("board", self._run)
        if not is_new_turn:
            self._changed.set()

    def before_answer(self, request: LiveRequest) -> None:
        if watched := self._watched.get(request.id):
            watched.may_post = False
            if watched.posting.acquire(timeout=_RETRY_SECONDS):
                watched.posting.release()

    def take_mark(self, request: LiveRequest) -> None:
        """Call it before Hermes has finished with the message."""
        row = request.row
        if row.message_ts and not row.shown:
            request.set_slack(shown=RequestOutcome.RUNNING)
            if chat := Chat.of(row):
                chat.keep_hermes_from_marking(row.message_ts)
        self.watch(request)

    def status_of(self, request: LiveRequest) -> str:
        last = self._requests.last_successor(request)
        state = last.checkpoint or request.checkpoint
        return voice_for(request.row.platform).status(last.standing, state, last.spend, last.row.cost)

    def _run(self) -> None:
        while True:
            self._changed.wait(_TICK_SECONDS)
            self._changed.clear()
            with self._lock:
                if not (all_watched := list(self._watched.values())):
                    self._is_running = False
                    return
            for watched in all_watched:
                if time.time() >= watched.not_before:
                    self._update(watched)

    def _update(self, watched: _Watched) -> None:
        request = watched.request
        with self._guard("showing a request's status"):
            try:
                self._show(watched)
            except NotSent as refusal:
                watched.not_before = time.time() + (refusal.retry_after or _RETRY_SECONDS)
        last = self._requests.last_successor(request)
        row, outcome = last.row, last.standing.outcome
        with self._lock:
            is_shown = request.row.shown in (None, outcome) and watched.not_before < time.time()
            is_over = is_shown and not (outcome.is_open or last.members) and last.row is row
            if is_over or time.time() - row.updated_at > _WATCHED_SECONDS:
                del self._watched[request.id]

    def _show(self, watched: _Watched) -> None:
        request, now = watched.request, time.time()
        last = self._requests.last_successor(request)
        is_elsewhere = last.row.status == RequestStatus.CONTINUING and not last.members
        if is_elsewhere and now - last.row.updated_at > _RETRY_SECONDS:
            last.sync()  # a Kanban worker may have finished it
        standing = last.standing
        if standing.outcome == RequestOutcome.INTERRUPTED and now - last.row.updated_at < _GRACE_SECONDS:
            return
        if request.row.status_ts is None and self._is_long(watched, standing):
            self._post_status(watched)
        row = request.row
        news = (standing, last.row.phases, last.checkpoint) if row.status_ts else None
        is_stale = standing.outcome == RequestOutcome.RUNNING and now - watched.told_at > _COUNTS_SECONDS
        has_news = news and (news != watched.told or is_stale)
        if not row.shown or not (has_news or row.shown != standing.outcome):
            return
        if not (chat := Chat.of(row)):
            raise NotSent
        if row.status_ts:
            stops = request.id if standing.outcome == RequestOutcome.RUNNING else ""
            with suppress(PermissionError):  # somebody has deleted it
                chat.show_status(self.status_of(request), stops, row.status_ts)
            watched.told, watched.told_at = news, now
        if row.shown != standing.outcome:
            if row.message_ts:
                earlier = {*_HERMES_MARKS, outcomes.MARKS[RequestOutcome(row.shown)]}
                chat.mark(row.message_ts, outcomes.MARKS[standing.outcome], earlier)
            request.set_slack(shown=standing.outcome)
            request.sync()

    def _is_long(self, watched: _Watched, standing: Standing) -> bool:
        request, row = watched.request, watched.request.row
        if standing.outcome != RequestOutcome.RUNNING or not (watched.may_post and request.members):
            return False
        if not (watched.is_long or row.model_calls >= _LONG_CALLS or request.spend.seconds >= _LONG_SECONDS):
            return False
        earlier = [each.request for each in list(self._watched.values()) if each.request.row.status_ts]
        return not any(self._requests.last_successor(each) is request for each in earlier)

    def _post_status(self, watched: _Watched) -> None:
        request, ts = watched.request, ""
        news, text = (request.standing, request.row.phases, request.checkpoint), self.status_of(request)
        with watched.posting:
            if not (watched.may_post and (chat := Chat.of(request.row))):
                return
            try:
                with suppress(PermissionError):
                    ts = chat.show_status(text, request.id)
            except NotSent as refusal:
                if not refusal.may_have_arrived:  # or else a second try could leave two
                    raise
        self.take_mark(request)
        watched.told, watched.told_at = news, time.time()
        request.set_slack(status_ts=ts, shown=request.row.shown or RequestOutcome.RUNNING)
        request.sync()
