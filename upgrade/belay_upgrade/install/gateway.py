"""Finds a profile's running gateway. Its state file says "running" long after it has died."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from belay_upgrade.install.home import Profile
from hermes_belay.store.liveness import is_locked

_FRAMEWORK_PYTHON = "/Python.app/Contents/MacOS/Python"


@dataclass(frozen=True)
class Gateway:
    pid: int
    started_at: float
    """The time is in seconds since the epoch."""
    command: tuple[str, ...]
    script: Path
    """This is the gateway's `sys.argv[0]`."""
    start_mark: object
    """Hermes guards against a reused pid with this value, so it is handed back as it is."""


def running_gateway(profile_home: Path) -> Gateway | None:
    lock = profile_home / "gateway.lock"
    record = read_record(lock) or read_record(profile_home / "gateway.pid")
    try:
        process = psutil.Process(int(record["pid"]))
        # Trying the lock takes it for an instant, which would fail a gateway that is just starting.
        # So it is tried only once a living process has written its pid there.
        if process.status() == psutil.STATUS_ZOMBIE or not is_locked(lock):
            return None
        script = Path((record.get("argv") or [""])[0])
        command = command_of(process)
        # A process's start is worked out from the boot time, and moves when the clock is set forward.
        started_at = min(process.create_time(), lock.stat().st_mtime)
        return Gateway(process.pid, started_at, command, script, record.get("start_time"))
    except (FileNotFoundError, KeyError, TypeError, ValueError, psutil.NoSuchProcess):
        return None


def command_of(process: psutil.Process) -> tuple[str, ...]:
    """macOS's framework Python puts its own path first, and moves the venv's into a variable."""
    command = tuple(process.cmdline())
    if command and command[0].endswith(_FRAMEWORK_PYTHON):
        return process.environ().get("__PYVENV_LAUNCHER__", command[0]), *command[1:]
    return command


def serving_gateway(profile: Profile) -> Gateway | None:
    """From 0.20, the default profile's gateway can serve the others too."""
    root = profile.home.parent.parent if profile.home.parent.name == "profiles" else profile.home
    is_shared = profile.name in (read_record(root / "gateway_state.json").get("served_profiles") or ())
    return running_gateway(profile.home) or (running_gateway(root) if is_shared else None)


def read_record(path: Path) -> dict[str, Any]:
    """Reads one of the gateway's JSON files. A missing or half-written file reads as empty."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
