"""A `hermes gateway run` that the sandbox itself starts and stops."""

import json
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from belay_regression.errors import NeverHappened

CONSOLE_LOG = "logs/sandbox-console.log"
_STOP_SECONDS = 120


def hermes_command(python: Path, *arguments: str) -> list[str]:
    return [str(python), "-m", "hermes_cli.main", *arguments]


class Gateway:
    def __init__(self, command: list[str], env: Mapping[str, str], home: Path, cwd: Path) -> None:
        (home / CONSOLE_LOG).parent.mkdir(exist_ok=True)
        with (home / CONSOLE_LOG).open("ab") as log:
            self._process = subprocess.Popen(
                command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
            )
        self.pid = self._process.pid

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def stop(self, how: signal.Signals) -> int:
        self._process.send_signal(how)
        try:
            return self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.stop(signal.SIGKILL)
            raise NeverHappened(f"the gateway was still running {_STOP_SECONDS} s after {how.name}") from None


def recorded_pid(pid_file_text: str) -> int | None:
    try:
        return int(json.loads(pid_file_text)["pid"])
    except (ValueError, KeyError, TypeError):
        return None
