"""Runs pytest and reports each test as a line of JSON.

Usage: run_pytest.py REPORT_FD EXTRA_IMPORT_PATH PYTEST_ARGUMENT...
"""

import json
import os
import sys
from typing import Any, TextIO


class Reporter:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._phases: list[Any] = []

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            status = "fail" if report.failed else "skip"
            self._send("uncollected", id=report.nodeid, status=status, detail=report.longreprtext)

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            self._send("collected", id=item.nodeid, properties=dict(item.user_properties))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._phases.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        phases, self._phases = self._phases, []
        bad = [phase for phase in phases if phase.failed] or [phase for phase in phases if phase.skipped]
        status = "pass" if not bad else "fail" if bad[0].failed else "skip"
        detail = _explain(bad[0]) if bad else ""
        cause, seconds = getattr(bad[0], "cause", None) if bad else None, sum(p.duration for p in phases)
        self._send("ran", id=nodeid, status=status, detail=detail, cause=cause, seconds=seconds)

    def _send(self, event: str, **fields: object) -> None:
        print(json.dumps({"event": event, **fields}, default=str), file=self._stream, flush=True)


def _explain(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    return "\n".join([report.longreprtext, *(text for title, text in report.sections if "sandbox" in title)])


def main(report_fd: str, extra_path: str, *arguments: str) -> int:
    if extra_path:
        sys.path.append(extra_path)
    import pytest

    os.set_inheritable(int(report_fd), False)
    with os.fdopen(int(report_fd), "w") as stream:
        return int(pytest.main(list(arguments), plugins=[Reporter(stream)]))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
