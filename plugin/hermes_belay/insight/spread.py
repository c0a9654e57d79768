"""Counts how many turns took how many steps, and how they ended."""

import math
import time
from collections import Counter, defaultdict
from typing import Any

from ..policy.situation import ALERT_PERCENTAGES

_HOUR, _DAY, _WEEK = 3600, 86_400, 604_800
_MOST_PERIODS = 120
MARKS = tuple(percentage / 100 for percentage in ALERT_PERCENTAGES)
"""The plugin alerts at these shares of the allowance."""


class Spread:
    """Keeps only counts of turns, so that its size does not grow with theirs."""

    def __init__(self) -> None:
        self._lengths: Counter[tuple[int, int | None]] = Counter()
        self._exits: Counter[tuple[int, str]] = Counter()
        self.offset = time.localtime().tm_gmtoff

    def add(self, started_at: float, steps: int, allowance: int | None, exit_reason: str) -> None:
        self._lengths[steps, allowance] += 1
        self._exits[int((started_at + self.offset) // _HOUR), exit_reason] += 1

    def add_lengths(self, steps: int, allowance: int | None, count: int) -> None:
        self._lengths[steps, allowance] += count

    def add_exits(self, hour: int, exit_reason: str, count: int) -> None:
        """`hour` counts from the epoch, in local time."""
        self._exits[hour, exit_reason] += count

    def as_json(self, assumed_allowance: int | None = None) -> dict[str, Any]:
        """`assumed_allowance` stands in for the turns whose own is not known."""
        steps: Counter[int] = Counter()
        allowances: Counter[int] = Counter()
        reached = dict.fromkeys(MARKS, 0)
        for (length, known), count in self._lengths.items():
            steps[length] += count
            if allowance := known or assumed_allowance:
                allowances[allowance] += count * length  # by steps, so that short children do not outvote
                for mark in MARKS:
                    reached[mark] += count * (length >= round(mark * allowance, 6))
        return {
            "turns": steps.total(),
            "steps": sorted(steps.items()),
            "percentiles": {name: _percentile(steps, int(name)) for name in ("50", "90", "99", "100")},
            "allowance": allowances.most_common(1)[0][0] if allowances else assumed_allowance,
            "reached": {f"{mark:.0%}": count for mark, count in reached.items()} if allowances else None,
            **self._exits_over_time(),
        }

    def _exits_over_time(self) -> dict[str, Any]:
        hours = [hour for hour, _ in self._exits]
        span = (max(hours) - min(hours)) * _HOUR if hours else 0
        fitting = (length for length in (_HOUR, _DAY) if span < length * _MOST_PERIODS)
        period = next(fitting, _WEEK * max(1, math.ceil(span / _WEEK / _MOST_PERIODS)))
        totals: Counter[str] = Counter()
        periods: dict[int, Counter[str]] = defaultdict(Counter)
        for (hour, reason), count in self._exits.items():
            totals[reason] += count
            periods[hour * _HOUR // period * period - self.offset][reason] += count
        return {
            "exit_reasons": dict(sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))),
            "period_seconds": period,
            "periods": [(start, dict(counts)) for start, counts in sorted(periods.items())],
        }


def _percentile(steps: Counter[int], percent: int) -> int:
    remaining = math.ceil(steps.total() * percent / 100)
    for length, count in sorted(steps.items()):
        remaining -= count
        if remaining <= 0:
            return length
    return 0
