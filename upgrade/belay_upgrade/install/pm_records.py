"""Reads the records of `pm`, which from Hermes 0.22 keeps environments and tools in the home.

`installs/KEY/facts.json` selects an `installs/KEY/environments/ID/venv`, and `tools/facts.json` the Python.
Such a venv holds a copy of the code as it was built. The service runs the checkout, through its launcher.
"""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from belay_upgrade.config import lookup
from belay_upgrade.errors import BadInput
from belay_upgrade.install.gateway import read_record
from belay_upgrade.install.venv import venv_of

ROOT_CHECKOUT = Path("/usr/local/lib/hermes-agent")
PM_SOURCE = "pm/environments.py"
"""A release that has this file builds its own environment."""
LAUNCHER = ".hermes/bin/hermes"
STAMP = "install-stamp.json"
FACTS = "facts.json"
CHECKOUT_RECORD = "inputs/.project-root"


@dataclass(frozen=True)
class PmRecords:
    home: Path
    checkout: Path

    @property
    def folder(self) -> Path:
        return self.home / "installs" / hashlib.sha256(os.fsencode(self.checkout.resolve())).hexdigest()[:16]

    @property
    def selection(self) -> dict[str, Any]:
        return lookup(read_record(self.folder / FACTS), "packages.venv") or {}

    @property
    def venv(self) -> Path | None:
        named = self.selection.get("environment")
        return Path(named) if isinstance(named, str) else None

    @property
    def store(self) -> Path:
        return self.home / "tools"

    @property
    def tools(self) -> dict[str, Any]:
        return tools_in(self.store / FACTS)


def require_usual_places(records: PmRecords) -> None:
    """`pm` has to keep everything in the home, and on one disk, since a switch moves it by renames."""
    stamp = read_record(records.checkout / STAMP)
    if (owner := stamp.get("updateMechanism", "self")) != "self":
        raise BadInput(
            f"{records.checkout / STAMP} says that its updates are {owner!r}; use what installed it"
        )
    store = Path(stamp.get("runtimeDir") or os.environ.get("HERMES_RUNTIME_DIR") or records.store)
    if store.resolve() != records.store.resolve():
        raise BadInput(f"Hermes keeps its tools in {store}, and hermes-belay switches only {records.store}")
    folders = (records.store, records.folder, records.home / "belay")
    places = [next(filter(Path.exists, (folder, *folder.parents))) for folder in folders]
    if len({place.stat().st_dev for place in places}) > 1:
        raise BadInput(
            f"tools/, installs/ and belay/ in {records.home} are on different file systems; put them on one"
        )


def tools_in(facts: Path) -> dict[str, Any]:
    """Each has an `entry`, which names its folder in the store."""
    return {
        name: fact for name, fact in (read_record(facts).get("packages") or {}).items() if "entry" in fact
    }


def is_pms(python: Path) -> bool:
    return python.match("installs/*/environments/*/venv/bin/python*")


def checkout_behind(python: Path) -> Path | None:
    """Returns the checkout that `pm` built this interpreter's venv from."""
    if not (venv_of(python) and is_pms(python)):
        return None
    folder = python.parents[4]
    home, record = folder.parents[1], folder / CHECKOUT_RECORD
    recorded = [Path(record.read_text("utf-8-sig").strip())] if record.is_file() else []
    candidates = (*likely_checkouts(home), *recorded)
    return next((each for each in candidates if PmRecords(home, each).folder == folder), None)


def likely_checkouts(home: Path) -> Iterator[Path]:
    yield home / "hermes-agent"
    if chosen := os.environ.get("HERMES_INSTALL_DIR"):
        yield Path(chosen)
    yield ROOT_CHECKOUT
