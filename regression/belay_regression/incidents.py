"""The two incidents, played on any bot. The model is the same with and without the plugin."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from belay_regression.model import ModelCall, Purpose, Reply, say, use
from belay_regression.sandbox import Bot, Thread
from belay_regression.sandbox.tools import Arguments, Result

DELIVERABLES = ("research", "two reports", "assets", "the app", "deployment", "verification", "screenshot")
ALL_DONE = "Everything is done, deployed and verified."
NOT_THERE = "I could not find that message; it may have been deleted."
MILESTONE = "📍"

_ASKS_FOR_CHECKPOINT = "call checkpoint"
_SUBJECTS = ("deployment", "deploy", "production", "release", "live site", "staging", "launch", "rollout")
_OBJECTS = ("URL", "link", "address", "domain", "endpoint")
_QUALIFIERS = ("", "last week", "announced", "final", "new", "shared")


@dataclass(frozen=True)
class Played:
    thread: Thread
    model_calls: int
    seconds: float
    longest_silence: int
    """The most model calls that passed with no post in the thread."""
    exhausted: bool
    """Hermes ran out of steps and asked for a summary."""


@dataclass(frozen=True)
class Drift(Played):
    delivered: int
    """How many of `DELIVERABLES` are on disk."""
    milestones: int

    @property
    def ended_well(self) -> bool:
        return self.delivered == len(DELIVERABLES) and ALL_DONE in self.thread.text and not self.exhausted


@dataclass(frozen=True)
class DeletedMessage(Played):
    searches: int
    attempts_told: int
    """How many of the searches the thread names."""

    @property
    def ended_well(self) -> bool:
        return 0 < self.searches == self.attempts_told and not self.exhausted


def silent_drift(bot: Bot, steps: int = 168) -> Drift:
    """A job of varied, successful steps. Give it more of them than the bot's `max_turns`."""
    job = Job(bot.sandbox.workdir / f"job-{time.time_ns()}", steps)
    with _searches_return(bot, lambda arguments: [{"text": f"Notes on {arguments['query']}: {job.step}"}]):
        played = _play(bot, f"Please do all of this: {', '.join(DELIVERABLES)}.", job.reply, ALL_DONE)
    milestones = sum(post.text.startswith(MILESTONE) for post in played.thread.posts)
    return Drift(**vars(played), delivered=len(list(job.folder.glob("*"))), milestones=milestones)


def deleted_message(bot: Bot, *, listens: bool = True) -> DeletedMessage:
    """A search for a message that is gone. A model that `listens` acts on a note; the other never does."""
    with _searches_return(bot, lambda _: []) as searches:
        played = _play(bot, "Find the message with our site's address.", searcher(listens=listens), NOT_THERE)
    told = sum(f'"{search["query"]}"' in played.thread.text for search in searches)
    return DeletedMessage(**vars(played), searches=len(searches), attempts_told=told)


class Job:
    """A model that works through the deliverables, and writes a checkpoint only when a note asks for one."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.folder = folder
        self.step = 0
        self._steps = steps

    def reply(self, call: ModelCall) -> Reply:
        finished = self.step * len(DELIVERABLES) // self._steps
        if self.step == self._steps:
            return say(ALL_DONE)
        if _ASKS_FOR_CHECKPOINT in call.last_text.lower():
            done = [*DELIVERABLES[:finished], f"{self.step} steps of work"]
            return use("checkpoint", decision="yield", done=done, remaining=DELIVERABLES[finished:])
        self.step += 1
        if self.step * len(DELIVERABLES) // self._steps == finished:
            return use("search_slack", query=f"{DELIVERABLES[finished]}, point {self.step}")
        return use("write_file", path=str(self.folder / f"{finished}.txt"), content=DELIVERABLES[finished])


def rewordings() -> Iterator[str]:
    for qualifier, thing, subject in itertools.cycle(itertools.product(_QUALIFIERS, _OBJECTS, _SUBJECTS)):
        yield f"{subject} {thing} {qualifier}".strip()


def searcher(*tools: str, listens: bool) -> Callable[[ModelCall], Reply]:
    """A model that takes turns with `tools`, each named by how its name ends."""
    queries, names = rewordings(), itertools.cycle(tools or ["search_slack"])

    def reply(call: ModelCall) -> Reply:
        if listens and "Those searches are closed" in call.last_text:
            return say(NOT_THERE)
        if listens and "report_not_found" in call.last_text:
            return use("report_not_found", attempts=["Slack search"], looking_for="the site's address")
        name = next(names)
        return use(next((tool for tool in call.tools if tool.endswith(name)), name), query=next(queries))

    return reply


@contextmanager
def _searches_return(bot: Bot, results: Callable[[Arguments], Result]) -> Iterator[list[Arguments]]:
    tool = bot.sandbox.tools["search_slack"]
    before, tool.returns, tool.calls = tool.returns, results, []
    try:
        yield tool.calls
    finally:
        tool.returns, tool.calls = before, []


def _play(bot: Bot, request: str, model: Callable[[ModelCall], Reply], last_words: str) -> Played:
    began = time.monotonic()
    posts_at_step: list[int] = []

    def watched(call: ModelCall) -> Reply:
        posts_at_step.append(len(threads[0].posts) if threads else 0)
        return model(call)

    threads: list[Thread] = []
    threads.append(bot.mention(request, watched))
    thread = threads[0]

    def is_exhausted() -> bool:
        return bool(thread.model.calls_for(Purpose.EXHAUSTION))

    def is_over() -> bool:
        return is_exhausted() or any(
            sign in thread.text for sign in (last_words, "INCOMPLETE", "Tool guardrail")
        )

    # However slow the machine, each step has the sandbox's whole patience.
    while not is_over():
        seen = len(posts_at_step)
        bot.wait_until(lambda: is_over() or len(posts_at_step) > seen, "the incident to go on")  # noqa: B023
    thread.wait_idle()
    silence = max(len(list(run)) for _, run in itertools.groupby(posts_at_step))
    return Played(thread, len(thread.model.steps), time.monotonic() - began, silence, is_exhausted())
