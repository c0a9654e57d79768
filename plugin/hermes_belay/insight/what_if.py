"""What the policy would have done to runs that are over."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from ..errors import BadInput
from ..policy.day import DayLimit, Payer, Used, day_limits, day_use, first_reached
from ..policy.ladder import Action
from ..policy.replay import Message, Replayed, replay
from ..policy.situation import Surface
from ..settings import Configured, Settings, parse_settings
from .history import History
from .selection import Selection

LOOP_RULES = ("dead_end", "no_progress")
_SURFACES = {
    "cron": Surface.CRON,
    "subagent": Surface.SUBAGENT,
    "cli": Surface.ONE_SHOT,
    "api_server": Surface.ONE_SHOT,
}


@dataclass(frozen=True)
class Run:
    id: str
    messages: list[dict[str, Any]]
    """In OpenAI's chat format."""
    success: bool | None = None


@dataclass(frozen=True)
class ReplayedRun:
    id: str
    steps: int
    interventions: list[Replayed]
    about: dict[str, Any]
    """A transcript's `success`; or a turn's `profile`, `platform`, `session_id` and `started_at`."""

    def had(self, rules: Iterable[str], actions: Iterable[Action]) -> bool:
        return any(each.rule in rules and each.action in actions for each in self.interventions)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "steps": self.steps,
            **self.about,
            "interventions": list(map(asdict, self.interventions)),
        }


def with_overrides(configured: Configured, assignments: Sequence[str]) -> Configured:
    """Each is `key=value` or `platforms.NAME.key=value`. Unlike in config.yaml, a bad one is refused."""
    written: dict[str, Any] = {"platforms": {}}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not (key and equals and value):
            raise BadInput(f"--set {assignment!r} must look like dead_end.refuse_after=4")
        section, _, rest = key.partition(".")
        platform, _, inner = rest.partition(".")
        if section == "platforms":
            written["platforms"].setdefault(platform, {})[inner] = value
        else:
            written[key] = value.strip("[]")
    given = parse_settings(written)
    if given.doubts:
        raise BadInput(f"--set: {given.doubts[0].fault}")
    platforms = {
        name: configured.platforms.get(name, {}) | given.general | given.platforms.get(name, {})
        for name in configured.platforms | given.platforms
    }
    return Configured(configured.general | given.general, platforms, configured.doubts)


def replay_run(run: Run, settings: Settings, allowance: int | None) -> ReplayedRun:
    steps = sum(message["role"] == "assistant" for message in run.messages)
    return ReplayedRun(run.id, steps, replay(run.messages, settings, allowance), {"success": run.success})


def replay_history(
    history: History, profile: str, selection: Selection, configured: Configured, allowance: int | None
) -> Iterator[ReplayedRun]:
    """Hermes keeps a conversation's cost, so each of its steps counts for an equal share."""
    session, replayed = "", []
    before: Sequence[Message] = ()
    for turn in history.turns(selection):
        settings, surface = configured.on(turn.platform), _SURFACES.get(turn.platform, Surface.CHAT)
        limit = turn.allowance if surface == Surface.SUBAGENT else allowance or turn.allowance
        about = {"profile": profile, "platform": turn.platform, "session_id": turn.session.id}
        messages = history.messages(turn)
        dollars = turn.cost.dollars / (len(turn.steps) or 1)
        earlier = before if session == turn.session.id else ()
        found = replay(messages, settings, limit, surface, earlier, dollars)
        session, before = turn.session.id, messages
        about_it = about | {"started_at": turn.started_at, **turn.cost.as_json()}
        starter = history.starter_of(turn.session)
        run = ReplayedRun(turn.id, len(turn.steps), found, about_it)
        replayed.append((run, Payer(starter.platform, starter.person), dollars))
    days: dict[date, dict[Payer, Used]] = defaultdict(dict)
    for run, payer, dollars in sorted(replayed, key=lambda each: each[0].about["started_at"]):
        day = days[date.fromtimestamp(run.about["started_at"])]
        _spend(run, payer, dollars, day_limits(configured, payer.platform), day)
    return (run for run, *_ in replayed)


def _spend(
    run: ReplayedRun, payer: Payer, dollars: float, limits: Sequence[DayLimit], day: dict[Payer, Used]
) -> None:
    """Charges the run's steps to its day, and ends it where a daily limit would have."""
    ended_at = next((each.step for each in run.interventions if each.action == Action.END), run.steps + 1)
    for step in range(1, ended_at):
        if first_reached(day_use(limits, payer, day)):
            kept = [each for each in run.interventions if each.step < step]
            run.interventions[:] = [*kept, Replayed(step, "daily_budget", Action.END)]
            return
        used = day.get(payer, Used())
        day[payer] = Used(used.model_calls + 1, used.dollars + dollars)


def refusal_rates(runs: Sequence[ReplayedRun]) -> dict[str, dict[str, int]]:
    """Of the runs whose outcome is known, how many had a call refused by a loop rule."""
    rates = {}
    for label, success in (("successful", True), ("failed", False)):
        if alike := [run for run in runs if run.about.get("success") is success]:
            refused = sum(run.had(LOOP_RULES, (Action.REFUSE, Action.END)) for run in alike)
            rates[label] = {"runs": len(alike), "refused": refused}
    return rates
