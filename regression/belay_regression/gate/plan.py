"""What the gate is asked to do, and the checks that refuse a mistaken plan before anything runs."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from belay_regression.errors import BadInput

BASELINE, CANDIDATE = "baseline", "candidate"
Rekey = Callable[[Path, Path, Path], object]
"""Given a stopped home, the interpreter that ran it and the one that will, carries its Slack threads over."""


@dataclass(frozen=True)
class CarriedTests:
    commit: str
    """Its short id, which names the scenario. Its subject may follow."""
    baseline: Sequence[Path]
    candidate: Sequence[Path]
    names: Sequence[str] = ()
    """The test functions that are the commit's own. With none, every test in its files counts."""


@dataclass(frozen=True)
class TracedCommit:
    sha: str
    """Its short id, which names it in a waiver."""
    subject: str
    status: str
    """What the carry made of it. This and the `warnings` are only passed on to the verdict."""
    warnings: Sequence[str] = ()
    baseline: Mapping[str, Sequence[int]] | None = None
    """The numbers of its lines, by file. None if that build does not have the commit."""
    candidate: Mapping[str, Sequence[int]] | None = None

    @property
    def name(self) -> str:
        return f"commit/{self.sha}"


@dataclass(frozen=True)
class OtherProfile:
    """The `setup` and `own` suites run once more with its config and plugins, as `SCENARIO@name`."""

    name: str
    config: Mapping[str, Any]
    baseline_config: Mapping[str, Any] | None = None
    other_plugins: Sequence[Path] = ()


@dataclass(frozen=True)
class GatePlan:
    candidate: Path
    """An interpreter, as is `baseline`."""
    baseline: Path | None = None
    plugin: Path | None = None
    """The folder of the belay plugin, which is on for both builds."""
    baseline_plugin: Path | None = None
    """Only where the baseline has another version of it."""
    config: Mapping[str, Any] | None = None
    """The operator's config.yaml. Only its harmless part is used."""
    baseline_config: Mapping[str, Any] | None = None
    other_plugins: Sequence[Path] = ()
    carried_tests: Sequence[CarriedTests] = ()
    scenario_dir: Path | None = None
    rekey: Rekey | None = None
    """Must be a module-level function, since another process calls it."""
    only: Sequence[str] = ()
    """Scenario names, suite names or shell-style patterns."""
    waivers: Mapping[str, str] = field(default_factory=dict)
    """The reason for each scenario or commit whose failure is accepted."""
    fail_fast: bool = False
    jobs: int = 3
    timeout: float = 120
    """Seconds that a scenario waits for any one thing."""
    commits: Sequence[TracedCommit] = ()
    other_profiles: Sequence[OtherProfile] = ()
    kept_results: Path | None = None
    """The baseline's results are kept in this folder, and reused until what they depend on changes."""
    fresh: bool = False
    """Plays the baseline even if its results are kept."""
    checkouts: Mapping[Path, Path] = field(default_factory=dict)
    """For an interpreter, the code that it has to run."""
    release_files: Mapping[str, bytes | None] | None = None
    """If known, the files that the candidate's commits change, as its release has them."""

    def selects(self, name: str) -> bool:
        return not self.only or any(matches(name, pattern) for pattern in self.only)


def matches(name: str, pattern: str) -> bool:
    within = name.startswith((f"{pattern.rstrip('/')}/", f"{pattern}@"))
    return name == pattern or within or fnmatchcase(name, pattern)


def check_paths(plan: GatePlan) -> None:
    if plan.plugin and not (plan.plugin / "plugin.yaml").is_file():
        raise BadInput(f"{plan.plugin} has no plugin.yaml; give the folder of the belay plugin")
    for folder in filter(None, (plan.scenario_dir, *plan.other_plugins)):
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder; check the path")
    for file in (file for tests in plan.carried_tests for file in (*tests.baseline, *tests.candidate)):
        if not file.is_file():
            raise BadInput(f"the carried test {file} is missing; stage the upgrade again")


def check_names(plan: GatePlan, names: Sequence[str]) -> None:
    for name in {name for name in names if names.count(name) > 1}:
        raise BadInput(f"two scenarios are called {name}; rename one")
    for pattern in plan.only:
        if not any(matches(name, pattern) for name in names):
            raise BadInput(f"no scenario matches {pattern!r}; {_way_out(pattern, names)}")


def check_waivers(waivers: Mapping[str, str], names: Sequence[str]) -> None:
    for name, reason in waivers.items():
        if name not in names:
            kind = "commit" if name.startswith("commit/") else "scenario"
            raise BadInput(f"there is no {kind} {name!r} to waive; {_way_out(name, names)}")
        if not reason.strip():
            raise BadInput(f"the waiver of {name} has no reason; write it as '{name}=why this is acceptable'")


def _way_out(wanted: str, names: Sequence[str]) -> str:
    close = [name for name in names if wanted and wanted in name] or difflib.get_close_matches(
        wanted, names, n=1
    )
    return f"did you mean {close[0]}?" if close else "`hermes-belay gate --list` shows them all"
