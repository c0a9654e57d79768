"""The gate's answer, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from belay_regression.errors import BadInput
from belay_regression.gate.result import Outcome, Scenario, ScenarioResult, Status, Weight

FORMAT = 1


@dataclass(frozen=True)
class Verdict:
    scenarios: Sequence[ScenarioResult]
    candidate_version: str
    baseline_version: str | None = None
    complete: bool = True
    """False if scenarios were selected or the run stopped early. Such a verdict must not allow a cutover."""
    seconds: float = 0
    left_out: Sequence[str] = ()
    """Suites that had nothing to run on, each with its reason."""

    @property
    def blocking(self) -> list[ScenarioResult]:
        return [result for result in self.scenarios if result.blocking]

    @property
    def passed(self) -> bool:
        return bool(self.scenarios) and not self.blocking

    @property
    def waivers(self) -> dict[str, str]:
        return {result.name: result.waiver for result in self.scenarios if result.waiver}

    @property
    def headline(self) -> str:
        against = f" against {self.baseline_version}" if self.baseline_version else ""
        passing = sum(result.candidate.passed for result in self.scenarios)
        return (
            f"{'PASS' if self.passed else 'FAIL'}: Hermes {self.candidate_version}{against}. {passing} of "
            f"{len(self.scenarios)} scenarios pass and {len(self.blocking)} block, in {self.seconds:.0f} s."
            + ("" if self.complete else " This was a partial run, which cutover does not accept.")
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "verdict": "pass" if self.passed else "fail",
            "complete": self.complete,
            "baseline_version": self.baseline_version,
            "candidate_version": self.candidate_version,
            "seconds": round(self.seconds, 1),
            "waivers": self.waivers,
            "left_out": list(self.left_out),
            "scenarios": [_result_to_json(result) for result in self.scenarios],
        }

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "Verdict":
        way_out = "run `hermes-belay gate` again"
        try:
            if document["format"] != FORMAT:
                found = document["format"]
                raise BadInput(
                    f"the verdict has format {found!r}, and this version reads {FORMAT}; {way_out}"
                )
            results = [_result_from_json(entry, document["waivers"]) for entry in document["scenarios"]]
            versions = document["candidate_version"], document["baseline_version"]
            return cls(results, *versions, document["complete"], document["seconds"], document["left_out"])
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise BadInput(f"the verdict is damaged ({error!r}); {way_out}") from error


def _result_to_json(result: ScenarioResult) -> dict[str, Any]:
    outcomes = {"baseline": result.baseline, "candidate": result.candidate}
    return {
        **asdict(result.scenario),
        **{side: outcome and outcome.status for side, outcome in outcomes.items()},
        "change": result.change,
        "required": result.required,
        "blocking": result.blocking,
        "runs": {side: asdict(outcome) for side, outcome in outcomes.items() if outcome},
    }


def _result_from_json(entry: Mapping[str, Any], waivers: Mapping[str, str]) -> ScenarioResult:
    runs = {side: Outcome(**{**run, "status": Status(run["status"])}) for side, run in entry["runs"].items()}
    scenario = Scenario(entry["name"], entry["summary"], Weight(entry["weight"]))
    return ScenarioResult(scenario, runs.get("baseline"), runs["candidate"], waivers.get(scenario.name, ""))
