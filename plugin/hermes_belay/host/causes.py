"""Tells from a turn's opening message what set it off. Hermes passes nothing else that differs."""

import re
from typing import NamedTuple

from ..wording.to_model import PHASE_MARK
from .turn import Cause

# The gateway puts the sender's name and notes of its own, each in brackets, before the text.
_PREFIXES = r"\s*(?:\[[^\]]{0,2000}\]\s*){0,4}?"
_PHASE = re.compile(_PREFIXES + PHASE_MARK.pattern)
_GOAL = re.compile(_PREFIXES + r"\[Continuing toward your standing goal")
_WAKE_UP = re.compile(_PREFIXES + r"(?=\[ASYNC DELEGATION|\[IMPORTANT: Background process|\[kanban\] )")
_RESTART = re.compile(r"\s*(\[System note: [^\]]*interrupted[^\]]*\]\s*)?(\[[^\]\n]{0,120}\]\s*)?")
WORK_ID = re.compile(r"\b(?:deleg|proc|t)_[0-9a-f]{8,32}\b")
_READ_CHARACTERS = 10_000


class Sign(NamedTuple):
    cause: Cause
    reference: str = ""
    """A continuation's nonce, or the id of the background work."""


def sign_in(message: object) -> Sign:
    if not isinstance(message, str):  # only people send pictures
        return Sign(Cause.MESSAGE)
    text = message[:_READ_CHARACTERS]
    if phase := _PHASE.match(text):
        return Sign(Cause.PHASE, phase[1])
    if _GOAL.match(text):
        return Sign(Cause.GOAL)
    if wake_up := _WAKE_UP.match(text):
        work = WORK_ID.search(text, wake_up.end())
        return Sign(Cause.WAKE_UP, work[0] if work else "")
    return Sign(Cause.RESTART if _RESTART.fullmatch(text) else Cause.MESSAGE)
