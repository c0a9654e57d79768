"""The pytest plugin of a scenario process: names and selects scenarios, and gives them the build."""

import inspect
import os
import pickle
from collections.abc import Generator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from belay_regression.errors import NeverHappened, NeverStarted
from belay_regression.fixtures import sandboxes_of
from belay_regression.gate.batches import JOB_VARIABLE, SCENARIOS, Job
from belay_regression.gate.verdict import Cause, Weight
from belay_regression.guest.belay_tracer import VARIABLE as TRACE
from belay_regression.hermes import Hermes
from belay_regression.markers import declared_failure, require_packages
from belay_regression.model import ApiMode
from belay_regression.sandbox.home import QUIET, merged

_LOST = pytest.StashKey[bool]()
_COUNTERS = pytest.StashKey[bytes]()
_UNREACHED = pytest.StashKey[bool]()
_SECONDS_ONCE_LOST = 30


@cache
def _job() -> Job:
    job: Job = pickle.loads(Path(os.environ[JOB_VARIABLE]).read_bytes())
    return job


@pytest.fixture(scope="session")
def job() -> Job:
    return _job()


@pytest.fixture(scope="session")
def hermes(job: Job) -> Hermes:
    return job.hermes


@pytest.fixture(scope="module")
def sandbox_options(job: Job) -> dict[str, Any]:
    """The operator's set-up: their config, made harmless, with their plugins and ours."""
    return {
        "config": merged(job.config or {}, QUIET),
        "plugins": [job.plan.plugin] if job.plan.plugin else [],
        "installed_plugins": job.plan.other_plugins,
        "api_mode": ApiMode(job.api_mode),
        "timeout": job.plan.timeout,
    }


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if _job().plan.selects(_name(item))]
    for item in items:
        weight = next((each for each in Weight if item.get_closest_marker(each)), Weight.REQUIRED)
        if _job().profile and weight == Weight.REQUIRED:  # It was not written with this config in mind.
            weight = Weight.NO_WORSE
        summary = inspect.getdoc(getattr(item, "function", None)) or ""
        item.user_properties += [
            ("name", _name(item)),
            ("summary", " ".join(summary.partition("\n\n")[0].split())),
            ("weight", weight),
            ("declared", declared_failure(item, _job().hermes, _job().baseline)),
            ("reaches", _subjects(item)),
            ("file", str(item.path)),
        ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    if not (trace := _job().trace):
        return (yield)
    run = os.environ[TRACE]
    item.stash[_COUNTERS] = trace.counters(run)
    result = yield
    trace.save(run, _name(item), trace.hits_since(run, item.stash[_COUNTERS]))
    return result


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    require_packages(item, _job().hermes)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Once a build has lost the verdict by hanging, it is not given minutes in every further scenario."""
    if _LOST in item.session.stash:
        for sandbox in sandboxes_of(item):
            sandbox.timeout = min(sandbox.timeout, _SECONDS_ONCE_LOST)
    try:
        yield
    except NeverHappened:
        facts: dict[str, Any] = dict(item.user_properties)
        excused = (
            facts["weight"] != Weight.REQUIRED or facts["declared"] or facts["name"] in _job().plan.waivers
        )
        if _job().is_candidate and not excused:
            item.session.stash[_LOST] = True
        raise
    _require_reached(item)


def _require_reached(item: pytest.Item) -> None:
    """A commit that this build does not have, or that is not traced, is left to the scenario's assertions."""
    if (subjects := _subjects(item)) and (trace := _job().trace):
        used = trace.commits_used(trace.hits_since(os.environ[TRACE], item.stash[_COUNTERS]))
        missed = {probe.commit for probe in trace.probes if probe.shows_use} - used
        for subject in subjects:
            namesakes = [commit.sha for commit in _job().plan.commits if commit.subject == subject]
            if used.isdisjoint(namesakes) and (shas := [sha for sha in namesakes if sha in missed]):
                item.stash[_UNREACHED] = True
                pytest.fail(f"This scenario ran no line of {shas[0]} {subject}", pytrace=False)


def _subjects(item: pytest.Item) -> list[str]:
    marks = list(item.iter_markers("reaches"))
    return [str(subject) for mark in marks for subject in (*mark.args, *mark.kwargs.values())]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    report = yield
    if call.excinfo:
        report.cause = _cause(item, call.when, call.excinfo)
    return report


def _cause(item: pytest.Item, phase: str, failure: pytest.ExceptionInfo[BaseException]) -> Cause:
    if failure.errisinstance(pytest.FixtureLookupError):
        return Cause.ERROR
    if phase != "call" or failure.errisinstance(NeverStarted):
        return Cause.SET_UP
    if _UNREACHED in item.stash:
        return Cause.UNREACHED
    if failure.errisinstance(NeverHappened) or any(each.failed_waits for each in sandboxes_of(item)):
        return Cause.WAIT
    # `steps[2]` is an expectation too, when the turn had only two steps.
    is_expectation = failure.errisinstance((AssertionError, LookupError, pytest.fail.Exception))
    frames = [entry for entry in failure.traceback if not entry.ishidden(failure)]
    is_own = Path(frames[-1].path).is_relative_to(item.config.rootpath)
    return Cause.ASSERTION if is_expectation and is_own else Cause.ERROR


def _name(item: pytest.Item) -> str:
    test = item.nodeid.partition("::")[2].replace("::", "/").replace("/test_", "/").removeprefix("test_")
    test += f"@{_job().profile}" if _job().profile else ""
    if item.path.is_relative_to(SCENARIOS):
        return f"{item.path.parent.name}/{test}"
    file = item.path.relative_to(item.config.rootpath).with_suffix("").as_posix()
    return f"own/{file.removeprefix('test_')}/{test}"
