"""Runs the outside programs that an upgrade needs: uv, npm and the service managers."""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+@")
_CAUSE_CHARACTERS = 500
_BUILD_TIMEOUT_SECONDS = 3600
is_apart = ContextVar("is_apart", default=False)


class ProgramFailed(Exception):
    """The message is one line: how the program's output ended."""


@contextmanager
def apart_from_the_terminal() -> Iterator[None]:
    """Ctrl-C and a hang-up reach a whole process group, so each program gets a session of its own."""
    before = is_apart.set(True)
    try:
        yield
    finally:
        is_apart.reset(before)


def run_program(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout_seconds: float = _BUILD_TIMEOUT_SECONDS,
    one_output: bool = False,
) -> str:
    """With `one_output`, errors go where the rest goes: some programs print only their progress there."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if one_output else subprocess.PIPE,
            text=True,
            errors="replace",
            timeout=timeout_seconds,
            start_new_session=is_apart.get(),
        )
    except subprocess.TimeoutExpired:
        raise ProgramFailed(f"{Path(command[0]).name} did not end within {timeout_seconds:.0f} s") from None
    except OSError as error:
        raise ProgramFailed(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise ProgramFailed(end_of_output(done.stderr or done.stdout) or f"exit status {done.returncode}")
    return done.stdout


def end_of_output(output: str) -> str:
    return " ".join(_URL_CREDENTIALS.sub("", output).split())[-_CAUSE_CHARACTERS:]
