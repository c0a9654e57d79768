"""One command at a time may change an install."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install.home import belay_dir, root_home


@contextmanager
def changing(home: Path) -> Iterator[None]:
    """Holds the install's lock. It can be nested, and the system frees it when its holder dies."""
    require_owner(root_home(home))
    belay_dir(home).mkdir(mode=0o700, exist_ok=True)
    lock = _lock(home)
    try:
        lock.acquire(timeout=0.5)  # long enough to outlast a look by is_changing
    except Timeout:
        raise NeedsOperator(
            f"another hermes-belay command is changing {root_home(home)}; wait for it, then run this again"
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_changing(home: Path) -> bool:
    """Tells whether another process holds the lock."""
    if not lock_file(home).exists():
        return False
    with suppress(Timeout), _lock(home).acquire(timeout=0):
        return False
    return True


def require_owner(path: Path) -> None:
    """The bot may be unable to change files that another user has written, root included."""
    owner = path.stat().st_uid
    if owner != os.geteuid():
        name = _user_name(owner)
        raise BadInput(f"{path} belongs to {name}; run this as that user (sudo -iu {name})")


def _user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"'#{uid}'"


def lock_file(home: Path) -> Path:
    return belay_dir(home).resolve() / "change.lock"


def _lock(home: Path) -> FileLock:
    return FileLock(lock_file(home), mode=0o600, is_singleton=True)
