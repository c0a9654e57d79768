"""Where our files are, given the root home."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


def profile_home(root_home: Path, profile: str) -> Path:
    """Hermes calls the root `custom` if it is not in its usual place."""
    return root_home if profile in ("default", "custom") else root_home / "profiles" / Path(profile).name


def database_path(root_home: Path) -> Path:
    return root_home / "belay" / "belay.db"


def lock_path(root_home: Path, process_id: str) -> Path:
    return root_home / "belay" / "run" / f"{Path(process_id).name}.lock"


@lru_cache(maxsize=64)
def cancel_path(root_home: Path, request_id: str) -> Path:
    """The command never writes the database, so it cancels a request by leaving this file."""
    return root_home / "belay" / "cancel" / Path(request_id).name


def is_cancelled(root_home: Path, request_id: str) -> bool:
    """Unlike `Path.exists`, this raises nothing for a folder that another user has made."""
    return os.path.lexists(cancel_path(root_home, request_id))


def cancel_by_button(root_home: Path, request_id: str) -> None:
    """The operator's file is empty, so that a worker in another process can tell who stopped it."""
    create_private(path := cancel_path(root_home, request_id))
    path.write_text("button")


def was_cancelled_by_button(root_home: Path, request_id: str) -> bool:
    with suppress(OSError):
        return cancel_path(root_home, request_id).stat().st_size > 0
    return False


def create_private(path: Path) -> None:
    for folder in reversed(path.parents[:2]):
        folder.mkdir(mode=0o700, exist_ok=True)
    # Closing any descriptor of a file drops the locks that SQLite holds on it in this process.
    if not path.exists():
        path.touch(mode=0o600)
