"""The lock files that a killed git leaves behind."""

from contextlib import suppress

import psutil

from belay_upgrade.carry.git import Git
from belay_upgrade.errors import NeedsOperator

_ORPHAN_SECONDS = 120


def clear_stale_locks(git: Git) -> None:
    """The git of a killed command may still be at work; once it is gone, its locks mean nothing."""
    folder = git.own_file("HEAD").parent
    if not (locks := [*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")]):
        return
    _, alive = psutil.wait_procs(_gits_at_work(git), timeout=_ORPHAN_SECONDS)
    if alive:
        raise NeedsOperator(
            f"git (pid {alive[0].pid}) is at work in {git.folder}; let it finish, then try again"
        )
    for lock in locks:
        lock.unlink(missing_ok=True)


def _gits_at_work(git: Git) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "git" and process.cwd() == str(git.folder.resolve()):
                found.append(process)
    return found
