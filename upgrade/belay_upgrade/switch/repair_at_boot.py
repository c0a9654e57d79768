"""Has a switch that was cut short taken back, before a gateway starts on half of it.

It is copied into both releases' Pythons while a cutover or a rollback lasts.
"""

import fcntl
import os
import subprocess
import sys
from pathlib import Path


def run(home: str, lock: str, repair: list[str], search_path: str, launcher: str) -> None:
    serves = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser().resolve()
    if not serves.is_relative_to(Path(home).resolve()):
        return
    turn = os.open(Path(lock).parent, os.O_RDONLY)
    try:
        fcntl.flock(turn, fcntl.LOCK_EX)  # the gateways of several profiles boot together
        if Path(__file__).exists() and not _is_held(lock):  # a command at work starts gateways itself
            subprocess.run(repair, cwd="/", env={**os.environ, "PATH": search_path}, stdin=subprocess.DEVNULL)
    finally:
        os.close(turn)
    if not Path(__file__).exists():  # the repair is done, and this process may have loaded the other venv
        if sys.argv[0] == "-c":  # the launcher names the Python, which may have changed too
            os.execv(launcher, [launcher, *sys.argv[1:]])
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _is_held(lock: str) -> bool:
    with Path(lock).open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
