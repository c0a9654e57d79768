"""Decides which build a commit's scenario is played on next, and what the plays show."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from belay_regression.gate import Cause, Proof

_PLACE = re.compile(r"^\S+\.py:(\d+): ", re.MULTILINE)
_HOW = {
    Cause.WAIT: "a wait ran out, as it also does on a busy machine",
    Cause.ERROR: "of an error, and not of its own assertion",
}


class Build(StrEnum):
    OLD_WITH = "the old build"
    NEW_WITH = "the new build"
    NEW_WITHOUT = "the new build without the commit"
    OLD_WITHOUT = "the old build without the commit"
    NEW_DECOY = "the new build, with the commit in its source text alone"
    OLD_DECOY = "the old build, with the commit in its source text alone"


class CannotPlay(Exception):
    """There is no such build. The message is a sentence that says why."""


@dataclass(frozen=True)
class Failure:
    cause: Cause
    output: str


@dataclass(frozen=True)
class Play:
    build: Build
    failures: Mapping[str, Failure] = field(default_factory=dict)
    """By test."""
    unreached: tuple[str, ...] = ()
    """The tests that ran no line of the commit, though it has lines to run."""
    only_loaded: tuple[str, ...] = ()
    """The tests in which its lines ran on import, and none in its functions."""
    unreached_files: tuple[str, ...] = ()
    """The files in which the commit has lines in functions, of which no test ran any."""

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def output(self) -> str:
        return "\n\n".join(f"{test}:\n{failure.output}" for test, failure in self.failures.items())

    @property
    def is_void(self) -> bool:
        return any(failure.cause == Cause.SET_UP for failure in self.failures.values())

    @property
    def refuted(self) -> set[tuple[str, tuple[str, ...]]]:
        """Each test whose own assertion failed, with the lines that led there."""
        return {
            (test, tuple(_PLACE.findall(failure.output)))
            for test, failure in self.failures.items()
            if failure.cause == Cause.ASSERTION
        }


@dataclass(frozen=True)
class ProofResult:
    proof: Proof
    reason: str
    plays: Sequence[Play] = ()

    @property
    def unreached_files(self) -> list[str]:
        """Of the last play, since the first may be the gate's own, which does not say."""
        plays = [play for play in self.plays if play.build == Build.NEW_WITH]
        return list(plays[-1].unreached_files) if plays else []

    @property
    def feedback(self) -> str:
        """For whoever writes the next scenario, or mends the commit. The same failure is told once."""
        course = [f"On {play.build}: {'passed' if play.passed else 'failed'}." for play in self.plays]
        outputs = {play.build: play.output for play in self.plays if not play.passed}
        shown = [f"--- On {build} ---\n{output}" for build, output in list(outputs.items())[:2]]
        return "\n".join([f"{self.proof.capitalize()}. {self.reason}", *course, *shown])


Player = Callable[[Sequence[Build]], list[Play]]
"""Plays the scenario once on each build, side by side."""
_Found = tuple[Proof, str]


class Table:
    def __init__(self, player: Player, *, on_old: bool, on_new: bool) -> None:
        """`on_old` and `on_new` say which builds have the commit."""
        self._player, self._on_old, self._on_new = player, on_old, on_new
        self._plays: list[Play] = []

    def decide(self) -> ProofResult:
        try:
            proof, reason = self._decide()
        except CannotPlay as obstacle:
            proof, reason = Proof.NOT_PLAYED, str(obstacle)
        return ProofResult(proof, reason, tuple(self._plays))

    def _decide(self) -> _Found:
        if not (self._on_old or self._on_new):
            raise CannotPlay("Neither build has the commit.")
        if self._on_old:
            (old,) = self._play(Build.OLD_WITH)
            if not old.passed:
                return Proof.SCENARIO_WRONG, "It fails on the old build, which has the commit."
            if old.unreached:
                return (
                    Proof.SCENARIO_WRONG,
                    f"{old.unreached[0]} runs no line of the commit on the old build.",
                )
        (new,) = self._play(Build.NEW_WITH if self._on_new else Build.NEW_WITHOUT, may_be_void=True)
        if not new.passed:
            return self._failed_on_the_new_build(new)
        if not self._on_new:
            return self._needless()
        (without,) = self._play(Build.NEW_WITHOUT)
        if without.passed:
            return self._needless()
        if new.unreached:
            return Proof.PROVES_NOTHING, f"{new.unreached[0]} runs no line of the commit on the new build."
        doubt = self._doubt(without, [Build.NEW_WITH], [Build.NEW_DECOY, Build.NEW_WITHOUT])
        builds = "on both builds" if self._on_old else "on the new build"
        return doubt or (Proof.PROVEN, f"It passes {builds}, and fails on the new one without the commit.")

    def _failed_on_the_new_build(self, first: Play) -> _Found:
        if first.is_void:
            if first.build != Build.NEW_WITH:
                raise _void(first)
            self._play(Build.NEW_WITHOUT)  # If that does not start either, the commit is not the cause.
        elif not self._on_old:
            return Proof.SCENARIO_WRONG, "It fails on the new build, and no other build has the commit."
        (again,) = self._play(first.build, may_be_void=first.is_void)
        if first.is_void and not again.is_void:
            raise _void(first)
        if again.passed:
            return _flaky(first.build)
        if first.is_void:
            return Proof.BROKEN, "The new build starts without the commit, and does not start with it."
        lacking = "" if self._on_new else ", which lacks the commit"
        return Proof.BROKEN, f"It passes on the old build, and fails on the new one{lacking}."

    def _needless(self) -> _Found:
        if not self._on_old:
            return Proof.PROVES_NOTHING, "It passes without the commit too."
        (without,) = self._play(Build.OLD_WITHOUT)
        if without.passed:
            return Proof.PROVES_NOTHING, "It passes without the commit too, on both builds."
        return self._doubt(
            without, [Build.OLD_WITH, Build.NEW_WITHOUT], [Build.OLD_DECOY, Build.OLD_WITHOUT]
        ) or (
            Proof.SUPERSEDED,
            "The old build passes it only with the commit, and the new one passes it without.",
        )

    def _doubt(self, first: Play, passing: Sequence[Build], failing: Sequence[Build]) -> _Found | None:
        """Whether anything but the commit's effect can explain the failure.

        Each repeat runs beside a build that has to pass, so that both bear the same load. That makes
        at least four passes and three failures, which chance gives less than once in a hundred times.
        """
        if not (refuted := first.refuted):
            how = _HOW[next(iter(first.failures.values())).cause]
            return Proof.PROVES_NOTHING, f"It fails on {first.build} only because {how}."
        for build in failing:
            *controls, again = self._play(*passing, build)
            if failed := next((play for play in controls if not play.passed), None):
                return _flaky(failed.build)
            if again.passed and build in (Build.NEW_DECOY, Build.OLD_DECOY):
                return Proof.PROVES_NOTHING, (
                    "It passes when only the source text has the commit. So it reads that text, calls the "
                    "code from outside Hermes, or passes by chance."
                )
            if not (refuted := refuted & again.refuted):
                return _flaky(first.build)
            if all(test in controls[0].only_loaded for test, _ in refuted):
                return (
                    Proof.PROVES_NOTHING,
                    "It sees that the commit is loaded, but runs none of its functions.",
                )
        return None

    def _play(self, *builds: Build, may_be_void: bool = False) -> list[Play]:
        plays = self._player(builds)
        self._plays += plays
        for play in plays:
            if play.is_void and not may_be_void:
                raise _void(play)
        return plays


def _void(play: Play) -> CannotPlay:
    return CannotPlay(f"Its set-up failed, or no gateway started, on {play.build}.")


def _flaky(build: Build) -> _Found:
    return Proof.SCENARIO_WRONG, f"It is flaky: it went differently when it was played again on {build}."
