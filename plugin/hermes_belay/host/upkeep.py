"""One loop over the requests that have something due. Its first pass takes up what a restart left."""

import sys
import time
from collections.abc import Callable
from functools import partial

from ..policy.lifecycle import STARTING, Event, Stage
from ..policy.outcome import RequestStatus, Why
from ..store import posts, requests, turns, unread
from ..wording import to_model
from . import hermes, judge, kanban, lifecycle, private, thread_keys
from .events import Place
from .request import LiveRequest
from .runtime import Runtime
from .thread.chat import Chat

Chore = Callable[[], object]

_BUSY_TICK_SECONDS, _TICK_SECONDS = 0.05, 0.5
_SLOW_LOOK_SECONDS = 5
_WAKE_UP_SECONDS = 30  # Hermes takes about five to notice that a job has ended
_WATCHED_SECONDS = 86_400
_CUT = (Stage.WORKING, Stage.ANSWERING)
BOOT_SECONDS = 600


def is_gateway() -> bool:
    return "gateway" in sys.argv or "gateway.run" in sys.modules or "gateway" in sys.argv[0]


class Upkeep:
    """The loop itself never waits for Slack or a model. A request has one chore at a time, on a thread."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._is_recovering = is_gateway()
        self._inherited: set[str] = set()
        """A dead process left these in the middle of a turn."""
        self._busy: set[str] = set()
        self._begun: dict[str, str | None] = {}
        """By request, the nonce for which its verdict was asked or its next turn started."""
        self._looked_at: dict[str, float] = {}
        self._job_seen_at: dict[str, float] = {}

    def run(self) -> None:
        runtime, pause = self._runtime, _BUSY_TICK_SECONDS
        while True:
            runtime.agenda.wait(pause)
            with runtime.guard("recovery"):
                if self._is_recovering:
                    self._recover()
            with runtime.guard("noting unread messages"):
                runtime.inbox.look(runtime.running_turns())
            watched = runtime.agenda.requests()
            for request in watched:
                if request.id not in self._busy:
                    with runtime.guard("upkeep"):
                        self._tend(request)
            is_hurried = any(map(self._is_hurried, watched)) or self._is_recovering or runtime.inbox.is_fresh
            is_needed = watched or runtime.inbox.is_open or runtime.turns
            pause = _BUSY_TICK_SECONDS if is_hurried else _TICK_SECONDS if is_needed else 3600

    def _is_hurried(self, request: LiveRequest) -> bool:
        """It waits for Hermes to be through with the thread, of which no hook tells."""
        is_recent = time.time() - request.row.updated_at < _SLOW_LOOK_SECONDS
        return is_recent and request.state.stage != Stage.WORKING and not self._has_begun(request)

    def _has_begun(self, request: LiveRequest) -> bool:
        return self._begun.get(request.id, "") == request.row.nonce

    def _tend(self, request: LiveRequest) -> None:
        runtime, mark = self._runtime, self._runtime.agenda.mark
        if chore := self._chore(request):
            self._busy.add(request.id)
            runtime.in_background("upkeep", partial(self._do, request, chore))
        elif self._is_settled(request) and runtime.agenda.drop(request, mark):
            runtime.board.forget(request)
            for notes in (self._begun, self._looked_at, self._job_seen_at):
                notes.pop(request.id, None)

    def _do(self, request: LiveRequest, chore: Chore) -> None:
        try:
            chore()
        except Exception:
            time.sleep(_SLOW_LOOK_SECONDS)  # it is tried again, and must not fill the log
            raise
        finally:
            self._busy.discard(request.id)
        self._runtime.agenda.wake()

    def _chore(self, request: LiveRequest) -> Chore | None:
        """Posts come first, so that nothing is marked done or begun above what the thread is owed."""
        outbox, board = self._runtime.outbox, self._runtime.board
        if outbox.has_news_of_answer(request):
            return partial(self._follow_answer, request)
        if outbox.is_due(request):
            return partial(self._post, request)
        is_free = not (outbox.owes(request) or request.is_at_work)
        return (self._next_move(request) if is_free else None) or (
            partial(board.show, request) if board.is_due(request) else None
        )

    def _is_settled(self, request: LiveRequest) -> bool:
        row, stage = request.row, request.state.stage
        if (
            request.members
            or self._runtime.outbox.owes(request)
            or (request.id in self._inherited and stage in _CUT)
        ):
            return False
        if stage == Stage.ELSEWHERE:
            return time.time() - row.updated_at > _WATCHED_SECONDS
        is_due = row.status == RequestStatus.CONTINUING or stage == Stage.TO_ASK
        return not is_due and self._runtime.board.is_true(request)

    def _next_move(self, request: LiveRequest) -> Chore | None:
        runtime, row = self._runtime, request.row
        stage = Stage.stored_as(row.status, row.due, row.why or "")  # of the same moment as the nonce
        if self._is_recovering and not runtime.store.trouble:
            return None
        if stage in (Stage.AWAITING_JOB, Stage.ELSEWHERE):
            is_due = time.time() - self._looked_at.get(request.id, row.updated_at) > _SLOW_LOOK_SECONDS
            return partial(self._look_elsewhere, request) if is_due else None
        has_died = stage in _CUT and request.id in self._inherited
        if not (has_died or stage in (*STARTING, Stage.JUDGING, Stage.CHECKING, Stage.TO_ASK)):
            return None
        if stage in (Stage.JUDGING, Stage.CHECKING) and self._has_begun(request):
            return None
        chat = Chat.of(row)
        if chat and chat.is_idle is False:
            return None
        if has_died:
            self._inherited.discard(request.id)
            return partial(self._apply, request, row.nonce, Event.DIED)
        if stage == Stage.TO_ASK:
            return partial(self._apply, request, row.nonce, Event.QUESTION_IS_DUE)
        if stage in STARTING:
            return None if runtime.hold.delays(row) else partial(self._start_turn, request, chat, row.nonce)
        self._begun[request.id] = row.nonce
        runtime.in_background("the judge", partial(judge.settle, runtime, request, row.nonce))
        return None

    def _apply(self, request: LiveRequest, nonce: str | None, event: Event, why: str = "") -> None:
        with request.lock:
            if request.row.nonce == nonce and not request.is_at_work:
                lifecycle.apply(self._runtime, request, event, why)

    def _follow_answer(self, request: LiveRequest) -> None:
        """Once the answer has arrived or is stored, the request can wait for its verdict."""
        self._runtime.outbox.follow_answer(request)
        if self._runtime.outbox.is_due(request):  # Hermes has given up, and put a cross on the message
            self._runtime.board.take_mark(request)
        lifecycle.apply(self._runtime, request, Event.DELIVERED)

    def _post(self, request: LiveRequest) -> None:
        if (lost := self._runtime.outbox.send_next(request)) and lost.is_answer:
            lifecycle.apply(self._runtime, request, Event.UNDELIVERED)

    def _start_turn(self, request: LiveRequest, chat: Chat | None, nonce: str | None) -> None:
        """A turn that has begun changes the nonce. So if the thread is idle again with the same, none did."""
        with self._runtime.guard("starting a phase"):
            if chat and chat.is_idle is False:
                return
            if chat and chat.is_idle and self._begun.get(request.id) != nonce and chat.is_authorised():
                with request.lock:
                    if request.row.nonce != nonce:
                        return
                    opening = self._opening(request, nonce or "")
                if chat.start_turn_if_idle(opening):
                    self._begun[request.id] = nonce
                return
        self._apply(request, nonce, Event.FAILED_TO_START)

    def _opening(self, request: LiveRequest, nonce: str) -> str:
        stage, brief = request.state.stage, request.brief
        if stage == Stage.PUSHING:
            return to_model.push(nonce, brief.plan, brief.folded)
        return to_model.phase_opening(
            request.row.phases + (stage == Stage.NEXT_PHASE), nonce, request.checkpoint, brief.folded
        )

    def _look_elsewhere(self, request: LiveRequest) -> None:
        """A job can vanish, and Hermes or a person can close a card, with no word to us."""
        runtime, now, nonce = self._runtime, time.time(), request.row.nonce
        self._looked_at[request.id] = now
        if request.state.stage == Stage.ELSEWHERE:
            request.read_others()  # a Kanban worker may have finished it
            event = Event.CARD_LEFT_WORK
            why = kanban.why_cards_rest(runtime.store.attempt(requests.cards_of, request.id) or ())
        else:
            event, why = Event.JOB_IS_GONE, None if judge.running_for(runtime, request) else Why.UNFINISHED
        if not why or ((chat := Chat.of(request.row)) and not chat.is_idle):
            self._job_seen_at[request.id] = now
        elif (
            now - max(self._job_seen_at.setdefault(request.id, now), request.row.updated_at)
            > _WAKE_UP_SECONDS
        ):
            self._apply(request, nonce, event, why)

    def _recover(self) -> None:
        runtime, store, profile = self._runtime, self._runtime.store, hermes.profile()
        if not ((runner := private.gateway()) and private.is_serving(runner)):
            is_hopeless = not runner and time.time() > runtime.started_at + BOOT_SECONDS
            self._is_recovering = not (private.probes.get("gateway") or is_hopeless)
            return
        if store.trouble:  # the watchdog sees when it is back
            return
        runtime.announce()
        store.attempt(turns.close_killed, store.root_home)
        owed = store.attempt(posts.owed_by, profile, runtime.started_at)
        if owed is None:
            return
        self._is_recovering = False
        for post in owed:
            if request := runtime.requests.find(post.request_id):
                runtime.outbox.take_up(request, post)
        take_stock(runtime)
        for row in store.attempt(requests.unsettled, profile, runtime.started_at) or ():
            request = runtime.requests.of(row)
            with request.lock:
                if request.row.successor:
                    request.share_outcome_of(runtime.requests.last_successor(request))
                    request.sync()
                elif not request.is_at_work:
                    self._inherited.add(request.id)
            job = runtime.requests.last_successor(request)
            runtime.board.take_mark(job)
            runtime.agenda.add(job)
        runtime.has_work.set()


def take_stock(runtime: Runtime) -> None:
    """It runs once, before this process looks for a thread's request: Hermes resumes turns as it starts."""
    with runtime.taking_stock:
        if runtime.has_taken_stock or not thread_keys.follow(runtime):
            return
        runtime.has_taken_stock = True
        for message in runtime.store.attempt(unread.take, hermes.profile(), runtime.started_at) or ():
            place = Place.of_thread(message.platform, message.profile, message.session_key, message.origin)
            request = runtime.requests.open_in(place) or runtime.requests.new(place, message.at)
            lifecycle.apply(runtime, request, Event.MESSAGE_LOST)
