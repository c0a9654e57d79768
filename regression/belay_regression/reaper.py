"""Kills what a sandbox started once its owner has gone, even if the owner was killed.

It runs as a script, and waits for its stdin to close. Hermes detaches workers and shell commands into
sessions of their own, so they are known by their HOME, which only this sandbox hands out.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil


class Reaper:
    def __init__(self, home: Path, then_remove: Path | None) -> None:
        command = [sys.executable, "-P", __file__, str(home), str(then_remove or "")]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True, cwd="/"
        )

    def reap(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()


def _processes_with(home: Path, since: float) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            ours = process.create_time() >= since and process.uids().real == os.getuid()
            if ours and Path(process.environ().get("HOME", "/")).is_relative_to(home):
                found += [process, *process.children(recursive=True)]
    return found


def _main(home: Path, then_remove: str) -> None:
    born = psutil.Process().create_time()
    sys.stdin.buffer.read()
    while found := _processes_with(home, born):
        for process in found:
            with suppress(psutil.Error):
                process.kill()
    if then_remove:
        shutil.rmtree(then_remove, ignore_errors=True)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), sys.argv[2])
