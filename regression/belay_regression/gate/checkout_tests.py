"""Tests that live in Hermes's own tree: those of carried commits, and upstream's for Slack."""

import importlib.metadata
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from belay_regression.gate.plan import BASELINE, CANDIDATE, GatePlan
from belay_regression.gate.pytest_process import PytestProcess
from belay_regression.gate.verdict import Outcome, Scenario, ScenarioResult, Status, Weight
from belay_regression.hermes import Hermes

Cases = dict[str, Outcome]

_UPSTREAM_SLACK = "tests/gateway/test_slack*.py"
# Production venvs have no pytest and must get none, so they borrow ours. All of these are pure Python.
_LENT = ("pytest", "pytest-asyncio", "pluggy", "iniconfig", "pygments")
_WHOLE_FILE = "(the file)"


@dataclass(frozen=True)
class TestFiles:
    scenario: Scenario
    by_side: Mapping[str, Sequence[Path]]
    names: Sequence[str] = field(default=())
    carried: bool = False


def find(plan: GatePlan, builds: Mapping[str, Hermes]) -> Iterator[TestFiles]:
    by_commit = {
        tests.commit: [t for t in plan.carried_tests if t.commit == tests.commit]
        for tests in plan.carried_tests
    }
    for commit, group in by_commit.items():
        files = {side: [file for tests in group for file in getattr(tests, side)] for side in builds}
        scenario = Scenario(f"carried/{commit.split()[0]}", f"The tests of {commit} got no worse.")
        yield TestFiles(scenario, files, [name for tests in group for name in tests.names], carried=True)
    for file in sorted(builds["candidate"].root.glob(_UPSTREAM_SLACK)):
        files = {side: list(build.root.glob(f"tests/gateway/{file.name}")) for side, build in builds.items()}
        name = f"upstream/{file.stem.removeprefix('test_')}"
        yield TestFiles(Scenario(name, f"Hermes's own {file.name} got no worse."), files)


def left_out(builds: Mapping[str, Hermes]) -> dict[str, str]:
    """If upstream moves its tests, a whole suite is gone. A build from a package never had them."""
    with_tests = [side for side, build in builds.items() if any(build.root.glob(_UPSTREAM_SLACK))]
    is_gone = BASELINE in with_tests and CANDIDATE not in with_tests
    return {"upstream": f"the old build has {_UPSTREAM_SLACK}, and the new one has not"} if is_gone else {}


def run(files: Sequence[Path], names: Sequence[str], twin: Hermes, cancel: threading.Event) -> Cases:
    """One process a file, as upstream runs them: its tests replace modules and do not clean up."""
    from belay_regression.sandbox import Sandbox

    cases: Cases = {}
    with Sandbox(twin.python, Path(tempfile.mkdtemp(dir=twin.root.parent))) as sandbox:
        lent = _lend_pytest(sandbox.root / "lent")
        for file in files:
            arguments = ["-o", "addopts=", "-m", "not integration", str(_placed(file, twin))]
            report = PytestProcess(twin.python, arguments, sandbox.env, twin.root, lent).run(cancel)
            ran = {node.partition("::")[2]: outcome for node, outcome in report.outcomes.items()}
            cases |= {f"{file.name}::{n}": o for n, o in ran.items() if not names or _function(n) in names}
            cases |= {f"{file.name}::{_WHOLE_FILE}": outcome for outcome in report.uncollected.values()}
    return cases


def unexplained(before: Cases | None, after: Cases) -> set[str]:
    """The tests that fail, of which the old build says nothing."""
    known = {case for case, outcome in (before or {}).items() if outcome.status != Status.SKIP}
    return {case for case, outcome in after.items() if outcome.status == Status.FAIL} - known


def compare(tests: TestFiles, before: Cases | None, after: Cases) -> ScenarioResult:
    """Required unless each failing test failed before. Upstream deletes tests freely; a commit may not."""
    passed_before = {case for case, outcome in (before or {}).items() if outcome.passed}
    if tests.names or not after:
        gone = Outcome(Status.FAIL, detail="This test is gone.")
        after = dict.fromkeys(passed_before, gone) | after
    failing = {case for case, outcome in after.items() if not outcome.passed}
    unloadable = {case.removesuffix(_WHOLE_FILE) for case in failing if case.endswith(_WHOLE_FILE)}
    lost = {case for case in passed_before if case in failing or case.startswith(tuple(unloadable))}
    worse = lost | unexplained(before, after)
    candidate = _summed(after, must_pass=worse)
    weight = Weight.REQUIRED if worse or candidate.passed else Weight.ADVISORY
    scenario = Scenario(tests.scenario.name, tests.scenario.summary, weight)
    return ScenarioResult(scenario, _summed(before, set()) if before else None, candidate)


def _summed(cases: Cases, must_pass: set[str]) -> Outcome:
    seconds = round(sum(outcome.seconds for outcome in cases.values()), 2)
    bad = {c: o for c, o in cases.items() if o.status == Status.FAIL or (c in must_pass and not o.passed)}
    if bad:
        worst_first = sorted(bad, key=lambda case: case not in must_pass)
        shown = [f"--- {case} ---\n{bad[case].detail[-2000:]}" for case in worst_first[:5]]
        return Outcome(Status.FAIL, seconds, "\n".join([f"{len(bad)} of {len(cases)} tests fail.", *shown]))
    if not any(outcome.passed for outcome in cases.values()):
        return Outcome(Status.SKIP, seconds, "\n".join(["No test ran.", *{o.detail for o in cases.values()}]))
    return Outcome(Status.PASS, seconds)


def _function(test: str) -> str:
    return re.sub(r"\[.*", "", test, flags=re.DOTALL).rpartition("::")[2]


def _placed(file: Path, twin: Hermes) -> Path:
    """A test needs the conftest.py files above it, so one from elsewhere is copied into the tree."""
    if file.is_relative_to(twin.root):
        return file
    below_tests = file.parent.as_posix().rpartition("/tests")[2] if "tests" in file.parts else ""
    folder = twin.root / f"tests{below_tests}"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        dir=folder, prefix="carried_", suffix=f"_{file.name}", delete=False
    ) as new:
        return Path(shutil.copyfile(file, new.name))


def _lend_pytest(folder: Path) -> Path:
    folder.mkdir()
    for distribution in map(importlib.metadata.distribution, _LENT):
        for top in {file.parts[0] for file in distribution.files or []} - {"..", "__pycache__"}:
            (folder / top).symlink_to(str(distribution.locate_file(top)))
    return folder
