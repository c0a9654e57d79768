"""The sandbox starts and stops a gateway's process here, and asks whether it is idle."""

import asyncio
import json
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from belay_regression.background import Background
from belay_regression.errors import NeverHappened

CONSOLE_LOG = "logs/sandbox-console.log"
_STOP_SECONDS = 120
_ANSWER_SECONDS = 15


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


@dataclass(frozen=True)
class Activity:
    ready: bool = False
    sessions: list[str] = field(default_factory=list)
    """The keys of the sessions that have a turn queued, running or still being stored."""
    events: int = 0
    """Slack events that the gateway is still looking at, and its calls to Slack."""
    problem: str = ""
    unregistered: list[str] = field(default_factory=list)
    """The sessions whose turn is at work, but cannot be interrupted yet."""


@dataclass
class _Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    unanswered: int = 0
    in_use: asyncio.Lock = field(default_factory=asyncio.Lock)
    closed: asyncio.Event = field(default_factory=asyncio.Event)


class Probes:
    """Each gateway's `guest/sandbox_probe` connects here, and is asked what the gateway is doing."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._connections: dict[Path, list[_Connection]] = {}
        self.port = background.serve_streams(self._accept)

    def activity(self, home: Path) -> Activity:
        return self._background.run(self._ask_all(self._connections.get(home.resolve(), [])))

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        home = Path(json.loads(await reader.readuntil())).resolve()
        connection = _Connection(reader, writer)
        self._connections.setdefault(home, []).append(connection)
        await connection.closed.wait()
        self._connections[home].remove(connection)

    async def _ask_all(self, connections: list[_Connection]) -> Activity:
        # `hermes gateway status` loads the probe too, and is never ready.
        answers = [await _ask(connection) for connection in list(connections)]
        return max(
            answers, key=lambda answer: answer.ready, default=Activity(problem="no probe has called in")
        )


async def _ask(connection: _Connection) -> Activity:
    async with connection.in_use:
        try:
            connection.writer.write(b"?\n")
            connection.unanswered += 1
            while connection.unanswered:  # The late answer to an earlier question says nothing about now.
                answer = await asyncio.wait_for(connection.reader.readuntil(), _ANSWER_SECONDS)
                connection.unanswered -= 1
            return Activity(**json.loads(answer))
        except TimeoutError:
            return Activity(problem="the gateway does not answer")
        except (OSError, asyncio.IncompleteReadError):
            connection.closed.set()
            return Activity(problem="the gateway has gone")
