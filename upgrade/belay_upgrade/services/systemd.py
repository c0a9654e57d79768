"""Controls a systemd unit, of the user or of the system."""

import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install, Profile, running_gateway
from belay_upgrade.programs import ProgramFailed, run_program
from belay_upgrade.services.base import QUERY_SECONDS, STOP_SECONDS, Manager, serves, suffix
from belay_upgrade.watch.processes import units_holding

_PROPERTIES = "ActiveState,MainPID,FragmentPath,Environment,NRestarts"
_AT_REST = ("inactive", "failed")
_RESTARTS_OF_A_LOOP = 2
_restarts_at_start: dict["Systemd", int] = {}
"""systemd keeps its count over a stop that comes between two attempts, and sudoers may allow no reset."""


@dataclass(frozen=True)
class Systemd(Manager):
    rank = 10

    unit: str
    user: bool
    file: Path | None = None
    kind: Literal["systemd"] = "systemd"

    @classmethod
    def find(cls, install: Install, profile: Profile) -> Self | None:
        if not shutil.which("systemctl"):
            return None
        usual = f"hermes-gateway{suffix(profile)}.service"
        gateway = running_gateway(profile.home)
        for unit in dict.fromkeys([usual, *(units_holding(gateway.pid) if gateway else [])]):
            for user in (True, False):
                facts = cls(unit, user)._facts()
                main_pid = int(facts.get("MainPID") or 0)
                # A gateway started by hand sits in some unit too, such as ssh.service, which is not ours.
                may_be_ours = unit == usual or (gateway is not None and main_pid == gateway.pid)
                active = facts.get("ActiveState", "inactive") not in _AT_REST
                if may_be_ours and active and serves(profile, main_pid, _hermes_home(facts)):
                    return cls(unit, user, Path(file) if (file := facts.get("FragmentPath")) else None)
        return None

    def describe(self) -> str:
        return f"systemd {'user' if self.user else 'system'} unit {self.unit}"

    @property
    def definition(self) -> Path | None:
        return self.file if self.user else None  # a booting gateway rewrites only a user unit

    def prepare(self, profile: Profile) -> None:
        if not self._sudo():
            return
        try:
            for verb in ("stop", "start"):
                run_program(["sudo", "-n", "-l", "systemctl", verb, self.unit], timeout_seconds=QUERY_SECONDS)
        except ProgramFailed:
            raise BadInput(
                f"{self.unit} is a system unit, and `sudo -n systemctl stop|start {self.unit}` is not "
                "allowed; add both to sudoers, or give --stop-command and --start-command"
            ) from None

    def stop(self, profile: Profile) -> None:
        self._run("stop", self.unit)

    def start(self, profile: Profile) -> None:
        with suppress(ProgramFailed):
            self._run("reset-failed", self.unit)  # a crash loop may have used up the start limit
        self._run("start", self.unit)
        _restarts_at_start[self] = _restarts(self._facts())

    def is_alive(self, profile: Profile) -> bool:
        """Hermes's unit restarts for ever, so a crash loop shows only in the count of restarts."""
        facts = self._facts()
        is_looping = _restarts(facts) - _restarts_at_start.get(self, 0) >= _RESTARTS_OF_A_LOOP
        return facts.get("ActiveState") not in _AT_REST and not is_looping

    def reload(self) -> None:
        self._run("daemon-reload")

    def _facts(self) -> dict[str, str]:
        command = [*self._systemctl(), "show", f"--property={_PROPERTIES}", self.unit]
        try:
            lines = run_program(command, env=_with_bus(), timeout_seconds=QUERY_SECONDS).splitlines()
        except ProgramFailed:
            return {}
        return dict(line.split("=", 1) for line in lines if "=" in line)

    def _run(self, *arguments: str) -> None:
        command = [*self._sudo(), *self._systemctl(), *arguments]
        run_program(command, env=_with_bus(), timeout_seconds=STOP_SECONDS)

    def _systemctl(self) -> list[str]:
        return ["systemctl", "--user"] if self.user else ["systemctl"]

    def _sudo(self) -> list[str]:
        return [] if self.user or os.geteuid() == 0 else ["sudo", "-n"]


def _with_bus() -> dict[str, str]:
    """`sudo -iu` and cron leave out the variable by which `systemctl --user` finds its manager."""
    return {"XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}", **os.environ}


def _restarts(facts: dict[str, str]) -> int:
    return int(facts.get("NRestarts") or 0)


def _hermes_home(facts: dict[str, str]) -> str | None:
    variables = (variable.partition("=") for variable in shlex.split(facts.get("Environment", "")))
    return next((value for name, _, value in variables if name == "HERMES_HOME"), None)
