"""The gate's answer: how each scenario went on both builds, what blocks, and the stored form."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter

from belay_regression.errors import BadInput

FORMAT = 1
_MOST_PLACES = 3


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"


class Weight(StrEnum):
    REQUIRED = "required"
    NO_WORSE = "no_worse"
    """Required, unless the baseline fails it too."""
    ADVISORY = "advisory"
    """Required only if the baseline passes it."""


class Change(StrEnum):
    SAME = "same"
    FIXED = "fixed"
    REGRESSED = "regressed"
    FAILING_ON_BOTH = "failing on both"
    NOT_COMPARED = "not compared"


class Cause(StrEnum):
    """Why a scenario failed. Only its own assertion says something about what Hermes does."""

    ASSERTION = "assertion"
    UNREACHED = "unreached"
    """Its assertions held, but it ran no line of the commit that it names."""
    WAIT = "wait"
    ERROR = "error"
    SET_UP = "set-up"


class Evidence(StrEnum):
    RUNS = "runs"
    CHANGED = "changed"
    UNREACHED = "unreached"


class Proof(StrEnum):
    """What a commit's own scenario shows. Where it has several, the first of these that applies counts."""

    BROKEN = "broken"
    PROVEN = "proven"
    NOT_PLAYED = "could not be played"
    SCENARIO_WRONG = "scenario wrong"
    SUPERSEDED = "superseded"
    PROVES_NOTHING = "proves nothing"


@dataclass(frozen=True)
class Finding:
    """What running has shown about one carried commit."""

    sha: str
    subject: str
    status: str
    warnings: tuple[str, ...]
    evidence: Evidence | None
    """None if the candidate does not have the commit, or no gate has traced it."""
    reason: str
    lines: tuple[str, ...] = ()
    """The lines that the reason is about, each as `file:first-last`."""
    waiver: str = ""
    scenario_file: str | None = None
    """For a commit that has none of its own, a scenario to fill in."""
    proof: Proof | None = None
    """None if no scenario is marked as reaching it."""
    proof_reason: str = ""
    proof_scenarios: tuple[str, ...] = ()
    """The scenarios that the proof rests on."""

    @property
    def name(self) -> str:
        return f"commit/{self.sha}"

    @property
    def blocking(self) -> bool:
        return (self.evidence == Evidence.CHANGED or self.proof == Proof.BROKEN) and not self.waiver

    @property
    def standing(self) -> str:
        """The proof where there is one, since it says more. That lines run is none."""
        if self.proof in (Proof.PROVEN, Proof.BROKEN, Proof.SUPERSEDED):
            is_at_odds = self.evidence == Evidence.CHANGED and self.proof != Proof.BROKEN
            return f"{self.proof} but changed" if is_at_odds else self.proof
        return "unproven" if self.evidence == Evidence.RUNS else self.evidence or ""

    @property
    def title(self) -> str:
        standing = f"{self.standing or 'no evidence'}{', BLOCKING' if self.blocking else ''}"
        return f"{self.sha} ({self.status}; {standing}) {self.subject}"

    @property
    def proof_lines(self) -> list[str]:
        if not self.proof:
            return []
        more = f" and {len(self.proof_scenarios) - 1} more" if len(self.proof_scenarios) > 1 else ""
        lines = [f"{self.proof}: {''.join(self.proof_scenarios[:1])}{more}. {self.proof_reason}"]
        if self.proof == Proof.SUPERSEDED and self.evidence:
            drop = f"`hermes-belay upgrade continue --drop {self.sha}`"
            lines.append(f"If that is all that the commit is for, {drop} leaves it out.")
        return lines

    @property
    def details(self) -> list[str]:
        more = f" and {len(self.lines) - _MOST_PLACES} more" if len(self.lines) > _MOST_PLACES else ""
        places = self.lines[:_MOST_PLACES] if self.evidence != Evidence.RUNS else ()
        lines = [
            *self.proof_lines,
            self.reason,
            places and f"at {', '.join(places)}{more}",
            self.waiver and f"waived: {self.waiver}",
            self.scenario_file and f"a scenario to fill in: {self.scenario_file}",
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return [str(line) for line in lines if line]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"blocking": self.blocking}


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str = ""
    weight: Weight = Weight.REQUIRED
    reaches: tuple[str, ...] = ()
    """The subjects of the commits that it is marked for."""
    file: str = ""
    """Only for one that is marked so."""

    @property
    def suite(self) -> str:
        return self.name.partition("/")[0]


@dataclass(frozen=True)
class Outcome:
    status: Status
    seconds: float = 0
    detail: str = ""
    """For a failure: the assertion, the Slack and model transcripts and the log lines that matter."""
    declared: str = ""
    """Why stock Hermes of this version is known to fail the scenario."""
    cause: Cause | None = None

    @property
    def passed(self) -> bool:
        return self.status == Status.PASS


@dataclass(frozen=True)
class ScenarioResult:
    scenario: Scenario
    baseline: Outcome | None
    candidate: Outcome
    waiver: str = ""
    commits: Sequence[str] = ()
    """For a failure, the carried commits whose lines ran in it, the likeliest cause first."""

    @property
    def name(self) -> str:
        return self.scenario.name

    @property
    def change(self) -> Change:
        if self.baseline is None:
            return Change.NOT_COMPARED
        if self.candidate.passed:
            return Change.SAME if self.baseline.passed else Change.FIXED
        return Change.REGRESSED if self.baseline.passed else Change.FAILING_ON_BOTH

    @property
    def required(self) -> bool:
        """What works today is required, whatever its weight or a declaration says."""
        if self.baseline and self.baseline.passed:
            return True
        if self.scenario.weight == Weight.ADVISORY or self.candidate.declared:
            return False
        return self.scenario.weight == Weight.REQUIRED or not self.baseline

    @property
    def blocking(self) -> bool:
        return self.required and not self.candidate.passed and not self.waiver

    @property
    def is_notable(self) -> bool:
        """The reports list these, and count or fold the rest."""
        return not self.candidate.passed or self.change == Change.FIXED or bool(self.waiver)

    @property
    def note(self) -> str:
        """What is known about a failure on either build. One that does not block always has a note."""
        if self.waiver:
            return f"waived: {self.waiver}"
        failed = [each for each in (self.candidate, self.baseline) if each and not each.passed]
        if declared := next((each.declared for each in failed if each.declared), ""):
            return f"declared: {declared}"
        if self.candidate.passed or self.required:
            return ""
        return "no worse than the baseline" if self.baseline else "advisory, with no baseline to compare"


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
    commits: Sequence[Finding] = ()
    reused: int = 0
    """For this many scenarios the baseline's result is that of an earlier run."""
    candidate_code: str = ""
    """The folder whose code was run."""

    @property
    def blocking(self) -> list[ScenarioResult]:
        return [result for result in self.scenarios if result.blocking]

    @property
    def passed(self) -> bool:
        return bool(self.scenarios) and not self.blocking and not any(each.blocking for each in self.commits)

    @property
    def waivers(self) -> dict[str, str]:
        commits = {each.name: each.waiver for each in self.commits if each.waiver}
        return {result.name: result.waiver for result in self.scenarios if result.waiver} | commits

    @property
    def names(self) -> list[str]:
        """All that can be waived."""
        return [*(result.name for result in self.scenarios), *(each.name for each in self.commits)]

    def waiving(self, waivers: Mapping[str, str]) -> "Verdict":
        """Earlier waivers stay. A broken commit and the scenarios that show it are one failure to waive."""
        waivers = dict(waivers)
        for each in (each for each in self.commits if each.proof == Proof.BROKEN):
            reasons = [(self.waivers | waivers).get(name, "") for name in each.proof_scenarios]
            if each.name in waivers:
                its_own = [
                    name for name in self.names if {name, name.rpartition("@")[0]} & {*each.proof_scenarios}
                ]
                waivers = dict.fromkeys(its_own, waivers[each.name]) | waivers
            elif reasons and all(reasons) and each.evidence != Evidence.CHANGED:
                waivers[each.name] = each.waiver or reasons[0]
        return replace(
            self,
            scenarios=[replace(each, waiver=waivers.get(each.name, each.waiver)) for each in self.scenarios],
            commits=[replace(each, waiver=waivers.get(each.name, each.waiver)) for each in self.commits],
        )

    def corrected_by(self, partial: "Verdict") -> "Verdict":
        """Takes from a partial run only the failures that show this verdict to be wrong.

        A new scenario that fails on both builds, such as a draft, says nothing about the candidate. Nor do
        a commit's counts in some of the scenarios, once they have been weighed in all.
        """
        results, findings = {r.name: r for r in self.scenarios}, {f.name: f for f in self.commits}
        partial = partial.waiving(self.waivers)
        has_new = any(result.name not in results for result in partial.scenarios)
        for result in partial.blocking:
            if result.name in results or result.change != Change.FAILING_ON_BOTH:
                results[result.name] = result
        for each in partial.commits:
            if each.blocking and (has_new or each.proof == Proof.BROKEN):
                findings[each.name] = each
        return replace(self, scenarios=list(results.values()), commits=list(findings.values()))

    @property
    def headline(self) -> str:
        against = f" against {self.baseline_version}" if self.baseline_version else ""
        passing = sum(result.candidate.passed for result in self.scenarios)
        found = Counter(each.standing for each in self.commits if each.standing)
        commits = ", ".join(f"{count} {standing}" for standing, count in sorted(found.items()))
        return (
            f"{'PASS' if self.passed else 'FAIL'}: Hermes {self.candidate_version}{against}. {passing} of "
            f"{len(self.scenarios)} scenarios pass and {len(self.blocking)} block, in {self.seconds:.0f} s."
            + (f" Carried commits: {commits}." if commits else "")
            + ("" if self.complete else " This was a partial run, which cutover does not accept.")
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "verdict": "pass" if self.passed else "fail",
            "complete": self.complete,
            "baseline_version": self.baseline_version,
            "candidate_version": self.candidate_version,
            "candidate_code": self.candidate_code,
            "seconds": round(self.seconds, 1),
            "waivers": self.waivers,
            "left_out": list(self.left_out),
            "scenarios": [_result_to_json(result) for result in self.scenarios],
            "commits": [finding.to_json() for finding in self.commits],
            "reused": self.reused,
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
            facts = document["complete"], document["seconds"], document["left_out"]
            later = document.get("reused", 0), document.get("candidate_code", "")
            return cls(results, *versions, *facts, findings_in(document), *later)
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
        "commits": list(result.commits),
        "runs": {side: asdict(outcome) for side, outcome in outcomes.items() if outcome},
    }


_RUNS = TypeAdapter(dict[str, Outcome])


def _result_from_json(entry: Mapping[str, Any], waivers: Mapping[str, str]) -> ScenarioResult:
    runs = _RUNS.validate_python(entry["runs"])
    marks = tuple(entry.get("reaches", ())), entry.get("file", "")
    scenario = Scenario(entry["name"], entry["summary"], Weight(entry["weight"]), *marks)
    waiver, commits = waivers.get(scenario.name, ""), tuple(entry.get("commits", ()))
    return ScenarioResult(scenario, runs.get("baseline"), runs["candidate"], waiver, commits)


def findings_in(document: Mapping[str, Any]) -> tuple[Finding, ...]:
    """A verdict of hermes-belay 0.1.1 has none."""
    return TypeAdapter(tuple[Finding, ...]).validate_python(document.get("commits", ()))
