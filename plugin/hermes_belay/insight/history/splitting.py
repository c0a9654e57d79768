"""Cuts a conversation into turns, and tells how each one ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from . import markers
from .entries import Entry
from .sessions import Session


@dataclass(slots=True)
class HistoryTurn:
    session: Session
    """The first of its conversation."""
    opening: Entry
    steps: list[Entry] = field(default_factory=list)
    compressed_after: list[int] = field(default_factory=list)
    """For each compression, how many steps had been taken."""
    exit_reason: str = "unfinished"
    ended_at: float = 0

    @property
    def id(self) -> str:
        return f"{self.session.id}:{self.opening.row_id}"

    @property
    def platform(self) -> str:
        return self.session.platform

    @property
    def started_at(self) -> float:
        return self.opening.at


def split_turns(session: Session, entries: list[Entry]) -> Iterator[HistoryTurn]:
    turn = None
    compressions_before = 0
    for entry in entries:
        if entry.role == "summary":
            if turn and turn.exit_reason == "unfinished":
                turn.compressed_after.append(len(turn.steps))
            else:
                compressions_before += 1
        elif turn and entry.role == "assistant":
            _add_answer(turn, entry)
        elif turn and entry.text.startswith(markers.EXHAUSTION):
            turn.exit_reason = "exhausted"
        elif turn and (turn.exit_reason == "redirected" or entry.text.startswith(markers.NUDGES)):
            if not entry.text.startswith(markers.TASK_LIST):
                turn.exit_reason = "unfinished"
        else:
            if turn:
                yield turn
            turn = HistoryTurn(session, entry, compressed_after=[0] * compressions_before, ended_at=entry.at)
            compressions_before = 0
            if entry.role == "assistant":  # its request was deleted, or could not be read
                _add_answer(turn, entry)
    if turn:
        yield turn


def _add_answer(turn: HistoryTurn, entry: Entry) -> None:
    """Hermes's own closing words are no model call, and the summary after exhaustion is no step."""
    turn.ended_at = entry.at
    if entry.calls:
        turn.steps.append(entry)
        turn.exit_reason = "unfinished"
    elif turn.exit_reason == "exhausted":
        pass
    elif entry.text.startswith(markers.GUARDRAIL_HALT[0]) and markers.GUARDRAIL_HALT[1] in entry.text:
        turn.exit_reason = "guardrail_halt"
    elif entry.text.startswith(markers.INTERRUPTED):
        turn.exit_reason = "interrupted"
    elif entry.text.startswith(markers.REDIRECTED):
        turn.steps.append(entry)
        turn.exit_reason = "redirected"
    else:
        turn.steps.append(entry)
        turn.exit_reason = "answered"
