"""Finds the cron jobs that nearly always have nothing to say, and what running them less often would save."""

import math
from dataclasses import dataclass
from typing import NamedTuple

_MARKERS = ("[SILENT]", "SILENT", "NO_REPLY", "NO REPLY")
_FEWEST_RUNS = 20
_SILENT_SHARE = 0.9
_WORTH_SAVING = 0.7
_INTERVALS = (5, 15, 30, 60, 120, 240, 360, 720, 1440)
"""In minutes."""


class Slower(NamedTuple):
    minutes: int
    saved_share: float

    @property
    def schedule(self) -> str:
        return f"every {self.minutes // 60}h" if self.minutes >= 60 else f"every {self.minutes}m"


@dataclass(slots=True)
class Runs:
    count: int = 0
    silent: int = 0
    first_at: float = math.inf
    last_at: float = -math.inf

    def add(self, at: float, answer: str) -> None:
        """Hermes delivers nothing if the marker is the answer's first or last line."""
        lines = answer.strip().upper().splitlines() or [""]
        self.count += 1
        self.silent += lines[0].startswith("[SILENT]") or any(lines[n].strip() in _MARKERS for n in (0, -1))
        self.first_at, self.last_at = min(self.first_at, at), max(self.last_at, at)

    @property
    def is_mostly_silent(self) -> bool:
        return self.count >= _FEWEST_RUNS and self.silent >= _SILENT_SHARE * self.count

    @property
    def slower(self) -> Slower | None:
        """The shortest round interval that would have saved most of the runs."""
        span = (self.last_at - self.first_at) / 60
        options = (Slower(minutes, 1 - (span // minutes + 1) / self.count) for minutes in _INTERVALS)
        return next((each for each in options if each.saved_share >= _WORTH_SAVING), None)
