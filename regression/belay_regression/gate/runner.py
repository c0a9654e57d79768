"""The gate from start to end: copy both builds, find the scenarios, run them side by side, judge."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from pathlib import Path

from belay_regression.gate import checkout_tests
from belay_regression.gate.batches import Batch, Job, collect, key_of, left_out, run_batch
from belay_regression.gate.evidence import weigh
from belay_regression.gate.plan import BASELINE, CANDIDATE, GatePlan, check_names, check_paths, check_waivers
from belay_regression.gate.reuse import KeptResults, Results
from belay_regression.gate.tracing import Counts, Trace
from belay_regression.gate.twin import make_twin, strays_in
from belay_regression.gate.verdict import Outcome, Scenario, ScenarioResult, Status, Verdict, Weight
from belay_regression.hermes import Hermes
from belay_regression.reaper import Reaper

_NEVER_RAN = Outcome(Status.FAIL, detail="Its process ended without running this scenario.")
_NAMED_CODE = Scenario("build/runs_its_own_code", "The gateways ran the code that the verdict names.")
_FEW_FAILURES = 10  # One scenario in this many may fail, as when a commit changes a behaviour on purpose.
_MOST_STRAYS = 20
_WORTH_A_BOOT = 80  # So many scenarios are played sooner by several gateways.
Task = Callable[[], object]
_LONGEST_TMPDIR = 20  # Hermes makes Unix sockets further down, and their paths end at about 104 bytes.


class Played(str):
    """A line of progress about one scenario, with what a progress bar needs."""

    done: int
    total: int
    is_surprise: bool


class Scoreboard:
    def __init__(self, plan: GatePlan, progress: Callable[[str], None]) -> None:
        self.cancel = threading.Event()
        self.reused = 0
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
            earlier = self._outcomes.get((side, name))  # Each part of a batch plays `traffic`.
            self._outcomes[side, name] = earlier if earlier and not earlier.passed else outcome
            known = " (declared)" if outcome.declared and not outcome.passed else ""
            done, total = len(self._expected.intersection(self._outcomes)), len(self._expected)
            line = Played(
                f"[{done}/{total}] {side:9} {outcome.status}{known} {name} ({outcome.seconds:.1f} s)"
            )
            line.done, line.total, line.is_surprise = done, total, not (outcome.passed or known)
            self._progress(line)
        if self._plan.fail_fast and side == CANDIDATE and self._is_sure_to_block(name):
            self.cancel.set()

    def reuse(self, outcomes: Mapping[str, Outcome]) -> None:
        """Takes the baseline's outcomes from an earlier run. They are no steps of progress."""
        with self._lock:
            self._outcomes |= {(BASELINE, name): outcome for name, outcome in outcomes.items()}
            self.reused += len(outcomes)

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
        result = self._result(name)
        return result.blocking and (result.scenario.weight == Weight.REQUIRED or result.baseline is not None)


class Run:
    """Both twins, and the tasks that play the scenarios to them."""

    def __init__(
        self, plan: GatePlan, builds: Mapping[str, Hermes], scratch: Path, board: Scoreboard
    ) -> None:
        self._plan, self._scratch, self._board = plan, scratch, board
        self._candidate, self._twins = builds[CANDIDATE], dict(builds)
        self._release: Hermes | None = None
        self._release_lock = threading.Lock()
        self._traces: dict[str, Trace] = {}
        self._kept: KeptResults | None = None
        self._reused_counts: list[Counts] = []
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._prepare, builds, builds.values()))

    def _prepare(self, side: str, build: Hermes) -> None:
        twin = self._twins[side] = make_twin(build, self._scratch / side)
        if side == BASELINE and self._plan.kept_results:
            self._kept = KeptResults(self._plan.kept_results, build, twin)
        if self._plan.commits:
            lines = {commit.sha: getattr(commit, side) or {} for commit in self._plan.commits}
            self._traces[side] = Trace.install(twin, lines)

    def scenario_tasks(self, found: Mapping[Batch, list[Scenario]]) -> Iterator[Task]:
        for batch, scenarios in found.items():
            selected = [scenario for scenario in scenarios if self._plan.selects(scenario.name)]
            if selected:
                on_baseline = list(self._baseline_task(batch, selected))
                is_long = batch.suites.issuperset(("slack", "gateway")) and len(selected) >= _WORTH_A_BOOT
                for scenario in selected:
                    self._board.expect(scenario, CANDIDATE)
                for part in batch.parts(self._plan.jobs) if is_long and not on_baseline else [batch]:
                    yield partial(self._play, part, CANDIDATE)
                yield from on_baseline

    def _baseline_task(self, batch: Batch, scenarios: Sequence[Scenario]) -> Iterator[Task]:
        def play_and_keep() -> None:
            results = self._play(batch, BASELINE)
            outcomes = [(each.weight, results.outcomes.get(each.name, _NEVER_RAN)) for each in scenarios]
            failed = [weight for weight, outcome in outcomes if not (outcome.passed or outcome.declared)]
            # A failure may be chance. It must not go on excusing the candidate, or hide what a commit did.
            if set(failed) <= {Weight.REQUIRED} and len(failed) <= len(scenarios) // _FEW_FAILURES:
                self._keep(key, results)

        if not (batch.on_baseline and BASELINE in self._twins):
            return
        key = key_of(batch, self._job(batch, BASELINE)), scenarios
        if earlier := self._find(key):
            self._board.reuse(earlier.outcomes)
            self._reused_counts.append(earlier.counts)
            return
        for scenario in scenarios:
            self._board.expect(scenario, BASELINE)
        yield play_and_keep

    def _job(self, batch: Batch, side: str) -> Job:
        return replace(Job.of(self._plan, self._twins, side, batch.profile), trace=self._traces.get(side))

    def _play(self, batch: Batch, side: str) -> Results:
        record = partial(self._board.record, side)
        return run_batch(batch, self._job(batch, side), self._scratch, self._board.cancel, record)

    def checkout_tasks(self) -> Iterator[Task]:
        for tests in checkout_tests.find(self._plan, self._twins):
            if self._plan.selects(tests.scenario.name):
                self._board.expect(tests.scenario, CANDIDATE)
                yield partial(self._test, tests)

    def _test(self, tests: checkout_tests.TestFiles) -> None:
        def run(side: str) -> checkout_tests.Cases:
            return checkout_tests.run(tests.by_side[side], tests.names, self._twins[side], self._board.cancel)

        after, before = run(CANDIDATE) if tests.by_side[CANDIDATE] else {}, None
        if files := tests.by_side.get(BASELINE):
            key = tests.scenario, tests.names, [(file.name, file.read_bytes()) for file in files]
            earlier = self._find(key)
            before = dict(earlier.outcomes) if earlier else run(BASELINE)
            if not earlier and all(outcome.status != Status.FAIL for outcome in before.values()):
                self._keep(key, Results(before))
        reference = self._on_the_release(tests, checkout_tests.unexplained(before, after))
        if not self._board.cancel.is_set():
            result = checkout_tests.compare(tests, {**(before or {}), **reference}, after)
            if files and earlier and result.baseline:
                self._board.reuse({result.name: result.baseline})
            self._board.record_both(result)

    def _on_the_release(self, tests: checkout_tests.TestFiles, cases: set[str]) -> checkout_tests.Cases:
        """The old build lacks upstream's new tests, so the release without any commit stands in for it."""
        if tests.carried or not cases or self._plan.release_files is None:
            return {}
        with self._release_lock:
            if not self._release:
                self._release = make_twin(
                    self._candidate, self._scratch / "release", self._plan.release_files
                )
        places = (file.relative_to(self._twins[CANDIDATE].root) for file in tests.by_side[CANDIDATE])
        files = [file for place in places if (file := self._release.root / place).exists()]
        found = checkout_tests.run(files, tests.names, self._release, self._board.cancel)
        return {case: found[case] for case in cases if case in found}

    def _find(self, key: object) -> Results | None:
        return self._kept.find(key) if self._kept and not self._plan.fresh else None

    def _keep(self, key: object, results: Results) -> None:
        if self._kept and not self._board.cancel.is_set():
            self._kept.keep(key, results)

    def check_code(self) -> Iterator[ScenarioResult]:
        """Every run is checked, whatever it selects. Only a failure is listed."""
        if strays := strays_in(self._twins[CANDIDATE]):
            lines = f"These modules did not come from {self._candidate.root}:", *strays[:_MOST_STRAYS]
            failure = Outcome(Status.FAIL, detail="\n  ".join(lines))
            yield ScenarioResult(_NAMED_CODE, None, failure, self._plan.waivers.get(_NAMED_CODE.name, ""))

    def counts(self) -> dict[str, Counts]:
        earlier = {CANDIDATE: [], BASELINE: self._reused_counts}
        return {side: reduce(or_, earlier[side], trace.counts()) for side, trace in self._traces.items()}


def run_gate(plan: GatePlan, progress: Callable[[str], None] = lambda message: None) -> Verdict:
    started = time.monotonic()
    builds = builds_of(plan)
    board = Scoreboard(plan, progress)
    with scratch_folder() as scratch:
        found = _collect(plan, builds, scratch)
        for side, build in builds.items():
            progress(f"Copying the {side}, Hermes {build.version}, from {build.root}")
        run = Run(plan, builds, scratch, board)
        _run_all([*run.scenario_tasks(found), *run.checkout_tasks()], plan.jobs, board)
        counts, strayed = run.counts(), list(run.check_code())
    results, findings = weigh(plan, board.results(), counts)
    absent = left_out(plan) | checkout_tests.left_out(builds)
    return Verdict(
        [*strayed, *results],
        builds[CANDIDATE].version,
        builds[BASELINE].version if plan.baseline else None,
        complete=not plan.only and not board.cancel.is_set(),
        seconds=time.monotonic() - started,
        left_out=[f"{suite}: {reason}" for suite, reason in absent.items()],
        commits=findings,
        reused=board.reused,
        candidate_code=str(builds[CANDIDATE].root),
    )


def list_scenarios(plan: GatePlan) -> list[Scenario]:
    builds = builds_of(plan)
    with scratch_folder() as scratch:
        found = [scenario for batch in _collect(plan, builds, scratch).values() for scenario in batch]
    found += [tests.scenario for tests in checkout_tests.find(plan, builds)]
    return [scenario for scenario in found if plan.selects(scenario.name)]


def builds_of(plan: GatePlan) -> dict[str, Hermes]:
    check_paths(plan)
    pythons = {CANDIDATE: plan.candidate, BASELINE: plan.baseline}
    return {side: Hermes.at(python, plan.checkouts.get(python)) for side, python in pythons.items() if python}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Every process of the gate has its HOME in here, and none outlives the block or this process."""
    short = len(os.path.realpath(tempfile.gettempdir())) <= _LONGEST_TMPDIR
    folder = Path(tempfile.mkdtemp(prefix="belay-", dir=None if short else "/tmp")).resolve()
    reaper = Reaper(folder, then_remove=folder)
    try:
        yield folder
    finally:
        reaper.reap()


def _collect(plan: GatePlan, builds: Mapping[str, Hermes], scratch: Path) -> dict[Batch, list[Scenario]]:
    found = collect(plan, builds, scratch)
    names = [scenario.name for batch in found.values() for scenario in batch]
    names += [tests.scenario.name for tests in checkout_tests.find(plan, builds)]
    check_names(plan, names)
    check_waivers(plan.waivers, [*names, _NAMED_CODE.name, *(commit.name for commit in plan.commits)])
    return found


def _run_all(tasks: list[Task], jobs: int, board: Scoreboard) -> None:
    def unless_cancelled(task: Task) -> None:
        if not board.cancel.is_set():
            task()

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(unless_cancelled, tasks))
        except BaseException:
            board.cancel.set()
            raise
