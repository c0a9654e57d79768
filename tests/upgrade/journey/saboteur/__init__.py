import importlib.metadata
import json
import os
import sys
import threading
import time

import hermes_cli
from hermes_constants import get_hermes_home


def register(ctx):
    if "gateway" not in sys.argv:
        return
    home = get_hermes_home()
    package = importlib.metadata.version("hermes-agent")
    facts = {
        "pid": os.getpid(),
        "code": hermes_cli.__version__,
        "package": package,
        "file": hermes_cli.__file__,
    }
    (home / "booted.json").write_text(json.dumps(facts))
    order = home / "sabotage"
    how = order.read_text() if order.exists() and package != "0.17.0" else None
    if how == "exit":
        os._exit(1)
    if how == "crash in the soak":
        threading.Thread(target=_crash_in_the_soak, args=[home], daemon=True).start()


def _crash_in_the_soak(home):
    while not any(
        '"step": "soak"' in path.read_text() for path in home.glob("belay/upgrades/*/journal.json")
    ):
        time.sleep(0.1)
    os._exit(1)
