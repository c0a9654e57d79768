"""Controls a gateway that was started by hand, and restarts it with its command, folder and variables."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import psutil

from belay_upgrade.errors import BadInput
from belay_upgrade.install import Gateway, Install, Profile, running_gateway
from belay_upgrade.install.pm_records import LAUNCHER, is_pms
from belay_upgrade.programs import ProgramFailed
from belay_upgrade.records import load_record, save_record
from belay_upgrade.services.base import STOP_SECONDS, Manager
from belay_upgrade.waiting import wait_out

_MAIN = "hermes_cli.main"
_BY_THE_LAUNCHER = ("-I", "-c")
_SUPERVISORS = ("supervisord", "runsv", "s6-supervise", "supervise", "pm2", "circusd", "forever")


@dataclass(frozen=True)
class _Variables:
    values: dict[str, str]


@dataclass(frozen=True)
class PlainProcess(Manager):
    rank = 90  # it would claim any gateway

    command: tuple[str, ...]
    folder: Path
    output: Path
    variables_file: Path
    """Variables may hold secrets, so they are kept outside the journal, and only while a switch lasts."""
    kind: Literal["process"] = "process"

    @classmethod
    def find(cls, install: Install, profile: Profile) -> Self | None:
        if (gateway := running_gateway(profile.home)) is None:
            return None
        process = psutil.Process(gateway.pid)
        if supervisor := _supervisor_of(process):
            raise BadInput(
                f"the gateway of profile {profile.name} runs under {supervisor}, which would restart it in "
                "the middle of the switch; give --stop-command and --start-command"
            )
        return cls(
            _command_for(install, gateway),
            Path(process.cwd()),
            _output_of(process) or profile.home / "logs/gateway.stdout.log",
            install.belay_dir / f"launch-{profile.name}.json",
        )

    def describe(self) -> str:
        return "plain process"

    def caveats(self, profile: Profile) -> list[str]:
        knows_variables = running_gateway(profile.home) or self.variables_file.exists()
        return [] if knows_variables else ["it is down, so it gets this shell's environment variables"]

    def prepare(self, profile: Profile) -> None:
        if gateway := running_gateway(profile.home):
            variables = psutil.Process(gateway.pid).environ()
            if "PATH" in variables:  # setproctitle wipes them too
                save_record(self.variables_file, _Variables(variables))

    def release(self) -> None:
        self.variables_file.unlink(missing_ok=True)

    def stop(self, profile: Profile) -> None:
        for process in self._processes(profile, running_gateway(profile.home)):
            _end(process)

    def start(self, profile: Profile) -> None:
        if self._processes(profile, None):
            return
        saved = load_record(self.variables_file, _Variables)
        self.output.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(self.output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as output:
            subprocess.Popen(
                self.command,
                cwd=self.folder if self.folder.is_dir() else profile.home,
                env={**(saved.values if saved else os.environ), "HERMES_HOME": str(profile.home)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def is_alive(self, profile: Profile) -> bool:
        return bool(self._processes(profile, running_gateway(profile.home)))

    def _processes(self, profile: Profile, gateway: Gateway | None) -> list[psutil.Process]:
        """Returns the gateway, and any gateway that we started and that has not yet taken its lock."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if (gateway and process.pid == gateway.pid) or (
                    _hermes_arguments(process.cmdline()) == _hermes_arguments(self.command)
                    and process.environ().get("HERMES_HOME") == str(profile.home)
                ):
                    found.append(process)
        return found


def _command_for(install: Install, gateway: Gateway) -> tuple[str, ...]:
    """The command has to start either release."""
    # setproctitle, if it is installed, overwrites the command line.
    is_whole = "gateway" in gateway.command[1:]
    if install.checkout and (is_pms(install.python) or gateway.command[1:3] == _BY_THE_LAUNCHER):
        arguments = _hermes_arguments(gateway.command) if is_whole else ("gateway", "run")
        return str(install.checkout / LAUNCHER), *arguments
    return str(install.python), *(gateway.command[1:] if is_whole else ("-m", _MAIN, "gateway", "run"))


def _hermes_arguments(command: Sequence[str]) -> tuple[str, ...]:
    """What comes before them changes as a launcher hands over to Python, or as macOS's Python starts."""
    if tuple(command[1:3]) == _BY_THE_LAUNCHER:
        return tuple(command[4:])
    ends = (at for at, word in enumerate(command) if word == _MAIN or word.endswith(("/hermes", "/main.py")))
    return tuple(command[next(ends, 0) + 1 :])


def _end(process: psutil.Process) -> None:
    def lingering() -> str | None:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return f"process {process.pid} does not end"
        return None

    for request in (signal.SIGTERM, signal.SIGKILL):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(request)
        if not wait_out(lingering, STOP_SECONDS):
            return
    raise ProgramFailed(lingering())


def _supervisor_of(process: psutil.Process) -> str | None:
    variables = process.environ()
    if process.pid == 1:
        return "a container runtime"
    if variables.get("SYSTEMD_EXEC_PID") == str(process.pid):
        return "a systemd unit that systemctl does not show"
    parent = process.parent()
    with suppress(psutil.Error):
        for word in [parent.name(), *parent.cmdline()[:2]] if parent else []:
            if (name := Path(word).name.lower().partition(" ")[0]) in _SUPERVISORS:
                return name
    return None


def _output_of(process: psutil.Process) -> Path | None:
    return next((Path(file.path) for file in process.open_files() if file.fd == 1), None)
