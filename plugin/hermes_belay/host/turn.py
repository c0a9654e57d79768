"""One running turn. Any file reads a part, and its own methods write it. Handlers hold the request's lock."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, NamedTuple

from ..policy.brief import Brief
from ..policy.calls import Call
from ..policy.ladder import Ladder
from ..policy.lifecycle import Stage
from ..policy.outcome import ExitReason
from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint
from ..policy.situation import Situation, Surface
from ..policy.spend import is_overdue
from ..settings import Mode, Settings
from ..store.posts import Post
from ..wording.inert import inert
from ..wording.to_people import SILENCE, NotFound, Voice
from . import hermes, private
from .events import Cause
from .interrupts import Interrupter
from .notebook import Notebook
from .prompt import Prompt
from .request import Grant, LiveRequest
from .telemetry import Telemetry

_DEAD_ENDS_TOLD = 10
_COMPARED = 40

RunningCall = tuple[Call, dict[str, Any]]
"""A tool call with its telemetry row."""


class Step(NamedTuple):
    """The latest call to the model."""

    id: str = ""
    number: int = 0
    """By Hermes's count."""
    text: str = ""
    has_text: bool = False
    """Reasoning does not count."""
    failed: bool = False
    answered: bool = False
    """It asked for no tool."""
    follows_text: bool = False
    """The step before asked for no tool, and Hermes had the model go on."""


@dataclass(frozen=True)
class Ending:
    """The plugin's own answer. Hermes may ask for another step, and then gets the same."""

    text: str
    reason: str
    """An `ExitReason`, or the name of a rule."""
    pauses: bool = False
    """The request stays open, so a person's message may overtake this ending."""
    milestone: Checkpoint | None = None
    post: Post | None = None
    """It is stored already. The plugin will post it, and Hermes delivers `in_its_place`."""
    in_its_place: str = SILENCE
    is_posted: bool = False


def voice_for(platform: str, surface: Surface = Surface.CHAT) -> Voice:
    return Voice(lambda text: inert(hermes.redacted(text), platform), surface)


@dataclass(eq=False)
class Loop:
    """Where Hermes's agent loop stands."""

    agent: Any
    session_id: str
    compressions: int
    frame: FrameType | None = None
    thread_id: int | None = None
    step: Step = Step()
    calls: dict[str, list[RunningCall]] = field(default_factory=dict)
    """Those under way, by id."""

    def runs_in(self, frame: FrameType | None) -> None:
        """Call it on the loop's own thread. Newer Hermes runs hooks on others, and only middleware there."""
        self.frame, self.thread_id = frame, threading.get_ident()

    def begin_step(self, step_id: str, number: int) -> None:
        self.step = Step(step_id, number, follows_text=self.step.answered)

    def end_step(self, *, text: str, has_text: bool, answered: bool) -> None:
        self.step = self.step._replace(text=text, has_text=has_text, answered=answered, failed=False)

    def fail_step(self) -> None:
        self.step = self.step._replace(failed=True)

    def count_new_compressions(self) -> int:
        before, self.compressions = self.compressions, private.compressions(self.agent)
        return max(0, self.compressions - before)

    def follow_session(self, session_id: str) -> None:
        self.session_id = session_id

    def begin_call(self, key: str, call: RunningCall) -> None:
        self.calls.setdefault(key, []).append(call)

    def end_call(self, key: str) -> RunningCall | None:
        running = self.calls.pop(key, [])
        if running[1:]:
            self.calls[key] = running[1:]
        return running[0] if running else None

    def release(self) -> None:
        """A turn may be kept after its end, and must not keep Hermes's whole conversation alive."""
        self.agent = self.frame = None


@dataclass(eq=False)
class Work:
    """What is known of the job itself."""

    checkpoint: Checkpoint | None = None
    """The latest, which may be from an earlier turn."""
    notebook: Notebook = field(default_factory=Notebook)
    dead_ends: tuple[NotFound, ...] = ()
    """Those that the user has not been told of."""
    answer: str | None = None
    """The model's, with what the plugin has added."""
    released: str | None = None
    """What Hermes is about to deliver, once every plugin has had its say."""
    has_progressed: bool = False
    was_pushed: bool = False
    """Hermes has told the model to go on, and nothing has come of it."""
    has_failed_call: bool = False
    """In the latest step."""
    before_step: Checkpoint | None = None
    _last_text: str = ""
    _finishes: int = 0
    _unanswered: int = 0
    _written: tuple[tuple[str, bool], ...] = ()

    def save(self, checkpoint: Checkpoint | None) -> None:
        self.checkpoint = checkpoint

    def begin_step(self, *, is_pushed: bool) -> None:
        self.has_failed_call, self.before_step = False, self.checkpoint
        self.was_pushed |= is_pushed

    def call_returned(self, *, has_failed: bool, is_progress: bool) -> None:
        self.has_failed_call |= has_failed
        self.has_progressed |= is_progress
        self.was_pushed &= not is_progress

    def give_answer(self, text: str) -> None:
        self.answer = text

    def release_answer(self, text: str) -> None:
        self.released = text

    @property
    def is_answer_the_models(self) -> bool:
        """After an empty reply Hermes delivers the model's text of an earlier step, or else a notice."""
        return bool(self._last_text) and (self.answer or "").strip().startswith(self._last_text[:_COMPARED])

    def count_finish(self) -> int:
        self._finishes += 1
        return self._finishes

    def count_unanswered(self) -> int:
        self._unanswered += 1
        return self._unanswered

    def add_written(self, texts: Iterable[tuple[str, bool]], *, continues: bool) -> None:
        """The model wrote these texts in a step, each shown by a stream or not."""
        self._written = (*(self._written if continues else ()), *texts)
        self._last_text = self._written[-1][0] if self._written else self._last_text

    def take_written(self) -> tuple[tuple[str, bool], ...]:
        taken, self._written = self._written, ()
        return taken

    def not_found(self, dead_end: NotFound) -> None:
        self.dead_ends = (*self.dead_ends, dead_end)[-_DEAD_ENDS_TOLD:]

    def take_dead_ends(self) -> tuple[NotFound, ...]:
        taken, self.dead_ends = self.dead_ends, ()
        return taken


@dataclass(eq=False)
class Exit:
    """How the turn will end. The first stop and the first ending win."""

    stop: Stop | None = None
    """An end that was decided between steps."""
    yielded: Checkpoint | None = None
    ending: Ending | None = None

    def ask_to_stop(self, stop: Stop) -> None:
        self.stop = self.stop or stop

    def yield_with(self, checkpoint: Checkpoint) -> None:
        self.yielded = checkpoint

    def take_back_yield(self) -> None:
        self.yielded = self.ending = None

    def end(self, ending: Ending) -> None:
        self.ending = self.ending or ending

    def mark_posted(self) -> None:
        self.ending = self.ending and replace(self.ending, is_posted=True)


@dataclass(eq=False)
class Delegation:
    """What the turn was granted by its parent, and what it has handed on."""

    grant: Grant | None = None
    unstarted_children: int = 0
    """They are charged to the request, and Hermes has not announced them yet."""
    cards: tuple[str, ...] = ()
    """The ids of those that it has made."""
    card_is_closed: bool = False
    card_is_complete: bool = False

    def use_granted_call(self) -> None:
        if self.grant and self.grant.left is not None:
            self.grant.left -= 1

    def expect_children(self, change: int) -> None:
        self.unstarted_children += change

    def mark_card_made(self, id: str) -> None:
        self.cards = (*self.cards, id)

    def mark_card_closed(self, *, is_complete: bool = False) -> None:
        self.card_is_closed, self.card_is_complete = True, is_complete


@dataclass(frozen=True, eq=False, kw_only=True)
class Turn:
    id: str
    task_id: str
    cause: Cause
    limit: int | None
    """Hermes's allowance when the turn began."""
    request: LiveRequest
    """It is charged for the turn."""
    job: LiveRequest
    """The turn works on this one: its own, unless it answers a message in mid-work. They share a lock."""
    brief: Brief
    """The job's, or a subagent's own."""
    ladder: Ladder
    telemetry: Telemetry
    loop: Loop
    work: Work
    exit: Exit
    delegation: Delegation
    interrupter: Interrupter
    prompt: Prompt
    is_private: bool
    """Hermes may show its answer to the sender alone, so the plugin posts nothing of it in the channel."""

    @property
    def situation(self) -> Situation:
        return self.ladder.turn

    @property
    def settings(self) -> Settings:
        return self.situation.settings

    @property
    def surface(self) -> Surface:
        return self.situation.surface

    @property
    def enforces(self) -> bool:
        return self.settings.mode == Mode.ENFORCE

    @property
    def has_thread(self) -> bool:
        return self.surface in (Surface.CHAT, Surface.GOAL)

    @property
    def may_be_silent(self) -> bool:
        return self.cause != Cause.MESSAGE or not hermes.rejects_silence_to_a_person()

    @property
    def voice(self) -> Voice:
        return voice_for(self.request.row.platform, self.surface)

    @property
    def current_limit(self) -> int | None:
        """With the refund patch, Hermes raises its limit by one for each step that it does not charge."""
        return self.limit and (private.allowance(self.loop.agent) or self.limit)

    def refresh_situation(
        self, *, steps: int | None = None, has_tools: bool | None = None, takes_notes: bool | None = None
    ) -> None:
        """What the rules read is brought up to date. The arguments are known only as a step begins."""
        with self.request.lock:
            situation, grant = self.situation, self.delegation.grant
            situation.spend = self.request.spend
            situation.promised = self.request.promised(grant)
            situation.grant_left = grant.left if grant else None
            if steps is not None:
                situation.used = steps - ((self.current_limit or 0) - (self.limit or 0))
            if has_tools is not None:
                situation.has_tools = has_tools
            if takes_notes is not None:
                situation.takes_notes = takes_notes

    def count_wait(self, change: int) -> None:
        for request in {self.request, self.job}:
            request.count_wait(self.id, change)

    def fall_silent(self) -> None:
        """A person has stopped the work. Hermes has told the thread so."""
        if self.enforces and self.has_thread:
            self.exit.end(Ending(SILENCE, ExitReason.INTERRUPTED))

    def cancellation(self) -> Stop | None:
        """The operator's `requests cancel` holds in every mode."""
        if any(request.is_cancelled for request in {self.request, self.job}):
            was_pressed = self.job.was_cancelled_by_button
            why = "someone pressed Stop" if was_pressed else "the operator cancelled this request"
            return Stop(ExitReason.CANCELLED, why)
        if self.surface.is_delegated and self.enforces and self.job.state.stage == Stage.STOPPED:
            return Stop(ExitReason.CANCELLED, "a person stopped the request that this work belongs to")
        if self.job.has_ended and self.enforces:
            return Stop(ExitReason.CANCELLED, "the request that this work belongs to has ended")
        return None

    def reason_to_cut_short(self) -> Stop | None:
        limits = self.settings.request
        if self.enforces and is_overdue(self.request.spend, limits):
            why = f"this request has used its {limits.max_minutes:g} minutes"
            return Stop(ExitReason.REQUEST_BUDGET, why)
        return self.cancellation()
