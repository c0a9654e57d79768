"""Sees to it that a switch ends, if the command is killed or the machine loses power."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from belay_upgrade.install.lock import lock_file
from belay_upgrade.install.pm_records import LAUNCHER
from belay_upgrade.install.startup import StartupHook
from belay_upgrade.layouts import layout_of
from belay_upgrade.staging.stage import Stage

AT_BOOT = "--at-boot"
_GRACE_SECONDS = 5
# The pipe closes however the command dies. Until then the guard is a sleeping shell, which costs nothing.
_SCRIPT = f'read -r _ || {{ sleep {_GRACE_SECONDS}; exec "$@"; }}'
_REPAIR = StartupHook(Path(__file__).with_name("repair_at_boot.py"), "gateway")


@contextmanager
def guarded(home: Path) -> Iterator[None]:
    """Leaves a process behind that finishes the switch."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "belay-guard", *_taking_over(home)],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        try:
            yield
        finally:
            guard.communicate(b"\n")


def guard_the_boot(stage: Stage) -> None:
    """A power cut ends that process too. The next to run is then the gateway that the manager starts."""
    home, search_path = stage.install.home, os.environ.get("PATH", os.defpath)
    repair, launcher = [*_taking_over(home), AT_BOOT], str(stage.checkout / LAUNCHER)
    for folder in layout_of(stage).boot_folders():
        _REPAIR.install(folder, str(home), str(lock_file(home)), repair, search_path, launcher)


def unguard_the_boot(stage: Stage) -> None:
    for folder in reversed(layout_of(stage).boot_folders() if stage.build else []):
        _REPAIR.remove(folder)


def _taking_over(home: Path) -> list[str]:
    return [sys.executable, "-m", "belay_upgrade.switch", str(home)]
