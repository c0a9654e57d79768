"""Sums up steps, tokens and cost by platform, cron job, person and day."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..policy.cost import Cost, cost_text
from ..policy.failure import RUNS_TO_ALERT, cron_command, failure_text, job_of, pause_command
from ..redaction import redacted
from ..store import names
from .recorded import Recorded
from .silence import Runs
from .stored_values import as_object

_NOTABLE_SHARE = 0.25
_NOTABLE_SILENT_SHARE = 0.1
_LONGEST_TITLE = 60
_PERSON = "CASE WHEN json_valid(origin) THEN json_extract(origin, '$.user_id') END"
# On 0.17.0 a compression gives the request another session, but not its first turn.
_RUN = """CASE request.platform WHEN 'cron' THEN (
    SELECT session_id FROM turns AS run WHERE run.request_id = request.id AND run.platform = 'cron'
) END"""
_DAY = 86_400
_MONTH = 28 * _DAY  # clocks do not change twice in this time
_MONTHS_KNOWN = 130
_SUMS = ("steps", "tokens", "dollars", "priced_calls", "included_calls", "unpriced_calls")


class Source(NamedTuple):
    """Where a request came from. Its subagents and workers count there too."""

    profile: str
    platform: str
    job: str = ""
    person: str = ""


@dataclass(slots=True)
class Sum:
    turns: int = 0
    steps: int = 0
    tokens: float = 0
    cost: Cost = field(default_factory=Cost)

    def add(self, turns: int, steps: int, tokens: float, cost: Cost) -> None:
        self.turns += turns
        self.steps += steps
        self.tokens += tokens
        self.cost += cost

    def as_json(self, all_steps: int) -> dict[str, Any]:
        counts = {"turns": self.turns, "steps": self.steps, "tokens": round(self.tokens)}
        return counts | self.cost.as_json() | {"share": round(self.steps / (all_steps or 1), 4)}


class Spending:
    def __init__(self, homes: Mapping[str, Path], known_names: Mapping[str, str] | None = None) -> None:
        self.names = known_names or {}
        """What people are called, by keys such as `slack:U0123`."""
        self.cells: dict[tuple[Source, str], Sum] = defaultdict(Sum)
        """By source and local date."""
        self.failing: dict[tuple[str, str], tuple[str, int]] = {}
        """By profile and job: how its latest runs failed, and how many in a row."""
        self.runs: dict[tuple[str, str], Runs] = defaultdict(Runs)
        """By profile and job. Only Hermes's history shows what a run answered."""
        self._homes = homes

    def by(self, key: Callable[[Source, str], Hashable]) -> list[tuple[Any, Sum]]:
        """Returns the sums with the most steps first, and leaves out what has no key."""
        sums: dict[Hashable, Sum] = defaultdict(Sum)
        for (source, day), each in self.cells.items():
            if name := key(source, day):
                sums[name].add(each.turns, each.steps, each.tokens, each.cost)
        return sorted(sums.items(), key=lambda item: (-item[1].steps, -item[1].cost.dollars))

    def is_failing(self, profile: str, job: str) -> bool:
        failure, runs = self.failing.get((profile, job), ("", 0))
        return bool(failure) and runs >= RUNS_TO_ALERT

    def jobs(self) -> list[tuple[tuple[str, str], Sum]]:
        return self.by(lambda source, _: source.job and (source.profile, source.job))

    def as_json(self, most: int | None = None) -> dict[str, Any]:
        """`most` cuts each list short."""
        total = next((each for _, each in self.by(lambda *_: True)), Sum())

        def listed(key: Callable[[Source, str], str]) -> list[dict[str, Any]]:
            return [{"name": name} | each.as_json(total.steps) for name, each in self.by(key)[:most]]

        people = listed(lambda source, _: source.person and f"{source.platform}:{source.person}")
        titles = {profile: job_titles(home) for profile, home in self._homes.items()}
        jobs = [
            self._job(profile, job, titles)
            | each.as_json(total.steps)
            | {"silence": self._silence(profile, job, each, total.steps)}
            for (profile, job), each in self.jobs()
        ]
        return {
            "total": total.as_json(total.steps),
            "notable": [
                _notable(job) for job in jobs if job["failure"] or job["silence"] or _is_notable(job)
            ][:3],
            "platforms": listed(lambda source, _: source.platform),
            "cron_jobs": jobs[:most],
            "people": [each | {"title": self.names.get(each["name"])} for each in people],
            "days": listed(lambda _, day: day),
        }

    def _silence(self, profile: str, job: str, used: Sum, all_steps: int) -> dict[str, Any] | None:
        runs = self.runs.get((profile, job))
        if not (runs and runs.is_mostly_silent and used.steps >= _NOTABLE_SILENT_SHARE * all_steps):
            return None
        text = f"It had nothing to say in {runs.silent:,} of {runs.count:,} runs."
        found: dict[str, Any] = {
            "runs": runs.count,
            "silent_runs": runs.silent,
            "minutes": None,
            "edit": None,
        }
        if slower := runs.slower:
            share, cost = slower.saved_share, used.cost
            money = f" and {cost_text(cost.dollars * share, cost.status)}" if cost.dollars else ""
            saved = f"{used.steps * share:,.0f} steps{money}"
            text += f" Running it {slower.schedule} would have saved about {saved}."
            edit = cron_command(f'edit {job} --schedule "{slower.schedule}"', profile)
            found |= {"minutes": slower.minutes, "edit": edit}
        return found | {"text": text}

    def _job(self, profile: str, job: str, titles: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
        failure, runs = self.failing.get((profile, job), ("", 0))
        is_failing = self.is_failing(profile, job)
        return {
            "name": job,
            "profile": profile,
            "pause": pause_command(job, profile),
            "title": titles.get(profile, {}).get(job),
            "failure": f"Its last {runs:,} runs all failed with {failure_text(failure)}."
            if is_failing
            else None,
        }


def recorded_spending(recorded: Recorded, homes: Mapping[str, Path]) -> Spending:
    spending = Spending(homes, names.read(recorded.db))
    sums = ", ".join(f"min(total(turn.{name}), 1e15)" for name in _SUMS)
    # What is left of a run's session id without its time names the job.
    whose = f"request.profile, request.platform, {_PERSON}, substr({_RUN}, -16, -200)"
    rows = recorded.select_with_requests(
        f"{_local_day()}, {whose}, count(*), {sums}", "GROUP BY 1, 2, 3, 4, 5"
    )
    for number, profile, platform, person, run, turns, steps, tokens, dollars, *calls in rows:
        source = Source(str(profile), str(platform), job_of(f"{run}_00000000_000000"), str(person or ""))
        day = time.strftime("%Y-%m-%d", time.gmtime(number * _DAY))
        spending.cells[source, day].add(turns, int(steps), tokens, Cost(dollars, *map(int, calls)))
    for name, failure, runs in recorded.db.execute("SELECT id, failure, runs + 0 FROM cron_jobs"):
        profile, _, job = str(name).partition("/")
        spending.failing[profile, job] = str(failure), runs
    return spending


def _local_day() -> str:
    """Returns SQL for a turn's day since the epoch. SQLite's own 'localtime' would treble the time."""

    def offset(at: int) -> int:
        return time.localtime(at).tm_gmtoff

    end = int(time.time()) + _DAY
    changes = []
    for last in range(end, end - _MONTHS_KNOWN * _MONTH, -_MONTH):
        month = range(last - _MONTH, last + 1)
        if (after := offset(last)) != offset(month[0]):
            change = month[bisect_left(month, True, key=lambda at: offset(at) == after)]
            changes.append(f"WHEN turn.started_at >= {change} THEN {after}")
    shift = f"CASE {' '.join(changes)} ELSE {offset(month[0])} END" if changes else offset(end)
    return f"CAST((turn.started_at + {shift}) / {_DAY} AS INTEGER)"


def _is_notable(job: Mapping[str, Any]) -> bool:
    return bool(job["share"] >= _NOTABLE_SHARE and job["turns"] >= RUNS_TO_ALERT)


def _notable(job: Mapping[str, Any]) -> dict[str, Any]:
    silence = {} if job["failure"] else job["silence"] or {}
    title = f" ({job['title']})" if job["title"] else ""
    cost = f", {cost_text(job['cost'], job['cost_status'])}" if job["cost"] else ""
    took = f"took {job['share']:.0%} of the steps: {job['steps']:,} in {job['turns']:,} turns{cost}"
    text = f"Cron job {job['name']}{title} {took}. {job['failure'] or silence.get('text', '')}".strip()
    return {"text": text, "pause": job["pause"], "edit": silence.get("edit")}


def job_titles(home: Path) -> dict[str, str]:
    try:
        jobs = as_object((home / "cron" / "jobs.json").read_bytes()).get("jobs")
    except OSError:
        return {}
    named = (
        (job for job in jobs if isinstance(job, dict) and job.get("name")) if isinstance(jobs, list) else ()
    )
    return {
        str(job.get("id")): " ".join(redacted(str(job["name"])).split())[:_LONGEST_TITLE] for job in named
    }
