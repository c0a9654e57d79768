"""Keeps what Slack shows of a request true: the mark on its opening message, and its status message.

Hermes ticks a message when its first turn ends, whatever came of it. That is right for most requests, so the
mark is taken over only from those that go on or end otherwise.
"""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from ...policy.lifecycle import ANSWERED
from ...policy.outcome import RequestOutcome
from ...wording import outcomes
from .. import private
from ..request import LiveRequest
from ..turn import voice_for
from .chat import Chat, NotSent

# Work is long from any of these on.
_LONG_SECONDS, _LONG_CALLS, _LONG_MILESTONES = 300, 30, 2
# Slack allows about 50 edits a minute, so the time alone is renewed only this often.
_CLOCK_SECONDS = 60
# A turn that a message or a restart cuts short is usually followed by another within this time.
_GRACE_SECONDS = 3
_RETRY_SECONDS = 5
_HERMES_MARKS = ("eyes", "white_check_mark", "x")
_ANSWERS_FOR_ITSELF = (RequestOutcome.DONE, RequestOutcome.NOT_FOUND)


@dataclass
class _Shown:
    may_post: bool = False
    """A status message must not arrive under the answer."""
    posting: threading.Lock = field(default_factory=threading.Lock)
    told: object = None
    told_at: float = 0
    not_before: float = 0


class Board:
    def __init__(self) -> None:
        self._shown: defaultdict[str, _Shown] = defaultdict(_Shown)

    def turn_began(self, request: LiveRequest, *, opens: bool, is_private: bool) -> None:
        if request.row.shown:
            self.take_mark(request)
        elif request.row.message_ts and not opens:  # Hermes is through with the message, and has ticked it
            request.set_slack(shown=RequestOutcome.DONE)
        self._shown[request.id].may_post = request.row.platform == "slack" and not is_private

    def before_answer(self, request: LiveRequest) -> None:
        if shown := self._shown.get(request.id):
            shown.may_post = False
            if shown.posting.acquire(timeout=_RETRY_SECONDS):
                shown.posting.release()

    def forget(self, request: LiveRequest) -> None:
        self._shown.pop(request.id, None)

    def take_mark(self, request: LiveRequest) -> None:
        """If Hermes has not finished with the message yet, it leaves the mark to us."""
        if request.row.message_ts and not request.row.shown:
            request.set_slack(shown=RequestOutcome.RUNNING)
        if request.row.message_ts and (chat := Chat.of(request.row)):
            for ts in request.row.message_ts.split():
                chat.keep_hermes_from_marking(ts)

    def status_of(self, request: LiveRequest, *, in_full: bool = False) -> str:
        cost, brief = request.row.cost if in_full else None, request.brief
        return voice_for(request.row.platform).status(
            request.standing, brief.done, brief.plan, request.spend, cost
        )

    def is_true(self, request: LiveRequest) -> bool:
        row, outcome = request.row, request.standing.outcome
        if not row.shown:  # Hermes's own mark
            return (
                not row.message_ts
                or outcome == RequestOutcome.DONE
                or request.state.stage in ANSWERED
                or (outcome == RequestOutcome.RUNNING and request.is_at_work)
            )
        return row.shown == outcome

    def is_due(self, request: LiveRequest) -> bool:
        row, shown, now = request.row, self._shown[request.id], time.time()
        if row.platform != "slack" or now < shown.not_before:
            return False
        outcome = request.standing.outcome
        if outcome == RequestOutcome.INTERRUPTED and now - row.updated_at < _GRACE_SECONDS:
            return False
        is_stale = outcome == RequestOutcome.RUNNING and now - shown.told_at > _CLOCK_SECONDS
        has_news = row.status_ts and (is_stale or shown.told != _news(request))
        return bool(has_news or self._needs_status(request) or not self.is_true(request))

    def show(self, request: LiveRequest) -> None:
        shown = self._shown[request.id]
        try:
            if not (chat := Chat.of(request.row)):
                shown.not_before = time.time() + _CLOCK_SECONDS
                if private.gateway():  # the thread is gone
                    request.set_slack(message_ts=None, status_ts="", shown=None)
            elif self._needs_status(request):
                self._post_status(request, chat, shown)
            else:
                self._update(request, chat, shown)
        except NotSent as refusal:
            shown.not_before = time.time() + (refusal.retry_after or _RETRY_SECONDS)

    def _needs_status(self, request: LiveRequest) -> bool:
        row = request.row
        if row.status_ts is not None or not (self._shown[request.id].may_post and request.is_at_work):
            return False
        is_long = row.model_calls >= _LONG_CALLS or row.seconds_at(time.time()) >= _LONG_SECONDS
        return (is_long or request.brief.milestones >= _LONG_MILESTONES) and row.waiting_since is None

    def _post_status(self, request: LiveRequest, chat: Chat, shown: _Shown) -> None:
        news, text, ts = _news(request), self.status_of(request), ""
        with shown.posting:
            if not shown.may_post:
                return
            try:
                with suppress(PermissionError):
                    ts = chat.show_status(text, request.id)
            except NotSent as refusal:
                if not refusal.may_have_arrived:  # or else a second try could leave two
                    raise
        self.take_mark(request)
        shown.told, shown.told_at = news, time.time()
        request.set_slack(status_ts=ts, shown=request.row.shown or RequestOutcome.RUNNING)
        request.sync()

    def _update(self, request: LiveRequest, chat: Chat, shown: _Shown) -> None:
        row, news, outcome = request.row, _news(request), request.standing.outcome
        is_true = self.is_true(request)
        changes: dict[str, str | None] = {}
        if row.status_ts:
            with suppress(PermissionError):  # somebody has deleted it
                if outcome in _ANSWERS_FOR_ITSELF:
                    changes["status_ts"] = None
                    chat.delete(row.status_ts)
                else:
                    chat.show_status(
                        self.status_of(request),
                        request.id * (outcome == RequestOutcome.RUNNING),
                        row.status_ts,
                    )
            shown.told, shown.told_at = news, time.time()
        if not is_true:
            earlier = {*_HERMES_MARKS, outcomes.MARKS[RequestOutcome(row.shown or outcome)]}
            for ts in (row.message_ts or "").split():
                chat.keep_hermes_from_marking(ts)
                chat.mark(ts, outcomes.MARKS[outcome], earlier)
            changes["shown"] = outcome
        if changes:
            request.set_slack(**changes)
            request.sync()


def _news(request: LiveRequest) -> object:
    return request.standing, [*request.brief.done], request.brief.plan
