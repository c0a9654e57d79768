"""Finds other processes that run on Hermes's environment, and checks that we are not one of them."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install, running_gateway
from belay_upgrade.install.gateway import command_of
from belay_upgrade.install.pm_records import PmRecords


def other_hermes_processes(install: Install) -> list[int]:
    """Returns the pids of Kanban workers, dashboards and chats, whose code would change under them.

    A gateway's own helpers, such as MCP servers, end with it. Its Kanban workers do not.
    """
    gateways = _gateway_pids(install)
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            command = command_of(process)
            if command and process.pid not in gateways and _runs_on(install, command):
                is_helper = gateways & {parent.pid for parent in process.parents()}
                if not is_helper or "HERMES_KANBAN_TASK" in process.environ():
                    found.append(process.pid)
    return found


def require_outside_hermes(install: Install) -> None:
    ancestors = {parent.pid for parent in psutil.Process().parents()}
    gateways = _gateway_pids(install)
    # A process that has detached itself is still in the unit, and systemd ends all that is.
    is_in_its_unit = any(
        units_holding(pid) == units_holding(os.getpid()) for pid in filter(_is_a_unit, gateways)
    )
    if os.environ.get("_HERMES_GATEWAY") == "1" or ancestors & gateways or is_in_its_unit:
        raise BadInput(
            "this command was started by the gateway, and would die when it stops the gateway; "
            "run it from a shell of your own, or through `systemd-run --user`"
        )
    if Path(sys.prefix).resolve() == install.python.parent.parent.resolve():
        raise BadInput(
            "hermes-belay is installed in the environment that it would replace; "
            "install it apart, with pipx or `uv tool`"
        )


def units_holding(pid: int) -> list[str]:
    try:
        return re.findall(r"/([^/\n]+\.service)$", Path(f"/proc/{pid}/cgroup").read_text(), re.M)
    except OSError:
        return []


def _is_a_unit(pid: int) -> bool:
    """A gateway that was started by hand sits in some unit too, such as ssh.service."""
    try:
        is_main = psutil.Process(pid).environ().get("SYSTEMD_EXEC_PID") == str(pid)
    except psutil.Error:
        is_main = False
    return any(is_main or unit.startswith("hermes-gateway") for unit in units_holding(pid))


def _gateway_pids(install: Install) -> set[int]:
    return {gateway.pid for profile in install.profiles if (gateway := running_gateway(profile.home))}


def _runs_on(install: Install, command: tuple[str, ...]) -> bool:
    """Under `installs/` all checkouts share one Python, and the launcher's script names its checkout."""
    if (folder := _folder_of(command[0])) is None:
        return False
    if folder == install.python.parent.resolve() or not install.checkout:
        return folder == install.python.parent.resolve()
    records = PmRecords(install.home.resolve(), install.checkout.resolve())
    names_it = any(str(records.checkout) in word for word in command[1:])
    return folder.is_relative_to(records.folder) or (folder.is_relative_to(records.store) and names_it)


def _folder_of(program: str) -> Path | None:
    return Path(os.path.realpath(Path(program).parent)) if program.startswith("/") else None
