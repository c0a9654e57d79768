"""The environment of every sandboxed process. Nothing is inherited from the caller."""

import os
import shlex
from pathlib import Path

from belay_regression.background import LOOPBACK
from belay_regression.errors import BadInput
from belay_regression.guest import GUEST
from belay_regression.sandbox.proxy import Proxy

# A gateway rewrites and reloads the user's service unit when it boots.
_SERVICE_MANAGERS = ("systemctl", "systemd-run", "loginctl", "journalctl", "launchctl", "sudo")
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def build_environment(root: Path, hermes_home: Path, python: Path, proxy: Proxy) -> dict[str, str]:
    folders = {
        "HOME": root / "home",
        "TMPDIR": root / "tmp",
        "HERMES_GATEWAY_LOCK_DIR": root / "home/.local/state/hermes/gateway-locks",
        "HERMES_MANAGED_DIR": root / "managed",
    }
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    routes = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"), proxy.url)
    routes["NO_PROXY"] = f"{LOOPBACK},localhost"
    return {
        **{name: str(folder) for name, folder in folders.items()},
        **routes,
        **{name.lower(): value for name, value in routes.items()},
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(proxy.authority_file)),
        "PATH": f"{_install_stand_ins(root)}:{python.parent}:{_SYSTEM_PATH}",
        "PYTHONPATH": str(GUEST / "site"),
        "BELAY_SANDBOX_REFUSED": str(root / "refused.log"),
        "HERMES_HOME": str(hermes_home),
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUNBUFFERED": "1",
    }


def direct_attempts(root: Path) -> list[str]:
    """The hosts that `guest/site/sitecustomize.py` has refused."""
    log = root / "refused.log"
    return log.read_text().splitlines() if log.exists() else []


def service_manager_calls(root: Path) -> list[str]:
    return (root / "service-manager.log").read_text().splitlines()


def _install_stand_ins(root: Path) -> Path:
    """Each notes how it was called, and fails as on a machine without that manager."""
    folder, log = root / "bin", root / "service-manager.log"
    folder.mkdir(exist_ok=True)
    log.touch()
    for name in _SERVICE_MANAGERS:
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> {shlex.quote(str(log))}\nexit 1\n')
        (folder / name).chmod(0o755)
        if not os.access(folder / name, os.X_OK):  # The real one would be found in its place.
            raise BadInput(f"no program can run from {root} (mounted noexec?); set TMPDIR to another folder")
    return folder
