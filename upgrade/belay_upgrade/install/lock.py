"""One command at a time may change an install."""

import os
import pwd
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install.home import belay_dir, root_home
from hermes_belay.store.liveness import is_locked

_GIVING_WAY_SECONDS = 120


class Busy(NeedsOperator):
    """Another command holds the install's lock."""


class GaveWay(KeyboardInterrupt):
    """It unwinds as Ctrl-C does, so that whatever was started is stopped."""


@contextmanager
def changing(home: Path) -> Iterator[None]:
    """Holds the install's lock. It can be nested, and the system frees it when its holder dies."""
    require_owner(root_home(home))
    belay_dir(home).mkdir(mode=0o700, exist_ok=True)
    lock = _lock(home)
    try:
        _acquire(lock, home)
    except Timeout:
        raise Busy(
            f"another hermes-belay command is changing {root_home(home)}; wait for it, then run this again"
        ) from None
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: FileLock, home: Path) -> None:
    with suppress(Timeout):
        lock.acquire(timeout=0.5)  # long enough to outlast a look by is_changing
        return
    if not gives_way(home):
        lock.acquire(timeout=0.1)
        return
    with FileLock(belay_dir(home) / "wanted.lock", timeout=0.5, mode=0o600):
        lock.acquire(timeout=_GIVING_WAY_SECONDS)


@contextmanager
def changing_until_wanted(home: Path) -> Iterator[None]:
    """For work that nobody waits for. It ends with `GaveWay` as soon as another command wants the lock."""
    done = threading.Event()

    def watch(working: int) -> None:
        while not done.wait(0.2):
            if is_locked(belay_dir(home) / "wanted.lock"):
                signal.pthread_kill(working, signal.SIGUSR1)
                return

    def give_way(*_: object) -> None:
        if not done.is_set():
            raise GaveWay

    watcher = threading.Thread(target=watch, args=[threading.get_ident()], daemon=True)
    with changing(home), FileLock(belay_dir(home) / "gives-way.lock", mode=0o600):
        earlier = signal.signal(signal.SIGUSR1, give_way)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
            signal.signal(signal.SIGUSR1, earlier)


def gives_way(home: Path) -> bool:
    return is_locked(belay_dir(home) / "gives-way.lock")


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
