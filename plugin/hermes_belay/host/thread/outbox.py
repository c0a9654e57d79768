"""Delivers what the plugin owes a thread: stored first, sent in order, and tried again until it arrives."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable

from ...store import posts
from ...store.posts import Post
from ..request import LiveRequest
from .chat import Chat, NotSent

_LONGEST_PAUSE_SECONDS = 60
_GIVE_UP_SECONDS = 86_400


def new_post(request: LiveRequest, text: str, *, buttons_for: str = "", replaces: str = "") -> Post:
    return Post(uuid.uuid4().hex, request.id, text, time.time(), buttons_for, replaces)


class Outbox:
    def __init__(
        self, in_background: Callable[[str, Callable[[], None]], None], on_fault: Callable[[Exception], None]
    ) -> None:
        self._in_background = in_background
        self._on_fault = on_fault
        self._changed = threading.Condition()
        self._queues: dict[str, deque[Post]] = {}
        """By request. Each has a thread for as long as it is here."""
        self._delayed: set[str] = set()

    def send(self, request: LiveRequest, post: Post) -> None:
        """It returns once the post is stored. With the store down, the post is sent from memory."""
        request.write(posts.save, post)
        with self._changed:
            if request.id not in self._queues:
                self._queues[request.id] = deque()
                self._in_background("post", lambda: self._send_all(request))
            self._queues[request.id].append(post)

    def owes(self, request: LiveRequest) -> bool:
        return request.id in self._queues

    def wait(self, request: LiveRequest, seconds: float) -> None:
        """It returns when all is sent or the chat has refused. Never hold the request's lock here."""
        with self._changed:
            self._changed.wait_for(lambda: not self.owes(request) or request.id in self._delayed, seconds)

    def _send_all(self, request: LiveRequest) -> None:
        while post := self._next(request):
            try:
                self._send_until_settled(request, post)
            except Exception as error:
                self._on_fault(error)
            request.write(posts.delete, post.id)

    def _next(self, request: LiveRequest) -> Post | None:
        with self._changed:
            self._delayed.discard(request.id)
            if queue := self._queues[request.id]:
                return queue.popleft()
            del self._queues[request.id]
            self._changed.notify_all()
            return None

    def _send_until_settled(self, request: LiveRequest, post: Post) -> None:
        pause = 1.0
        while time.time() < post.created_at + _GIVE_UP_SECONDS:
            time.sleep(max(0, post.not_before - time.time()))
            if not (chat := Chat.of(request.row)):
                raise LookupError(f"the gateway does not know the thread of request {request.id}")
            tried = post._replace(tried_at=post.tried_at or time.time())
            request.write(posts.save, tried)  # after a crash, the next process then looks before it sends
            try:
                chat.deliver(post)
                return
            except NotSent as refusal:
                wait = pause if refusal.retry_after is None else refusal.retry_after
                post = (tried if refusal.may_have_arrived else post)._replace(not_before=time.time() + wait)
            request.write(posts.save, post)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            with self._changed:
                self._delayed.add(request.id)
                self._changed.notify_all()
        raise TimeoutError(f"a post for request {request.id} could not be sent for a day")
