"""Gathers outcomes from the runs as they come, and says so."""

import threading
from collections.abc import Callable

from belay_regression.gate.plan import GatePlan
from belay_regression.gate.result import Outcome, Scenario, ScenarioResult, Status, Weight

BASELINE, CANDIDATE = "baseline", "candidate"
_NEVER_RAN = Outcome(Status.FAIL, detail="Its process ended without running this scenario.")


class Scoreboard:
    def __init__(self, plan: GatePlan, progress: Callable[[str], None]) -> None:
        self.cancel = threading.Event()
        self._plan = plan
        self._progress = progress
        self._lock = threading.Lock()
        self._scenarios: dict[str, Scenario] = {}
        self._expected: set[tuple[str, str]] = set()
        self._outcomes: dict[tuple[str, str], Outcome] = {}

    def expect(self, scenario: Scenario, side: str) -> None:
        self._scenarios[scenario.name] = scenario
        self._expected.add((side, scenario.name))

    def record(self, side: str, name: str, outcome: Outcome) -> None:
        with self._lock:
            self._outcomes[side, name] = outcome
            known = " (declared)" if outcome.declared and not outcome.passed else ""
            count = f"[{len(self._expected.intersection(self._outcomes))}/{len(self._expected)}]"
            self._progress(f"{count} {side:9} {outcome.status}{known} {name} ({outcome.seconds:.1f} s)")
        if self._plan.fail_fast and side == CANDIDATE and self._is_sure_to_block(name):
            self.cancel.set()

    def record_both(self, result: ScenarioResult) -> None:
        """Counts as one step of progress."""
        with self._lock:
            self._scenarios[result.name] = result.scenario
            if result.baseline:
                self._outcomes[BASELINE, result.name] = result.baseline
        self.record(CANDIDATE, result.name, result.candidate)

    def results(self) -> list[ScenarioResult]:
        ran = [name for name in self._scenarios if (CANDIDATE, name) in self._outcomes]
        return [self._result(name) for name in (ran if self.cancel.is_set() else self._scenarios)]

    def _result(self, name: str) -> ScenarioResult:
        return ScenarioResult(
            self._scenarios[name],
            self._outcomes.get((BASELINE, name)),
            self._outcomes.get((CANDIDATE, name), _NEVER_RAN),
            self._plan.waivers.get(name, ""),
        )

    def _is_sure_to_block(self, name: str) -> bool:
        return self._scenarios[name].weight == Weight.REQUIRED and self._result(name).blocking
