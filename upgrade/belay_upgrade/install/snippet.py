"""Runs a piece of Python in Hermes's own interpreter, away from the real home and the network."""

import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from belay_upgrade.errors import BadInput
from belay_upgrade.install.pm_records import checkout_behind

_TIMEOUT_SECONDS = 600
_RUNNER = """
import json, sys
question = json.load(sys.stdin)
sys.path[:0] = question["checkout"]
names = {"argument": question["argument"]}
exec(question["code"], names)
with open(question["answer"], "w") as answer:
    json.dump(names["result"], answer, default=str)
"""


def run_snippet(python: Path, code: str, argument: object = None, *, hermes_home: Path | None = None) -> Any:
    """Runs `code` with the variable `argument` set, and returns its variable `result`; both go as JSON.

    HERMES_HOME is empty unless `hermes_home` names a scratch copy. Hermes writes there: never a live one.
    """
    with tempfile.TemporaryDirectory(prefix="belay-") as folder, scratch_environment(Path(folder)) as env:
        answer = Path(folder, "answer.json")
        # A venv under `installs/` has only a copy of the code, as it was when the venv was built.
        checkout = [str(found)] if (found := checkout_behind(python)) else []
        question = json.dumps(
            {"code": code, "argument": argument, "answer": str(answer), "checkout": checkout}
        )
        if hermes_home:
            env["HERMES_HOME"] = str(hermes_home)
        try:
            done = subprocess.run(
                [python, "-B", "-c", _RUNNER],
                input=question,
                env=env,
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SnippetFailed(python, getattr(error, "strerror", "it timed out")) from None
        if done.returncode or not answer.exists():
            raise SnippetFailed(python, (done.stderr.strip().splitlines() or ["it gave no answer"])[-1])
        return json.loads(answer.read_bytes())


class SnippetFailed(BadInput):
    def __init__(self, python: Path, cause: str) -> None:
        super().__init__(f"{python} cannot run Hermes ({cause}); repair it, or name another with --python")
        self.cause = cause


@contextmanager
def scratch_environment(folder: Path) -> Iterator[dict[str, str]]:
    """Yields variables that inherit nothing, with failing service managers and a proxy that refuses all."""
    hermes_home = folder / ".hermes"
    hermes_home.mkdir()
    (hermes_home / ".env").touch()  # without one, the checkout's .env would override this environment
    stand_ins = folder / "bin"
    stand_ins.mkdir()
    for name in ("systemctl", "launchctl", "loginctl"):
        (stand_ins / name).write_text("#!/bin/sh\nexit 1\n")
        (stand_ins / name).chmod(0o700)
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{never_listening.getsockname()[1]}"
        yield {
            "HOME": str(folder),
            "HERMES_HOME": str(hermes_home),
            "HERMES_MANAGED_DIR": str(folder / "managed"),
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
            "PATH": f"{stand_ins}{os.pathsep}{os.defpath}",
            "PYTHONUTF8": "1",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
        }
