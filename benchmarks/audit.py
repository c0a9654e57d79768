"""`audit` against a bare scan of the same rows. Run it as `python -m benchmarks.audit`."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks._clock import processor_seconds
from tests.plugin.insight.made_up_history import busy_bot

from hermes_belay.insight.audit import audit

ROUNDS = 5


def scan(home: Path) -> None:
    with closing(sqlite3.connect(home / "state.db")) as db:
        for table in ("sessions", "messages"):
            for _ in db.execute(f"SELECT * FROM {table}"):
                pass


def command_megabytes(home: Path) -> float:
    arguments = [sys.executable, "-m", "belay_cli", "audit", "--home", str(home)]
    _, status, usage = os.wait4(subprocess.Popen(arguments, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def best_seconds(*jobs: Callable[[], object]) -> list[float]:
    """In turns, so that a busy spell hits all of them."""
    rounds = [
        [timeit.timeit(job, "gc.enable()", processor_seconds, number=1) for job in jobs]
        for _ in range(ROUNDS)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def measure(home: Path, times: int) -> None:
    busy_bot(home, times)
    bare, ours, whole = best_seconds(
        lambda: scan(home), lambda: audit({"default": home}).as_json(), lambda: command_megabytes(home)
    )
    print(
        f"{815 * times:,} sessions, {(home / 'state.db').stat().st_size / 1e6:.0f} MB: scan {bare:.2f} s, "
        f"audit {ours:.2f} s ({ours / bare:.1f}x), command {whole:.2f} s, {command_megabytes(home):.0f} MB"
    )


if __name__ == "__main__":
    for multiple in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), multiple)
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
