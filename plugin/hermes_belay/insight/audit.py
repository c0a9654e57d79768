"""Sums up where the steps went, from Hermes's own history."""

import heapq
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from ..policy.failure import job_of
from ..policy.outcome import ExitReason
from ..settings import Price
from .figures import UNFINISHED, Turn
from .history import History
from .history.turns import failure_of, figures_of
from .selection import EVERYTHING, Selection
from .spending import Source, Spending
from .spread import Spread

_CALL_MARKS = (100, 140, 150)
_JOBS_EXAMINED, _RUNS_EXAMINED = 10, 20


@dataclass
class Audit:
    spending: Spending
    session_calls: list[int] = field(default_factory=list)
    """The model calls of each session row. They add up over the session's turns."""
    platforms: set[str] = field(default_factory=set)
    """This holds every platform in the history, selected or not."""
    spread: Spread = field(default_factory=Spread)
    worst_turns: list[Turn] = field(default_factory=list)
    costliest_turn: float = 0
    cost_statuses: dict[str, str] = field(default_factory=dict)
    """By the model's name without its vendor: whether Hermes knew the price in its latest session."""
    malformed_rows: int = 0
    warnings: list[str] = field(default_factory=list)

    def as_json(self, assumed_allowance: int | None = None) -> dict[str, Any]:
        calls = self.session_calls
        spread = self.spread.as_json(assumed_allowance)
        return {
            "sessions": len(calls),
            "mean_calls": round(sum(calls) / len(calls), 2) if calls else 0.0,
            "at_least": {str(mark): sum(count >= mark for count in calls) for mark in _CALL_MARKS},
            **{key: spread[key] for key in ("turns", "percentiles", "allowance", "reached", "exit_reasons")},
            "spending": self.spending.as_json(),
            "worst_turns": [turn.as_json() for turn in self.worst_turns],
            "malformed_rows": self.malformed_rows,
            "warnings": self.warnings,
        }


def audit(
    homes: Mapping[str, Path],
    selection: Selection = EVERYTHING,
    worst: int = 10,
    prices: Mapping[str, Mapping[str, Price]] | None = None,
) -> Audit:
    """`homes` and `prices` are by profile. Homes with no history are skipped, unless none has any."""
    paths = {profile: home / "state.db" for profile, home in homes.items()}
    result = Audit(Spending(homes))
    for profile, path in ({name: path for name, path in paths.items() if path.exists()} or paths).items():
        with History(path, (prices or {}).get(profile)) as history:
            _add(result, history, profile, selection, worst)
    result.worst_turns = heapq.nlargest(worst, result.worst_turns, key=lambda t: (t.steps, t.started_at))
    return result


def _add(result: Audit, history: History, profile: str, selection: Selection, worst: int) -> None:
    result.session_calls += [session.model_calls for session in history.sessions(selection)]
    result.platforms.update(session.platform for session in history.sessions())
    result.cost_statuses |= history.cost_statuses
    longest: list[Any] = []
    runs: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_RUNS_EXAMINED))
    for turn in history.turns(selection):
        starter = history.starter_of(turn.session)
        source = Source(profile, starter.platform, job_of(starter.id), starter.person)
        cell = result.spending.cells[source, date.fromtimestamp(turn.started_at).isoformat()]
        cell.add(1, len(turn.steps), turn.usage.tokens * turn.share, cost := turn.cost)
        result.costliest_turn = max(result.costliest_turn, cost.dollars)
        if source.job and starter is turn.session and turn.exit_reason != ExitReason.DAILY_BUDGET:
            runs[source.job].append(starter.id)
            answer = turn.steps[-1].text if turn.exit_reason == ExitReason.ANSWERED else ""
            result.spending.runs[profile, source.job].add(turn.started_at, answer)
        result.spread.add(turn.started_at, len(turn.steps), turn.allowance, turn.exit_reason)
        heapq.heappush(longest, (len(turn.steps), turn.started_at, turn.opening.row_id, turn))
        if len(longest) > worst:
            heapq.heappop(longest)
    result.worst_turns += [figures_of(turn, history.results(turn), profile) for *_, turn in longest]
    result.malformed_rows += history.malformed_rows
    for job in [job for (owner, job), _ in result.spending.jobs() if owner == profile][:_JOBS_EXAMINED]:
        result.spending.failing[profile, job] = _latest_failure(history, runs[job])
    if history.is_newer_than_tried:
        result.warnings.append(
            f"{history.path} has schema {history.schema}, from a newer Hermes than this version was tried "
            "with; turns that were compressed may be miscounted"
        )


def _latest_failure(history: History, session_ids: deque[str]) -> tuple[str, int]:
    """Returns how a job's latest runs failed, and how many in a row did so."""
    latest, count = "", 0
    for number, session_id in enumerate(reversed(session_ids)):
        *_, turn = history.turns(Selection(session=session_id))
        if not number and turn.exit_reason == UNFINISHED and turn.session.ended_at is None:
            continue  # it may be running
        failure = failure_of(turn, history.results(turn))
        if not failure or (count and failure != latest):
            break
        latest, count = failure, count + 1
    return latest, count
