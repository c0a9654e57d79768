"""A request's life: each stage, each event, and what the one makes of the other."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from ..settings import Continue
from .outcome import ExitReason, RequestStatus, Why
from .rules import Stop
from .rules.budgets import limit_reached
from .saved_state import Checkpoint
from .situation import Situation, Surface

MOST_PUSHES = 2
"""So many automatic messages in a row may bring no progress. Then the thread is asked."""


class Stage(Enum):
    """A value is what is stored: the request's status, and what is due."""

    WORKING = RequestStatus.RUNNING, ""
    ANSWERING = RequestStatus.CONTINUING, "delivery"
    JUDGING = RequestStatus.CONTINUING, "verdict"
    CHECKING = RequestStatus.CONTINUING, "check"
    """The model has yielded after a person wrote, who may have told it to stop."""
    NEXT_PHASE = RequestStatus.CONTINUING, "phase"
    RESUMING = RequestStatus.CONTINUING, "resume"
    PUSHING = RequestStatus.CONTINUING, "push"
    AWAITING_JOB = RequestStatus.CONTINUING, "job"
    ELSEWHERE = RequestStatus.CONTINUING, ""
    """A Kanban worker or Hermes's goal loop goes on with it."""
    TO_ASK = RequestStatus.WAITING, "question"
    ASKED = RequestStatus.WAITING, "click"
    WAITING = RequestStatus.WAITING, ""
    CUT_OFF = RequestStatus.INTERRUPTED, ""
    DENIED = RequestStatus.INTERRUPTED, Why.DENIED
    STOPPED = RequestStatus.INTERRUPTED, Why.STOPPED
    DONE = RequestStatus.DONE, ""
    """It has had its answer, or a failure that `why` names."""
    ENDED = RequestStatus.ENDED, ""

    @classmethod
    def stored_as(cls, status: str, due: str, why: str) -> "Stage":
        """Only a status is certain: an older plugin in another profile may have written it, and no more."""
        if status == RequestStatus.INTERRUPTED:
            due = Why.STOPPED if why == Why.REPLACED else why
        return _STAGES.get((status, due)) or _STAGES.get((status, ""), cls.DONE)


_STAGES: dict[tuple[str, str], Stage] = {stage.value: stage for stage in Stage}


class Event(Enum):
    # A turn begins, or a person's message enters one.
    PHASE_BEGAN = auto()
    WOKEN = auto()
    """By a background job, a goal or a loop."""
    RESUMED = auto()
    """By Hermes after a restart, which wakes finished threads too."""
    MESSAGE = auto()
    HANDED_OVER = auto()
    """Another request carries the work, and this one shares its outcome."""
    # In a turn.
    PLAN_EMPTIED = auto()
    DENIAL = auto()
    YIELD_TAKEN_BACK = auto()
    # A turn ends.
    YIELDED = auto()
    YIELDED_TO_ASK = auto()
    YIELDED_TO_PERSON = auto()
    PAUSED = auto()
    PASSED_ON = auto()
    ANSWERED = auto()
    FINISHED = auto()
    """The plan is empty, and there is nothing for the judge to read."""
    CLOSED = auto()
    """The plan stays as it is: the turn failed, or what follows is for Hermes's goal loop to say."""
    CUT_SHORT = auto()
    END = auto()
    """By a rule, a limit, the operator, or the Stop button under a question."""
    # The judge.
    JUDGED_DONE = auto()
    JUDGED_GOES_ON = auto()
    JUDGED_JOB = auto()
    JUDGED_WAITS = auto()
    JUDGED_STOPPED = auto()
    NO_VERDICT = auto()
    # People.
    STOP = auto()
    CONTINUE = auto()
    # Upkeep.
    DELIVERED = auto()
    UNDELIVERED = auto()
    QUESTION_IS_DUE = auto()
    JOB_IS_GONE = auto()
    CARD_CLOSED = auto()
    CARD_LEFT_WORK = auto()
    """The card is blocked or gone, or the plan has more than the card was for."""
    FAILED_TO_START = auto()
    DIED = auto()
    MESSAGE_LOST = auto()


class Effect(Enum):
    SILENCE = auto()
    """The turn that has begun gets no model call, and posts nothing."""
    CLOSE_PLAN = auto()
    ASK = auto()
    TELL_STOPPED = auto()
    """The last post says that work comes next. The plan is closed too."""
    TELL_NOT_CONTINUED = auto()
    TELL_RESTARTED = auto()
    TELL_MESSAGE_LOST = auto()


@dataclass(frozen=True)
class State:
    stage: Stage = Stage.WORKING
    why: str = ""
    pushes: int = 0
    is_heard: bool = False
    """A person wrote in mid-work, and nothing has settled what they meant."""

    @property
    def is_held(self) -> bool:
        """No more work may start by itself."""
        return self.why == Why.DENIED or self.stage == Stage.STOPPED


@dataclass(frozen=True)
class Facts:
    why: str = ""
    has_plan: bool = False
    is_mid_work: bool = False
    is_judged: bool = False
    may_push: bool = False
    has_progressed: bool = False
    was_steered: bool = False
    """A person's message went into a turn, and Hermes would resume the work without it."""
    has_declined: bool = False
    """Hermes has pushed the model in vain, or the model has answered our push with silence."""


class Move(NamedTuple):
    stage: Stage | None
    """None leaves the state as it is."""
    why: str | None = None
    """None keeps the reason that the request has, unless the event brings one."""
    effect: Effect | None = None


S, E = Stage, Event
STARTING = (S.NEXT_PHASE, S.RESUMING, S.PUSHING)
ANSWERED = (S.ANSWERING, S.JUDGING)
UNDER_WAY = (S.WORKING, *ANSWERED, S.CHECKING, *STARTING, S.AWAITING_JOB)
AT_REST = (S.TO_ASK, S.ASKED, S.WAITING, S.CUT_OFF)
OPEN = (*UNDER_WAY, S.ELSEWHERE, *AT_REST)
_YIELDED = (S.CHECKING, S.NEXT_PHASE, S.RESUMING, S.ELSEWHERE, S.TO_ASK, S.WAITING)
_SILENCE = Move(None, effect=Effect.SILENCE)

TABLE: dict[Event, dict[tuple[Stage, ...], Move]] = {
    E.PHASE_BEGAN: {STARTING: Move(S.WORKING), tuple(S): _SILENCE},
    E.WOKEN: {
        (*ANSWERED, S.AWAITING_JOB, S.ELSEWHERE, S.CUT_OFF, S.DONE): Move(S.WORKING, ""),
        (S.DENIED,): Move(S.WORKING),
        (S.STOPPED,): _SILENCE,
    },
    E.RESUMED: {(S.WORKING, S.ANSWERING, S.ELSEWHERE, S.CUT_OFF): Move(S.WORKING, ""), tuple(S): _SILENCE},
    E.MESSAGE: {OPEN: Move(S.WORKING, "")},
    E.HANDED_OVER: {OPEN: Move(S.DONE)},
    E.PLAN_EMPTIED: {(S.WORKING,): Move(S.WORKING)},
    E.DENIAL: {OPEN: Move(S.WORKING, Why.DENIED)},
    E.YIELD_TAKEN_BACK: {(*_YIELDED, S.DONE): Move(S.WORKING)},
    E.YIELDED: {OPEN: Move(S.NEXT_PHASE)},
    E.YIELDED_TO_ASK: {OPEN: Move(S.TO_ASK)},
    E.YIELDED_TO_PERSON: {OPEN: Move(S.WAITING)},
    E.PAUSED: {(S.WORKING,): Move(S.RESUMING)},
    E.PASSED_ON: {(S.WORKING,): Move(S.ELSEWHERE)},
    E.ANSWERED: {(S.WORKING,): Move(S.ANSWERING)},
    E.FINISHED: {(S.WORKING,): Move(S.DONE, None, Effect.CLOSE_PLAN)},
    E.CLOSED: {(S.WORKING,): Move(S.DONE)},
    E.CUT_SHORT: {(S.WORKING, *_YIELDED): Move(S.CUT_OFF)},
    E.END: {(S.ENDED,): Move(None), tuple(S): Move(S.ENDED)},
    E.JUDGED_DONE: {(S.JUDGING,): Move(S.DONE, None, Effect.CLOSE_PLAN), (S.CHECKING,): Move(S.NEXT_PHASE)},
    E.JUDGED_GOES_ON: {(S.JUDGING,): Move(S.PUSHING), (S.CHECKING,): Move(S.NEXT_PHASE)},
    E.JUDGED_JOB: {(S.JUDGING,): Move(S.AWAITING_JOB), (S.CHECKING,): Move(S.NEXT_PHASE)},
    E.JUDGED_WAITS: {(S.JUDGING,): Move(S.WAITING, ExitReason.QUESTION), (S.CHECKING,): Move(S.TO_ASK)},
    E.JUDGED_STOPPED: {
        (S.JUDGING,): Move(S.STOPPED, Why.STOPPED, Effect.CLOSE_PLAN),
        (S.CHECKING,): Move(S.STOPPED, Why.STOPPED, Effect.TELL_STOPPED),
    },
    E.NO_VERDICT: {ANSWERED: Move(S.DONE, None, Effect.CLOSE_PLAN), (S.CHECKING,): Move(S.TO_ASK)},
    E.STOP: {(*UNDER_WAY, *AT_REST): Move(S.STOPPED, Why.STOPPED)},
    E.CONTINUE: {(S.ASKED,): Move(S.RESUMING, "")},
    E.DELIVERED: {(S.ANSWERING,): Move(S.JUDGING)},
    E.UNDELIVERED: {ANSWERED: Move(S.DONE, Why.UNDELIVERED)},
    E.QUESTION_IS_DUE: {(S.TO_ASK,): Move(S.ASKED, None, Effect.ASK)},
    E.JOB_IS_GONE: {(S.AWAITING_JOB,): Move(S.TO_ASK, Why.UNFINISHED)},
    E.CARD_CLOSED: {(S.ELSEWHERE,): Move(S.DONE)},
    E.CARD_LEFT_WORK: {(S.ELSEWHERE,): Move(S.WAITING)},
    E.FAILED_TO_START: {STARTING: Move(S.WAITING, Why.ABANDONED, Effect.TELL_NOT_CONTINUED)},
    E.DIED: {(S.WORKING, S.ANSWERING): Move(S.CUT_OFF, ExitReason.KILLED, Effect.TELL_RESTARTED)},
    E.MESSAGE_LOST: {OPEN: Move(S.WAITING, Why.UNREAD, Effect.TELL_MESSAGE_LOST)},
}
"""The first row that names a stage counts. Where none does, the event changes nothing."""

_VERDICTS = (E.JUDGED_DONE, E.JUDGED_GOES_ON, E.JUDGED_JOB, E.JUDGED_WAITS, E.JUDGED_STOPPED)
_NEWS_OF_A_CARD = {
    E.WOKEN: Move(S.WORKING, ""),
    E.CARD_CLOSED: Move(S.DONE, ExitReason.ANSWERED),
    E.CARD_LEFT_WORK: Move(S.WAITING),
}
"""From 0.19 a card's end wakes the bot, and a person may unblock a card at any time."""


def step(state: State, event: Event, facts: Facts) -> tuple[State, Effect | None]:
    listed = next((move for stages, move in TABLE[event].items() if state.stage in stages), Move(None))
    stage, why, effect = _exception(state, event, facts) or listed
    if stage is None:
        return state, effect
    pushes, is_heard = state.pushes + (stage == S.PUSHING), state.is_heard
    if facts.has_progressed or event in (E.MESSAGE, E.CONTINUE):
        pushes = 0
    if facts.has_declined:
        pushes = MOST_PUSHES
    if event == E.MESSAGE:
        is_heard |= facts.is_mid_work
    elif event in (*_VERDICTS, E.CONTINUE, E.PLAN_EMPTIED):
        is_heard = False
    why = (facts.why or state.why) if why is None else why
    return replace(state, stage=stage, why=why, pushes=pushes, is_heard=is_heard), effect


def _exception(state: State, event: Event, facts: Facts) -> Move | None:
    """These moves depend on more than the stage."""
    stage, ask = state.stage, Move(S.TO_ASK, Why.UNFINISHED)
    if (
        stage in OPEN
        and state.why == Why.DENIED
        and event in (E.YIELDED, E.YIELDED_TO_ASK, E.YIELDED_TO_PERSON)
    ):
        return Move(S.WAITING, Why.DENIED)
    if stage == S.WORKING and state.why == Why.DENIED:
        if event in (E.ANSWERED, E.FINISHED, E.CLOSED, E.PASSED_ON, E.PAUSED, E.CUT_SHORT, E.DIED):
            return Move(S.DENIED, Why.DENIED, Effect.TELL_RESTARTED if event == E.DIED else None)
        return _SILENCE if event == E.RESUMED else None
    if stage == S.WAITING and state.why in (Why.BLOCKED, Why.UNFINISHED) and event in _NEWS_OF_A_CARD:
        return _NEWS_OF_A_CARD[event]
    if event == E.RESUMED and stage in (S.WORKING, S.ANSWERING, S.CUT_OFF) and facts.was_steered:
        return Move(S.TO_ASK, Why.UNFINISHED, Effect.SILENCE)
    if event == E.YIELDED and stage in OPEN and state.is_heard and facts.is_judged:
        return Move(S.CHECKING)
    if event == E.NO_VERDICT and stage in ANSWERED and (facts.has_plan or state.is_heard):
        return ask
    if event == E.JUDGED_GOES_ON and stage == S.JUDGING:
        return None if facts.may_push and state.pushes < MOST_PUSHES else ask
    if event == E.CONTINUE and stage == S.ASKED and state.why != Why.UNFINISHED:
        return Move(S.NEXT_PHASE, "")
    return None


@dataclass(frozen=True)
class Past:
    phases: int = 1
    stands_still: bool = False
    """The milestone before had the same `done` and `remaining`."""
    plugin_yielded_before: bool = False
    has_open_todos: bool = False
    is_held: bool = False


def after_yield(checkpoint: Checkpoint, turn: Situation, past: Past) -> Event | Stop:
    limits = turn.settings.request
    if not checkpoint.has_work_left:
        return E.FINISHED
    if not turn.surface.has_next_turn:
        return Stop(ExitReason.YIELDED, "work remains, and there is no next turn here to go on in")
    if checkpoint.question or turn.surface == Surface.TERMINAL:
        return E.YIELDED_TO_PERSON
    if stop := limit_reached(turn.spend, limits):
        return stop
    if turn.surface == Surface.GOAL:
        return E.PASSED_ON
    if past.is_held or (checkpoint.by_plugin and (past.plugin_yielded_before or not past.has_open_todos)):
        return E.YIELDED_TO_PERSON
    if past.stands_still:
        return Stop(ExitReason.NO_PROGRESS, "two phases in a row ended in the same place")
    if 0 < limits.max_phases <= past.phases:
        return Stop(ExitReason.REQUEST_BUDGET, f"this request has used its {limits.max_phases} phases")
    by_setting = {Continue.AUTO: E.YIELDED, Continue.ASK: E.YIELDED_TO_ASK}
    return by_setting.get(turn.settings.phases.continue_, E.YIELDED_TO_PERSON)
