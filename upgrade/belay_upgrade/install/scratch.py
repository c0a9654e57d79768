"""Where a short-lived Hermes process can do no harm."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_environment(folder: Path) -> Iterator[dict[str, str]]:
    """Built from nothing, with failing service managers and a proxy that refuses everything."""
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
