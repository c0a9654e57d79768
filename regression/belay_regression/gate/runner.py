"""The gate from start to end: copy both builds, find the scenarios, run them side by side, judge."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from belay_regression.gate import checkout_tests, checks, scenario_runs, suites
from belay_regression.gate.job import Job
from belay_regression.gate.plan import GatePlan
from belay_regression.gate.result import Scenario
from belay_regression.gate.scoreboard import BASELINE, CANDIDATE, Scoreboard
from belay_regression.gate.twin import make_twin
from belay_regression.gate.verdict import Verdict
from belay_regression.hermes import Hermes
from belay_regression.reaper import Reaper

Task = Callable[[], None]
_LONGEST_TMPDIR = 20  # Hermes makes Unix sockets further down, and their paths end at about 104 bytes.


def run_gate(plan: GatePlan, progress: Callable[[str], None] = lambda message: None) -> Verdict:
    started = time.monotonic()
    builds = _builds(plan)
    board = Scoreboard(plan, progress)
    with _scratch() as scratch:
        found = _collect(plan, builds, scratch)
        progress("Copying " + " and ".join(f"the {side} ({build.version})" for side, build in builds.items()))
        twins = {side: make_twin(build, scratch / side) for side, build in builds.items()}
        tasks = [*_scenario_tasks(plan, twins, found, scratch, board), *_checkout_tasks(plan, twins, board)]
        _run_all(tasks, plan.jobs, board)
    return Verdict(
        board.results(),
        builds[CANDIDATE].version,
        builds[BASELINE].version if plan.baseline else None,
        complete=not plan.only and not board.cancel.is_set(),
        seconds=time.monotonic() - started,
        left_out=[f"{suite}: {reason}" for suite, reason in suites.left_out(plan).items()],
    )


def list_scenarios(plan: GatePlan) -> list[Scenario]:
    builds = _builds(plan)
    with _scratch() as scratch:
        found = [scenario for batch in _collect(plan, builds, scratch).values() for scenario in batch]
    found += [tests.scenario for tests in checkout_tests.find(plan, builds)]
    return [scenario for scenario in found if plan.selects(scenario.name)]


def _builds(plan: GatePlan) -> dict[str, Hermes]:
    checks.check_paths(plan)
    pythons = {CANDIDATE: plan.candidate, BASELINE: plan.baseline}
    return {side: Hermes.at(python) for side, python in pythons.items() if python}


@contextmanager
def _scratch() -> Iterator[Path]:
    """Every process of the gate has its HOME in here, and none outlives the block or this process."""
    short = len(os.path.realpath(tempfile.gettempdir())) <= _LONGEST_TMPDIR
    folder = Path(tempfile.mkdtemp(prefix="belay-", dir=None if short else "/tmp")).resolve()
    reaper = Reaper(folder, then_remove=folder)
    try:
        yield folder
    finally:
        reaper.reap()


def _collect(
    plan: GatePlan, builds: Mapping[str, Hermes], scratch: Path
) -> dict[suites.Batch, list[Scenario]]:
    job = Job.of(plan, builds, CANDIDATE)
    found = {batch: scenario_runs.collect(batch, job, scratch) for batch in suites.batches(plan)}
    names = [scenario.name for batch in found.values() for scenario in batch]
    checks.check_names(plan, names + [tests.scenario.name for tests in checkout_tests.find(plan, builds)])
    return found


def _scenario_tasks(
    plan: GatePlan,
    twins: Mapping[str, Hermes],
    found: Mapping[suites.Batch, list[Scenario]],
    scratch: Path,
    board: Scoreboard,
) -> Iterator[Task]:
    for batch, scenarios in found.items():
        selected = [scenario for scenario in scenarios if plan.selects(scenario.name)]
        for side in (twins if batch.on_baseline else [CANDIDATE]) if selected else []:
            for scenario in selected:
                board.expect(scenario, side)
            job, record = Job.of(plan, twins, side), partial(board.record, side)
            yield partial(scenario_runs.run, batch, job, scratch, board.cancel, record)


def _checkout_tasks(plan: GatePlan, twins: Mapping[str, Hermes], board: Scoreboard) -> Iterator[Task]:
    def run(tests: checkout_tests.TestFiles) -> None:
        cases = {
            side: checkout_tests.run(files, tests.names, twins[side], board.cancel)
            for side, files in tests.by_side.items()
            if files
        }
        if not board.cancel.is_set():
            board.record_both(checkout_tests.compare(tests, cases.get(BASELINE), cases.get(CANDIDATE, {})))

    for tests in checkout_tests.find(plan, twins):
        if plan.selects(tests.scenario.name):
            board.expect(tests.scenario, CANDIDATE)
            yield partial(run, tests)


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
