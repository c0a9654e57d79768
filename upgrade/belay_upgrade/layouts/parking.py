"""Swaps the venv and other built folders by renaming them. A venv works only at its own path.

`new/X` exists exactly while the new X is not in place, and `old/X` while the old one is not. So both moves
can tell from the disk how far an earlier attempt got. The venvs change places in one step, so that a power
cut leaves the service manager a Python to start.
"""

import ctypes
import os
import shutil
import sys
from pathlib import Path

from belay_upgrade.config import write_atomically
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install.venv import python_of
from belay_upgrade.staging.stage import Stage

_HERE = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE, and macOS's RENAME_SWAP


def clear(stage: Stage) -> Path:
    """Returns the folder in which the new venv and the new assets are to wait."""
    if (old := _places(stage)[0][1]).exists():
        raise NeedsOperator(f"{old} holds the environment from before an earlier cutover; move it away")
    make_empty(stage)
    (stage.parking / "old").mkdir()
    return stage.parking / "new"


def make_empty(stage: Stage) -> None:
    shutil.rmtree(stage.parking, ignore_errors=True)
    stage.parking.mkdir(parents=True)
    write_atomically(stage.parking.parent / ".gitignore", b"*\n", 0o644)  # a full disk must not empty it


def swap_in(stage: Stage) -> None:
    _swap_venvs(stage, "new")
    for live, old, new in _places(stage):
        if new.exists():
            move(live, old)
            move(new, live)


def swap_back(stage: Stage) -> None:
    _swap_venvs(stage, "old")
    for live, old, new in _places(stage):
        if not new.exists():
            move(live, new)
        if old.exists():
            move(old, live)


def is_swapped_in(stage: Stage) -> bool:
    return not _places(stage)[0][2].exists()


def venvs(stage: Stage) -> list[Path]:
    """Returns the one in use, and the one that is parked."""
    return [venv for venv in _places(stage)[0] if venv.exists()] if stage.build else []


def can_swap_back(stage: Stage) -> bool:
    _, old, new = _places(stage)[0]
    return python_of(old).exists() if old.exists() else new.exists()


def _swap_venvs(stage: Stage, wanted: str) -> None:
    """After the exchange, the venv that has left lies in the other's place. The one that came says so."""
    live, old, new = _places(stage)[0]
    places = {"old": (old, new), "new": (new, old)}

    def tidy_up() -> None:
        for side, (came_from, goes_to) in places.items():
            if (note := live / f".belay-came-from-{side}").exists():
                move(came_from, goes_to)
                note.unlink()

    tidy_up()
    if (coming := places[wanted][0]).exists() and live.exists():
        (coming / f".belay-came-from-{wanted}").touch()
        if not _exchange(coming, live):
            (coming / f".belay-came-from-{wanted}").unlink()
        tidy_up()


def _exchange(one: Path, other: Path) -> bool:
    """Python has no name for this call. NFS and some C libraries lack it, and leave it to two renames."""
    system, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if sys.platform == "darwin":
        return not system.renamex_np(first, second, _EXCHANGE)
    return hasattr(system, "renameat2") and not system.renameat2(_HERE, first, _HERE, second, _EXCHANGE)


def _places(stage: Stage) -> list[tuple[Path, Path, Path]]:
    assert stage.build
    names = [stage.live_venv.name, *stage.build.assets]
    return [
        (stage.checkout / name, stage.parking / "old" / name, stage.parking / "new" / name) for name in names
    ]


def move(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
