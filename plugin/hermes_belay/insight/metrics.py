"""Reads the store as gauges for Prometheus.

They are counts over a window, not counters: pruning would make a counter fall, which Prometheus takes for a
restart and answers with a spike.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from ..errors import BadInput
from ..policy.ladder import Action
from ..policy.outcome import ExitReason, RequestOutcome
from ..policy.rules import IN_ORDER_OF_PRIORITY
from ..policy.saved_state import Choice
from ..store import upgrade
from ..store.reader import empty_store, reading
from .figures import RUNNING
from .outcomes import Outcomes
from .processes import LoadedPlugin, loaded_plugins
from .recorded import Recorded
from .selection import Selection
from .spread import MARKS
from .unseen import coverage_of

Labels = tuple[tuple[str, str], ...]
WINDOWS = {"1h": 3600, "24h": 86_400}
GAUGES = {
    "belay_requests": "Requests that came to this outcome within the window.",
    "belay_open_requests": "Requests that are running, or waiting for a person.",
    "belay_turns": "Turns that ended within the window.",
    "belay_turns_near_allowance": "Those of them that used at least this share of their allowance.",
    "belay_steps": "Steps of the turns that ended within the window.",
    "belay_tool_calls": "Tool calls of the turns that ended within the window.",
    "belay_tokens": "Tokens of the turns that ended within the window.",
    "belay_dollars": "What is known of those turns' cost, in US dollars.",
    "belay_unpriced_calls": "Their model calls whose cost is not known.",
    "belay_model_seconds": "Time that those turns waited for the model.",
    "belay_tool_seconds": "Time that those turns spent in tools.",
    "belay_longest_turn_steps": "Steps of the longest turn that ended within the window.",
    "belay_checkpoints": "Checkpoints written within the window.",
    "belay_interventions": "Notes, refusals and ends within the window, applied or only observed.",
    "belay_running_turns": "Turns under way.",
    "belay_running_turn_seconds": "Age of the oldest turn under way.",
    "belay_budget_used_ratio": "The largest share of its allowance that a turn under way has used.",
    "belay_plugin_processes": "Living processes that have the plugin loaded.",
    "belay_unseen_turns": "Turns that Hermes has lately made without the plugin seeing them.",
    "belay_plugin_faults": "Exceptions caught inside the plugin, in living processes.",
    "belay_store_unwritable": "1 if a living process cannot write the store.",
    "belay_failed_probes": "Hermes capabilities that the plugin missed, in living processes.",
    "belay_upgrade": "1 for the state that the upgrade of Hermes is in.",
    "belay_upgrade_check_timestamp_seconds": "When `upgrade check` last heard from upstream.",
    "belay_collected_timestamp_seconds": "When these figures were read.",
}
_SUMS = ("steps", "tool_calls", "tokens", "dollars", "unpriced_calls", "model_seconds", "tool_seconds")
_MOST_PLATFORMS = 12
_RULES = {rule.name for rule in IN_ORDER_OF_PRIORITY}
_KNOWN: dict[str, Collection[str]] = {
    "exit_reason": {*ExitReason, *_RULES},
    "decision": set(Choice),
    "action": set(Action),
    "rule": _RULES,
}


def collect(root_home: Path, profiles: list[str]) -> dict[str, dict[Labels, float]]:
    """Every label has a closed set of values; anything else becomes `other`."""
    try:
        with reading(root_home) as db:
            gauges = _Gauges(Recorded(db, root_home), profiles)
            for window, seconds in WINDOWS.items():
                gauges.add_ended_turns(window, gauges.now - seconds)
                gauges.add_events(window, gauges.now - seconds)
            gauges.add_running_turns()
            gauges.add_requests(Outcomes(db, root_home))
            processes = loaded_plugins(db, root_home)
            for profile in profiles:
                home = root_home if profile == "default" else root_home / "profiles" / profile
                with suppress(BadInput):  # `doctor` says why Hermes's history cannot be read
                    unseen = coverage_of(db, profile, home, processes).unseen
                    gauges.add("belay_unseen_turns", len(unseen), profile=profile)
    except BadInput:
        # The alerts must hear of a store that a running plugin cannot write either.
        processes = loaded_plugins(None, root_home)
        if not any(process.store_trouble for process in processes):
            raise
        with closing(empty_store()) as db:
            gauges = _Gauges(Recorded(db, root_home), profiles)
    for process in processes:
        gauges.add_process(process)
    gauges.add("belay_upgrade", 1, state=upgrade.standing(root_home).state)
    if (heard_at := upgrade.last_heard_at(root_home)) is not None:
        gauges.add("belay_upgrade_check_timestamp_seconds", heard_at)
    gauges.add("belay_collected_timestamp_seconds", gauges.now)
    return {name: dict(gauges.samples[name]) for name in GAUGES}


class _Gauges:
    def __init__(self, recorded: Recorded, profiles: list[str]) -> None:
        self.now = time.time()
        self.samples: dict[str, dict[Labels, float]] = defaultdict(lambda: defaultdict(float))
        self._recorded = recorded
        busiest = Counter(dict(map(tuple, recorded.select("platform, count(*)", "GROUP BY platform"))))
        platforms = {name for name, _ in busiest.most_common(_MOST_PLATFORMS)}
        self._known: dict[str, Collection[str]] = {**_KNOWN, "platform": platforms, "profile": set(profiles)}
        for profile in profiles:  # an alert rule needs a zero to compare with
            for name in GAUGES:
                if name.startswith(("belay_running", "belay_budget", "belay_plugin", "belay_failed")):
                    self.add(name, 0, profile=profile)
            for outcome in (RequestOutcome.RUNNING, RequestOutcome.WAITING):
                self.add("belay_open_requests", 0, profile=profile, outcome=outcome)

    def add(self, name: str, value: float, **labels: str) -> None:
        self.samples[name][self._bounded(labels)] += value

    def raise_to(self, name: str, value: float, **labels: str) -> None:
        key = self._bounded(labels)
        self.samples[name][key] = max(self.samples[name][key], value)

    def add_requests(self, outcomes: Outcomes) -> None:
        """Work that passed from one request to the next counts once."""
        for request in outcomes.selected(Selection(since=self.now - max(WINDOWS.values()))):
            if request.successor:
                continue
            labels = {"profile": request.profile, "outcome": request.standing.outcome}
            if request.standing.outcome.is_open:
                self.add("belay_open_requests", 1, **labels)
                continue
            for window, seconds in WINDOWS.items():
                if request.updated_at >= self.now - seconds:
                    self.add("belay_requests", 1, platform=request.platform, window=window, **labels)

    def add_ended_turns(self, window: str, since: float) -> None:
        sums = ", ".join(f"{name} + 0 AS {name}" for name in _SUMS)
        columns = f"profile, platform, exit_reason, process_id, allowance, {sums}"
        for row in self._recorded.select(columns, "AND ifnull(ended_at, updated_at) >= ?", since):
            reason = row["exit_reason"] or self._recorded.exit_of_open(row["process_id"])
            if reason == RUNNING:
                continue
            labels = {"profile": row["profile"], "platform": row["platform"], "window": window}
            self.add("belay_turns", 1, exit_reason=reason, **labels)
            self.raise_to("belay_longest_turn_steps", row["steps"], **labels)
            for name in _SUMS:
                self.add(f"belay_{name}", row[name], **labels)
            for mark in MARKS:
                is_near = bool(row["allowance"]) and row["steps"] / row["allowance"] >= mark
                self.add("belay_turns_near_allowance", is_near, share=str(mark), **labels)

    def add_events(self, window: str, since: float) -> None:
        joined = "{0} JOIN turns ON turns.id = turn_id WHERE at >= ?"
        for profile, decision in self._recorded.db.execute(
            f"SELECT profile, decision FROM {joined.format('checkpoints')}", (since,)
        ):
            self.add("belay_checkpoints", 1, profile=profile, decision=decision, window=window)
        for profile, rule, action, applied in self._recorded.db.execute(
            f"SELECT profile, name, action, applied FROM {joined.format('events')} AND kind = 'intervention'",
            (since,),
        ):
            labels = {"rule": rule, "action": action, "applied": "true" if applied else "false"}
            self.add("belay_interventions", 1, profile=profile, window=window, **labels)

    def add_running_turns(self) -> None:
        for turn in self._recorded.running():
            self.add("belay_running_turns", 1, profile=turn.profile)
            self.raise_to("belay_running_turn_seconds", self.now - turn.started_at, profile=turn.profile)
            if turn.allowance:
                self.raise_to("belay_budget_used_ratio", turn.steps / turn.allowance, profile=turn.profile)

    def add_process(self, process: LoadedPlugin) -> None:
        missed = sum(why is not None for why in process.probes.values())
        self.add("belay_plugin_processes", 1, profile=process.profile)
        self.add("belay_plugin_faults", process.faults, profile=process.profile)
        self.raise_to("belay_store_unwritable", bool(process.store_trouble), profile=process.profile)
        self.raise_to("belay_failed_probes", missed, profile=process.profile)

    def _bounded(self, labels: dict[str, str]) -> Labels:
        return tuple(
            (name, str(value) if name not in self._known or value in self._known[name] else "other")
            for name, value in sorted(labels.items())
        )
