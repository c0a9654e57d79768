"""All that the plugin knows about one running turn."""

import json
import threading
from dataclasses import dataclass, field
from enum import StrEnum
from types import FrameType
from typing import Any

from ..policy.calls import Call
from ..policy.ladder import Ladder
from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint
from ..policy.situation import Situation, Surface
from ..settings import Mode, Settings
from ..store.schema import RequestStatus
from ..wording.inert import inert
from ..wording.to_people import NotFound, Voice
from . import hermes
from .ledger import Grant, Ledger
from .notebook import Notebook
from .record import Record


class Cause(StrEnum):
    MESSAGE = "message"
    PHASE = "phase"
    GOAL = "goal"
    WAKE_UP = "wake_up"
    RESTART = "restart"
    SUBAGENT = "subagent"
    KANBAN = "kanban"


@dataclass(frozen=True)
class Ending:
    """The plugin's own answer. Hermes may ask for another step, and then gets the same."""

    text: str
    reason: str
    """An `ExitReason`, or the name of a rule."""
    status: RequestStatus | None = None
    """What becomes of the request; None leaves it as it is."""
    nonce: str = ""
    """Of the continuation that follows."""


@dataclass
class Step:
    """The latest call to the model."""

    id: str = ""
    number: int = 0
    """By Hermes's count."""
    note: str = ""
    text: str = ""
    """What the model said beside its tool calls."""
    in_flight: bool = False
    failed: bool = False
    answered: bool = False
    """It asked for no tool."""

    @property
    def has_text(self) -> bool:
        return self.answered and bool(self.text.strip())


@dataclass(eq=False)
class Turn:
    id: str
    task_id: str
    session_id: str
    cause: Cause
    ledger: Ledger
    ladder: Ladder
    record: Record
    agent: Any
    frame: FrameType | None
    limit: int | None
    """Hermes's allowance when the turn began."""
    compressions: int
    grant: Grant | None = None
    checkpoint: Checkpoint | None = None
    """The latest, which may be from an earlier turn."""
    shows_checkpoint: bool = False
    """At the next step."""
    held_back: bool = False
    thread_id: int = field(default_factory=threading.get_ident)
    step: Step = field(default_factory=Step)
    notebook: Notebook = field(default_factory=Notebook)
    calls: dict[str, list[tuple[Call, dict[str, Any]]]] = field(default_factory=dict)
    """Those under way, by id, each with its telemetry row."""
    tool_threads: list[int] = field(default_factory=list)
    waits: int = 0
    """How many approvals and answers it is waiting for."""
    unstarted_children: int = 0
    finishes: int = 0
    yielded: tuple[Checkpoint, str | None] | None = None
    """The checkpoint, and its id if it was stored."""
    stop: Stop | None = None
    """An end that was decided between steps."""
    ending: Ending | None = None
    dead_ends: list[NotFound] = field(default_factory=list)
    alerted: set[str] = field(default_factory=set)
    card_is_closed: bool = False
    made_card: bool = False
    cut_short_at: float | None = None
    interrupted_threads: set[int] = field(default_factory=set)
    interrupted_agent: bool = False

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
    def voice(self) -> Voice:
        platform = self.ledger.row.platform
        return Voice(lambda text: inert(hermes.redacted(text), platform), self.surface)

    def take_stock(self) -> None:
        """Brings what the rules read up to date with the ledger."""
        self.situation.spend = self.ledger.spend
        self.situation.promised = self.ledger.promised(self.grant)
        self.situation.grant_left = self.grant.left if self.grant else None

    def remember_loops(self) -> None:
        """The request's next turn goes on counting from here."""
        self.ledger.set(loop_state=json.dumps(self.ladder.carry()))

    def record_interventions(self, step: int) -> None:
        for each in self.ladder.take_interventions():
            self.record.event("intervention", each.rule, step=step, action=each.action, applied=each.applied)
