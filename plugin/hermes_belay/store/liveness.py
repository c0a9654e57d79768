"""Whether the process that began a turn still runs. A pid cannot tell: containers reuse them at once."""

import fcntl
from pathlib import Path
from typing import IO

from .paths import create_private, lock_path


def hold_life_sign(root_home: Path, process_id: str) -> IO[bytes]:
    """The system lets go of the lock when this process dies, however it dies."""
    path = lock_path(root_home, process_id)
    create_private(path)
    handle = path.open("rb")
    fcntl.flock(handle, fcntl.LOCK_EX)
    return handle


def is_alive(root_home: Path, process_id: str) -> bool:
    return is_locked(lock_path(root_home, process_id))


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as handle:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
