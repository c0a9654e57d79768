"""Runs pytest in a process of its own and follows its tests as they end."""

import json
import os
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from belay_regression.gate.verdict import Cause, Outcome, Status
from belay_regression.guest import GUEST

_SILENCE_SECONDS = 1200
_COMMON = ("-q", "--tb=short", "--color=no", "-p", "no:cacheprovider", "--continue-on-collection-errors")
_CLEAN_EXITS = (0, 5)  # All passed; no tests.


@dataclass
class Report:
    properties: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Of every collected test, by node id."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    uncollected: dict[str, Outcome] = field(default_factory=dict)
    """Files that could not be imported or skipped themselves; "" if pytest itself broke down."""


@dataclass
class PytestProcess:
    python: Path
    arguments: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    extra_import_path: Path | None = None

    def run(self, cancel: threading.Event, on_test: Callable[[Report, str], None] | None = None) -> Report:
        """A test that was collected and never ran counts as failed, unless `cancel` is the reason."""
        report = Report()
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            reading, writing = os.pipe()
            process = self._start(writing, output)
            try:
                for event in _events(reading, cancel):
                    _record(report, event)
                    if on_test and event["event"] == "ran":
                        on_test(report, event["id"])
            finally:
                os.close(reading)
                status = _end(process, cancel)
            if not cancel.is_set():
                output.seek(0)
                _account_for_the_rest(report, status, output.read()[-4000:])
        return report

    def _start(self, report_fd: int, output: Any) -> "subprocess.Popen[bytes]":
        script = [str(GUEST / "run_pytest.py"), str(report_fd), str(self.extra_import_path or "")]
        try:
            return subprocess.Popen(
                [str(self.python), "-P", *script, *_COMMON, *self.arguments],
                env=self.env,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[report_fd],
                process_group=0,
            )
        finally:
            os.close(report_fd)


def _events(fd: int, cancel: threading.Event) -> Iterator[dict[str, Any]]:
    pending, heard_at = b"", time.monotonic()
    while not cancel.is_set() and time.monotonic() - heard_at < _SILENCE_SECONDS:
        if select.select([fd], [], [], 0.2)[0]:
            if not (chunk := os.read(fd, 65536)):
                return
            *lines, pending = (pending + chunk).split(b"\n")
            heard_at = time.monotonic()
            yield from map(json.loads, lines)


def _record(report: Report, event: dict[str, Any]) -> None:
    if event["event"] == "collected":
        report.properties[event["id"]] = event["properties"]
        return
    declared = report.properties.get(event["id"], {}).get("declared", "")
    cause = Cause(event["cause"]) if event.get("cause") else None
    seconds = round(event.get("seconds", 0), 2)
    outcome = Outcome(Status(event["status"]), seconds, event["detail"], declared, cause)
    (report.outcomes if event["event"] == "ran" else report.uncollected)[event["id"]] = outcome


def _end(process: "subprocess.Popen[bytes]", cancel: threading.Event) -> int:
    try:
        return process.wait(0 if cancel.is_set() else 60)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()


def _account_for_the_rest(report: Report, status: int, output: str) -> None:
    crash = Outcome(Status.FAIL, detail=f"pytest ended with status {status} before this ran:\n{output}")
    for node in report.properties:
        report.outcomes.setdefault(node, crash)
    if not (report.properties or report.uncollected) and status not in _CLEAN_EXITS:
        report.uncollected[""] = crash
