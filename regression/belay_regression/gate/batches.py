"""Groups the scenarios into batches, and runs one batch on one build in a pytest process."""

import os
import pickle
import re
import site
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from belay_regression.errors import BadInput
from belay_regression.gate.plan import BASELINE, CANDIDATE, GatePlan, OtherProfile
from belay_regression.gate.pytest_process import PytestProcess, Report
from belay_regression.gate.reuse import Results, fingerprint
from belay_regression.gate.tracing import Counts, Trace
from belay_regression.gate.verdict import Outcome, Scenario, Weight
from belay_regression.guest.belay_tracer import VARIABLE as TRACE
from belay_regression.hermes import Hermes

JOB_VARIABLE = "BELAY_GATE_JOB"
SCENARIOS = Path(__file__).parent.parent / "scenarios"
_IN_NO_BATCH = ("carried", "upstream", "commit", "build")
_OWN_GATEWAY = ("setup", "state")
_LONGEST_SUITES = ("gateway", "slack")
_PLUGINS = ("-p", "belay_regression.fixtures", "-p", "belay_regression.gate.worker")


@dataclass(frozen=True)
class Job:
    plan: GatePlan
    hermes: Hermes
    baseline: Hermes | None
    config: dict[str, Any]
    """The operator's config for this build, made harmless. The rest never leaves the gate's process."""
    api_mode: str
    is_candidate: bool
    profile: str = ""
    """Empty for the main one."""
    trace: Trace | None = None

    @classmethod
    def of(
        cls, plan: GatePlan, builds: Mapping[str, Hermes], side: str, profile: OtherProfile | None = None
    ) -> "Job":
        from belay_regression.gate.harmless import api_mode_of, harmless  # Loads aiohttp, which is slow.

        setup = profile or plan
        own = side == BASELINE and setup.baseline_config is not None
        config = (setup.baseline_config if own else setup.config) or {}
        plugin = plan.plugin and ((side == BASELINE and plan.baseline_plugin) or plan.plugin)
        shareable = replace(
            plan,
            config=None,
            baseline_config=None,
            other_profiles=(),
            release_files=None,
            plugin=plugin and plugin.absolute(),
            other_plugins=[folder.absolute() for folder in setup.other_plugins],
        )
        own_setup = harmless(config), api_mode_of(config), side != BASELINE, profile.name if profile else ""
        return cls(shareable, builds[side], builds.get(BASELINE), *own_setup)


@dataclass(frozen=True, eq=False)
class Batch:
    """Folders or files that one process runs, so that they can share a gateway."""

    root: Path
    folders: tuple[Path, ...]
    on_baseline: bool = True
    profile: OtherProfile | None = None

    @property
    def suites(self) -> set[str]:
        return {folder.name for folder in self.folders} if self.root == SCENARIOS else {"own"}

    def parts(self, most: int) -> list["Batch"]:
        """The longest suites get a gateway each. `traffic` reports on its own, so it ends every part."""
        alone = _LONGEST_SUITES[: most - 1]
        groups = [*({suite, "traffic"} for suite in alone), self.suites - set(alone)]
        return [replace(self, folders=tuple(f for f in self.folders if f.name in each)) for each in groups]


def batches(plan: GatePlan) -> list[Batch]:
    """The longest first."""
    absent = left_out(plan)
    suites = {
        folder.name: folder for folder in sorted(SCENARIOS.glob("[a-z]*/")) if folder.name not in absent
    }
    # The Slack suite is quick and basic, so a broken build shows at once.
    shared = [suites.pop("slack"), *(suites.pop(name) for name in list(suites) if name not in _OWN_GATEWAY)]
    found = [Batch(SCENARIOS, tuple(shared))]
    profiles = [*([None] if "setup" in suites else []), *plan.other_profiles]
    found += [Batch(SCENARIOS, (SCENARIOS / "setup",), profile=profile) for profile in profiles]
    if plan.scenario_dir:
        own = plan.scenario_dir.absolute()
        found += [Batch(own, (own,), profile=profile) for profile in (None, *plan.other_profiles)]
    if "state" in suites:
        found.append(Batch(SCENARIOS, (suites["state"],), on_baseline=False))
    return _needed(found, plan)


def _needed(found: list[Batch], plan: GatePlan) -> list[Batch]:
    """Even listing a batch takes seconds. A name that does not begin with a suite may be anywhere."""
    named = {name.partition("/")[0] for name in (*plan.only, *plan.waivers)} - set(_IN_NO_BATCH)
    if not plan.only or not named <= {suite for batch in found for suite in batch.suites}:
        return found
    return [batch for batch in found if named & batch.suites]


def left_out(plan: GatePlan) -> dict[str, str]:
    needs = {
        "plugin": (plan.plugin, "no plugin was given"),
        "state": (plan.baseline, "there is no baseline to begin a thread on"),
        "setup": (plan.config is not None or plan.other_plugins, "no config or other plugin was given"),
    }
    return {suite: reason for suite, (given, reason) in needs.items() if not given}


def collect(plan: GatePlan, builds: Mapping[str, Hermes], scratch: Path) -> dict[Batch, list[Scenario]]:
    """A listing takes seconds, so one serves all the batches of a folder and profile."""
    wanted, found = batches(plan), dict[Batch, list[Scenario]]()
    for batch in wanted:
        if batch not in found:
            group = [each for each in wanted if each.root == batch.root and each.profile is batch.profile]
            whole = replace(batch, folders=tuple(folder for each in group for folder in each.folders))
            listed = list_batch(whole, Job.of(plan, builds, CANDIDATE, batch.profile), scratch)
            found |= {each: [one for one in listed if one.suite in each.suites] for each in group}
    return {batch: found[batch] for batch in wanted}


def list_batch(batch: Batch, job: Job, scratch: Path) -> list[Scenario]:
    everything = replace(job, plan=replace(job.plan, only=()))
    report = _process(batch, everything, scratch, "--collect-only").run(threading.Event())
    for file, outcome in report.uncollected.items():
        cause = [line.removeprefix("E ").strip() for line in outcome.detail.splitlines() if line.strip()][-1]
        numbers = re.findall(rf'{re.escape(Path(file).name)}(?:", line |:)(\d+)', outcome.detail)
        place = f"{batch.root / file}{f', line {numbers[-1]}' if file and numbers else ''}"
        raise BadInput(f"cannot load the scenarios in {place} ({cause}); correct or remove them")
    if not report.properties:
        raise BadInput(f"{batch.root} has no scenario; write functions named test_* in files named test_*.py")
    return [
        Scenario(
            p["name"],
            p["summary"],
            Weight(p["weight"]),
            tuple(p["reaches"]),
            p["file"] if p["reaches"] else "",
        )
        for p in report.properties.values()
    ]


def run_batch(
    batch: Batch, job: Job, scratch: Path, cancel: threading.Event, record: Callable[[str, Outcome], None]
) -> Results:
    told: set[str] = set()

    def tell(report: Report, node: str) -> None:
        told.add(node)
        record(report.properties[node]["name"], report.outcomes[node])

    process = _process(batch, job, scratch)
    report = process.run(cancel, tell)
    for node in [node for node in report.outcomes if node not in told]:
        tell(report, node)
    outcomes = {report.properties[node]["name"]: outcome for node, outcome in report.outcomes.items()}
    return Results(outcomes, job.trace.counts(process.env[TRACE]) if job.trace else Counts())


def key_of(batch: Batch, job: Job) -> object:
    """All that a batch's results depend on, besides the build and our own code."""
    own = [batch.root] if batch.root != SCENARIOS else []
    plugins = [*filter(None, [job.plan.plugin]), *job.plan.other_plugins]
    files = [(folder, fingerprint(folder)) for folder in (*own, *plugins)]
    traced = job.trace and (job.trace.probes, [(c.sha, c.subject) for c in job.plan.commits if c.baseline])
    return batch.folders, job.profile, job.config, job.api_mode, job.plan.timeout, files, traced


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
        **({TRACE: folder.name} if job.trace else {}),
    }
    return PytestProcess(Path(sys.executable), arguments, env, folder)
