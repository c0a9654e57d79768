"""Runs a batch of scenarios on one build."""

import os
import pickle
import site
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from belay_regression.errors import BadInput
from belay_regression.gate.job import JOB_VARIABLE, Job
from belay_regression.gate.pytest_process import PytestProcess, Report
from belay_regression.gate.result import Outcome, Scenario, Weight
from belay_regression.gate.suites import SCENARIOS, Batch

_PLUGINS = ("-p", "belay_regression.fixtures", "-p", "belay_regression.gate.worker")


def collect(batch: Batch, job: Job, scratch: Path) -> list[Scenario]:
    everything = replace(job, plan=replace(job.plan, only=()))
    report = _process(batch, everything, scratch, "--collect-only").run(threading.Event())
    for file, outcome in report.uncollected.items():
        cause = [line.removeprefix("E ").strip() for line in outcome.detail.splitlines() if line.strip()][-1]
        raise BadInput(f"cannot load the scenarios in {batch.root / file} ({cause}); correct or remove them")
    if not report.properties:
        raise BadInput(f"{batch.root} has no scenario; write functions named test_* in files named test_*.py")
    return [Scenario(p["name"], p["summary"], Weight(p["weight"])) for p in report.properties.values()]


def run(
    batch: Batch, job: Job, scratch: Path, cancel: threading.Event, record: Callable[[str, Outcome], None]
) -> None:
    told: set[str] = set()

    def tell(report: Report, node: str) -> None:
        told.add(node)
        record(report.properties[node]["name"], report.outcomes[node])

    report = _process(batch, job, scratch).run(cancel, tell)
    for node in [node for node in report.outcomes if node not in told]:
        tell(report, node)


def _process(batch: Batch, job: Job, scratch: Path, *options: str) -> PytestProcess:
    folder = Path(tempfile.mkdtemp(prefix="", dir=scratch))
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    (folder / "pytest.ini").write_text("[pytest]\n")
    isolation = ["-c", str(folder / "pytest.ini"), f"--rootdir={batch.root}", f"--confcutdir={batch.root}"]
    arguments = [*_PLUGINS, *isolation, "--strict-markers", *options, *map(str, batch.folders)]
    env = {
        "HOME": str(folder),
        "TMPDIR": str(scratch),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONDONTWRITEBYTECODE": "" if batch.root == SCENARIOS else "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        JOB_VARIABLE: str(folder / "job.pickle"),
    }
    return PytestProcess(Path(sys.executable), arguments, env, folder)
