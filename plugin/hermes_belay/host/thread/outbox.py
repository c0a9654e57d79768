"""Delivers what a thread is owed: stored first, sent in order, and tried again until it arrives."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ...policy.lifecycle import Stage
from ...store import posts
from ...store.posts import ANSWER, Post
from .. import hermes, private
from ..agenda import Agenda
from ..request import LiveRequest
from .chat import Chat, NotSent, Witness

logger = logging.getLogger("hermes_belay")

_LONGEST_PAUSE_SECONDS = 60
_GIVE_UP_SECONDS = 86_400
_DOUBT_SECONDS = 2
_FIRST_TRY_SECONDS = 15


def new_post(request: LiveRequest, text: str, *, buttons_for: str = "", replaces: str = "") -> Post:
    return Post(uuid.uuid4().hex, request.id, text, time.time(), buttons_for, replaces)


@dataclass
class _Answer:
    """Hermes is delivering it. It gives up after a few seconds, and tells no plugin."""

    text: str
    chat: Chat | None
    at: float
    stored: Post | None = None


class Outbox:
    """Only upkeep sends, and so no two threads send for one request."""

    def __init__(self, agenda: Agenda, on_fault: Callable[[Exception], None]) -> None:
        self._agenda, self._on_fault = agenda, on_fault
        self._changed = threading.Condition()
        self._queues: dict[str, deque[Post]] = {}
        self._pauses: dict[str, float] = {}
        """By request, while its chat refuses."""
        self._answers: dict[str, _Answer] = {}
        self._witness = Witness()

    def owe(self, request: LiveRequest, text: str, **layout: str) -> None:
        """The post is stored with the request's next write. With the store down, it is sent from memory."""
        self.take_up(request, new_post(request, text, **layout))

    def take_up(self, request: LiveRequest, post: Post) -> None:
        request.defer(posts.save, post)
        with self._changed:
            self._queues.setdefault(request.id, deque()).append(post)
        self._agenda.add(request)

    def owes(self, request: LiveRequest) -> bool:
        return request.id in self._queues or request.id in self._answers

    def wait(self, request: LiveRequest, seconds: float) -> None:
        """It returns when all is sent or the chat has refused. Never hold the request's lock here."""
        with self._changed:
            self._changed.wait_for(
                lambda: request.id not in self._queues or request.id in self._pauses, seconds
            )

    def is_due(self, request: LiveRequest) -> bool:
        queue = self._queues.get(request.id)
        return bool(queue and queue[0].not_before <= time.time())

    def send_next(self, request: LiveRequest) -> Post | None:
        """The result is a post that will never arrive."""
        queue, lost = self._queues[request.id], None
        post = queue[0]
        tried = post._replace(tried_at=post.tried_at or time.time())
        try:
            if time.time() > post.created_at + _GIVE_UP_SECONDS:
                raise TimeoutError(f"a post for request {request.id} could not be sent for a day")
            if not private.gateway():
                raise NotSent(may_have_arrived=False)
            if not (chat := Chat.of(request.row)):
                raise LookupError(f"the gateway does not know the thread of request {request.id}")
            request.write(posts.save, tried)  # after a crash, the next process then looks before it sends
            chat.deliver(post)
        except NotSent as refusal:
            pause = self._pauses.get(request.id, 1.0)
            not_before = time.time() + (pause if refusal.retry_after is None else refusal.retry_after)
            queue[0] = (tried if refusal.may_have_arrived else post)._replace(not_before=not_before)
            request.write(posts.save, queue[0])
            with self._changed:
                self._pauses[request.id] = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                self._changed.notify_all()
            return None
        except Exception as error:
            self._on_fault(error)
            lost = post
        request.write(posts.delete, post.id)
        with self._changed:
            self._pauses.pop(request.id, None)
            queue.popleft()
            if not queue:
                del self._queues[request.id]
            self._changed.notify_all()
        return lost

    # The model's own answer

    def expect_answer(self, request: LiveRequest, text: str) -> None:
        """An empty text stands for an answer that leaves nothing to see in the thread."""
        if chat := Chat.of(request.row):
            chat.report_to(self._witness)
        if request.id in self._answers:  # a queued message has had its turn meanwhile
            self.follow_answer(request, is_through=True)
        self._answers[request.id] = _Answer(text, chat, time.time())

    def has_news_of_answer(self, request: LiveRequest) -> bool:
        if not (answer := self._answers.get(request.id)):
            return False
        is_doubtful = self._witness.failed_at > answer.at or time.time() - answer.at > _DOUBT_SECONDS
        return self._is_through(request, answer) or bool(is_doubtful and answer.text and not answer.stored)

    def follow_answer(self, request: LiveRequest, *, is_through: bool = False) -> None:
        """An answer that arrives at once is never stored."""
        with request.lock:
            if not (answer := self._answers.get(request.id)):
                return
            is_through = is_through or self._is_through(request, answer)
            chat = answer.chat if self._is_owed(request, answer, is_through=is_through) else None
            if chat and not answer.stored:
                text, name = hermes.redacted(chat.without_files(answer.text)), ANSWER + uuid.uuid4().hex
                answer.stored = Post(name, request.id, text, answer.at, tried_at=answer.at)
            if chat and answer.stored and not is_through:
                request.write(posts.save, answer.stored)
                return
            if chat and answer.stored:
                if self._witness.failed_at <= answer.at:
                    logger.warning("belay: Hermes never sent an answer (of %.3f); posting it", answer.at)
                self.take_up(request, answer.stored)
                chat.release_hermes_from_answer(answer.at)
            elif answer.stored:
                request.write(posts.delete, answer.stored.id)
            del self._answers[request.id]

    def _is_owed(self, request: LiveRequest, answer: _Answer, *, is_through: bool) -> bool:
        chat = answer.chat
        if not (chat and answer.text) or chat.has_seen(self._witness, answer.text, answer.at):
            return False
        return not is_through or self._witness.failed_at > answer.at or self._is_untried(request, answer)

    def _is_untried(self, request: LiveRequest, answer: _Answer) -> bool:
        """After `!stop` or `!new` Hermes drops an answer on purpose."""
        if not (answer.chat and answer.text) or request.state.stage in (Stage.STOPPED, Stage.DONE):
            return False
        return not (
            self._witness.failed_at > answer.at
            or answer.chat.has_had_any_post(self._witness, answer.at)
            or answer.chat.has_seen(self._witness, answer.text, answer.at)
        )

    def _is_through(self, request: LiveRequest, answer: _Answer) -> bool:
        """Hermes gets some time more to make a first try, since an answer that comes twice does harm too."""
        has_next_turn = any(each.began_at > answer.at for each in request.own_members)
        if not has_next_turn and (request.is_at_work or (answer.chat and answer.chat.is_busy)):
            return False
        return time.time() - answer.at > _FIRST_TRY_SECONDS or not self._is_untried(request, answer)
