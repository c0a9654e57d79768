"""How one scenario went on both builds, and whether that stops the candidate."""

from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"


class Weight(StrEnum):
    REQUIRED = "required"
    NO_WORSE = "no_worse"
    """Required, unless the baseline fails it too."""
    ADVISORY = "advisory"


class Change(StrEnum):
    SAME = "same"
    FIXED = "fixed"
    REGRESSED = "regressed"
    FAILING_ON_BOTH = "failing on both"
    NOT_COMPARED = "not compared"


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str = ""
    weight: Weight = Weight.REQUIRED


@dataclass(frozen=True)
class Outcome:
    status: Status
    seconds: float = 0
    detail: str = ""
    """For a failure: the assertion, the Slack and model transcripts and the log lines that matter."""
    declared: str = ""
    """Why stock Hermes of this version is known to fail the scenario."""

    @property
    def passed(self) -> bool:
        return self.status == Status.PASS


@dataclass(frozen=True)
class ScenarioResult:
    scenario: Scenario
    baseline: Outcome | None
    candidate: Outcome
    waiver: str = ""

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
        if self.scenario.weight == Weight.ADVISORY:
            return False
        if self.candidate.declared:
            # A baseline that beats its own version's limit carries a fix, which must not get lost.
            return bool(self.baseline and self.baseline.declared and self.baseline.passed)
        return self.scenario.weight == Weight.REQUIRED or not self.baseline or self.baseline.passed

    @property
    def blocking(self) -> bool:
        return self.required and not self.candidate.passed and not self.waiver

    @property
    def note(self) -> str:
        """Why a failure on either build does not count."""
        if self.waiver:
            return f"waived: {self.waiver}"
        failed = [each for each in (self.candidate, self.baseline) if each and not each.passed]
        return next((f"declared: {each.declared}" for each in failed if each.declared), "")
