"""Posts the result of `upgrade check` to `alerts.target` once. A gateway that was down posts it late."""

import fcntl
import json
import time
from contextlib import suppress
from pathlib import Path

from ..redaction import redacted
from ..store import upgrade
from ..store.paths import create_private
from ..wording.inert import inert
from . import hermes, private
from .runtime import Runtime

_LOOK_SECONDS, _LONGEST_PAUSE_SECONDS = 5, 3600


def watch(runtime: Runtime) -> None:
    root, pause = runtime.store.root_home, _LOOK_SECONDS
    seen: object = None
    while True:
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)  # unless this look succeeds
        with runtime.guard("telling of an upgrade"):
            if (path := upgrade.check_path(root)).exists() and _is_serving():
                target = runtime.configured().on().alerts.target
                if target and (now := (path.stat().st_mtime_ns, target)) != seen:
                    tell(root, target)
                    seen = now
            pause = _LOOK_SECONDS


def _is_serving() -> bool:
    return bool((runner := private.gateway()) and private.is_serving(runner))


def tell(root: Path, target: str) -> None:
    """The gateways of several profiles may have one target, so they take turns at one file."""
    path = upgrade.check_path(root).with_name("check-told.json")
    create_private(path)
    with path.open("r+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        told, check = {}, upgrade.standing_check(root)
        with suppress(ValueError, TypeError):
            told = dict(json.loads(file.read()))
        if check and check["news"] and told.get(target) != check["news"]:
            hermes.send_message(target, f"belay: {inert(redacted(check['sentence']), '')}")
            with suppress(OSError):  # on a full disk it must not be posted at every look
                file.seek(0)
                file.truncate(file.write(json.dumps(told | {target: check["news"]}).encode()))
