"""Keeps a bot busy: a message every 2 s across 10 threads, and one long job."""

import hashlib
import itertools
import re
import threading
from types import TracebackType
from typing import Self

from belay_regression.model import ModelCall, Reply, say, use
from belay_regression.sandbox import Sandbox
from belay_regression.sandbox.bot import Thread

TOOL = "read_record"
_ANSWER = re.compile(r"Answer (\d+)\.")
_FINISHED = "The job is finished."
_STEPS_A_CHECKPOINT = 25


def offer_tool(sandbox: Sandbox) -> None:
    """Call it before the gateway starts."""
    sandbox.offer_tool(TOOL, lambda asked: [{"text": hashlib.sha256(asked["query"].encode()).hexdigest()}])


class Traffic:
    """Inside the block the job takes a step a second, and after it as many as it can."""

    def __init__(self, sandbox: Sandbox, steps: int = 200, threads: int = 10, seconds: float = 2) -> None:
        self.bot, self.steps = sandbox.bot, steps
        self.asked_at: list[float] = []
        self.threads: list[Thread] = []
        self._count, self._seconds = threads, seconds
        self._over = threading.Event()
        self._writer = threading.Thread(target=self._write)

    def __enter__(self) -> Self:
        self.job = self.bot.mention("Read every record.", self._step)
        self.job.wait_for_step(2)
        self._writer.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        self._over.set()
        self._writer.join()
        if error is None:
            self.job.wait_for(_FINISHED)
            self.bot.wait_until(lambda: len(self.waits()) == len(self.asked_at), "every answer")
            self.bot.wait_idle()

    def answers(self, thread: Thread) -> list[tuple[int, float]]:
        found = ((_ANSWER.fullmatch(post.text), post) for post in thread.posts)
        return [(int(match[1]), float(post.ts)) for match, post in found if match]

    def waits(self) -> dict[int, float]:
        return {n: at - self.asked_at[n] for thread in self.threads for n, at in self.answers(thread)}

    def require_all_answered_once_and_in_order(self) -> None:
        for first, thread in enumerate(self.threads):
            got = [number for number, _ in self.answers(thread)]
            assert got == list(range(first, len(self.asked_at), self._count)), (first, got, thread.text)
        assert (self.job.text.count(_FINISHED), len(self.job.model.steps)) == (1, self.steps), self.job.text

    def _step(self, call: ModelCall) -> Reply:
        if call.number >= self.steps:
            return say(_FINISHED)
        if call.number % _STEPS_A_CHECKPOINT == 0:
            return use("checkpoint", decision="finish", done=[f"{call.number} steps"], remaining=["the rest"])
        thought = threading.Event()
        threading.Timer(0 if self._over.is_set() else 1, thought.set).start()
        return use(TOOL, query=hashlib.sha256(str(call.number).encode()).hexdigest()[:12]).after(thought)

    def _write(self) -> None:
        for number in itertools.count():
            text, script = f"Question {number}?", [say(f"Answer {number}.")]
            if number < self._count:
                self.threads.append(self.bot.mention(text, script))
                message = self.threads[-1].opening
            else:
                message = self.threads[number % self._count].reply(text, script)
            self.asked_at.append(float(message.ts))
            if self._over.wait(self._seconds):
                return
