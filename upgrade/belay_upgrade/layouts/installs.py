"""From 0.22, `pm` keeps the environment and its Python in the home, and a few small files select them.

A switch brings one release's folders into place, rewrites those files, and parks the other's folders.
They are parked in the stage, because `pm gc` deletes whatever it finds and is not selected.
"""

import json
import shutil
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.config import write_atomically
from belay_upgrade.environment.build import add_packages, choose_extras
from belay_upgrade.environment.bytecode import compile_packages
from belay_upgrade.environment.inventory import take_inventory
from belay_upgrade.environment.relocate import copy_tree, point_at, point_at_python
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install.gateway import read_record
from belay_upgrade.install.pm_records import CHECKOUT_RECORD, FACTS, LAUNCHER, STAMP, PmRecords
from belay_upgrade.layouts import parking
from belay_upgrade.layouts.base import Layout
from belay_upgrade.layouts.pm import StagedPm, state_at_boot
from belay_upgrade.programs import ProgramFailed
from belay_upgrade.progress import Progress
from belay_upgrade.records import load_record, save_record

_RUNTIME = "pm-runtime/selected.json"
_NOT_FOREVER = "Hermes drops those when it next rebuilds its environment; a plugin can declare them for good."


@dataclass(frozen=True)
class Side:
    """What one release has in place. It is kept with the parked folders."""

    venv: Path
    python: Path | None
    """This is the folder of the Python in the store."""
    folders: list[Path]
    """The other release does without these."""
    files: dict[Path, str | None]
    """A file with None is not there."""


@dataclass(frozen=True)
class Sides:
    old: Side
    new: Side


class Installs(Layout):
    def build(self, progress: Progress) -> list[str]:
        stage, pm = self.stage, StagedPm(self.stage)
        progress("Fetching the release's Python and tools, with its own pm")
        pm.install_tools()
        pm.stamp_the_clone()  # a plugin may ask for a version of Hermes
        project = tomllib.loads((stage.clone / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        extras, notes = choose_extras(project, self._extras(pm))
        progress(f"Building the environment with pm, with extras {', '.join(extras)}")
        pm.install_packages(extras)
        # What `pm` installed from its own copy of a plugin, it has installed again.
        copies = stage.live_venv.parent / "workspace"
        added = [
            package
            for package in take_inventory(stage.live_venv).added
            if not any(str(copies) in word or copies.as_uri() in word for word in package.source)
        ]
        if carried := add_packages(stage.venv, project, added):
            notes += [*carried, _NOT_FOREVER]
        compile_packages(stage.venv)
        (pm.records.home / "built-beside.json").write_text(self._selected_now())
        return notes + list(self._tool_notes())

    def follow_commit(self) -> None:
        pm = StagedPm(self.stage)
        pm.stamp_the_clone()
        pm.describe_production()

    def outdated(self) -> list[str]:
        record = self.stage.pm_records.home / "built-beside.json"
        if not record.exists() or record.read_text() != self._selected_now():
            return ["the environment or the tools that Hermes has selected"]
        return [] if StagedPm(self.stage).is_current() else ["what the plugins depend on"]

    def park_new(self) -> None:
        if self.is_swapped_in():
            raise NeedsOperator(f"{self._parked} holds the environment from before a cutover; move it away")
        self._clear_checkout_parking()
        shutil.rmtree(self._parked, ignore_errors=True)
        self._parked.mkdir()
        new = self._new_side()
        save_record(self._parked / "sides.json", Sides(self._old_side(new), new))

    def swap_in(self) -> None:
        sides = self._sides()
        self._mark.touch()
        self._bring("new", sides.new, "old")
        _write(sides.new.files)
        self._park("old", sides.old, unless=sides.new)

    def swap_back(self) -> None:
        if not self.is_swapped_in():
            return
        sides = self._sides()
        self._bring("old", sides.old, "new")
        _write(sides.old.files)
        self._park("new", sides.new, unless=sides.old)
        self._mark.unlink()

    def require_settled(self) -> None:
        try:
            state = state_at_boot(self._live)
        except ProgramFailed as failure:
            state = str(failure)
        if state != "current":
            raise NeedsOperator(f"Hermes would rebuild the gated environment as it starts ({state})")

    def is_swapped_in(self) -> bool:
        return self._mark.exists()

    def can_swap_back(self) -> bool:
        if not (sides := self._kept_sides()):
            return False
        needed = filter(None, [sides.old.python, *sides.old.folders])
        return all(self._where("old", folder).exists() for folder in needed)

    def venv_in_use(self) -> Path:
        """Hermes may have selected a venv of its own making since the cutover."""
        return self._live.venv or self.stage.live_venv

    def venvs(self) -> list[Path]:
        if not (sides := self._kept_sides()):
            return [self.stage.live_venv]
        found = (self._where(name, side.venv.parent) / side.venv.name for name, side in _named(sides))
        return [venv for venv in found if venv.exists()]

    def boot_folders(self) -> list[Path]:
        """The launcher reads the venv only after Hermes has looked at its stamp, and perhaps rebuilt it."""
        sides = self._kept_sides()
        found = (
            self._where(name, side.python) for name, side in (_named(sides) if sides else ()) if side.python
        )
        return [folder for folder in dict.fromkeys(found) if folder.exists()]

    def _extras(self, pm: StagedPm) -> list[str]:
        return list(self._live.selection["extras"])

    def _clear_checkout_parking(self) -> None:
        parking.make_empty(self.stage)

    def _tool_notes(self) -> Iterator[str]:
        old, new = self._live.tools, self.stage.pm_records.tools
        changed = [
            f"{name} {fact.get('version')}" for name, fact in new.items() if not _is_same(fact, old.get(name))
        ]
        if changed:
            yield f"New in {self._live.store}: {', '.join(changed)}."

    def _selected_now(self) -> str:
        return json.dumps([self._live.selection, self._live.tools], sort_keys=True)

    @property
    def _live(self) -> PmRecords:
        return PmRecords(self.stage.install.home, self.stage.checkout)

    @property
    def _parked(self) -> Path:
        return self.stage.folder / "parked"

    @property
    def _mark(self) -> Path:
        """It is there from the first move of a cutover to the last move of its rollback."""
        return self._parked / "swapped-in"

    def _kept_sides(self) -> Sides | None:
        return load_record(self._parked / "sides.json", Sides)

    def _sides(self) -> Sides:
        if not (sides := self._kept_sides()):
            raise NeedsOperator(f"{self._parked} is gone; restore it from a backup")
        return sides

    def _place(self, side: str, folder: Path) -> Path:
        return self._parked / side / folder.name

    def _where(self, side: str, folder: Path) -> Path:
        return place if (place := self._place(side, folder)).exists() else folder

    def _bring(self, name: str, side: Side, other: str) -> None:
        for folder in side.folders:
            if (place := self._place(name, folder)).exists():
                if folder.exists():  # two builds of a tool can have one name
                    self._put_away(other, folder)
                parking.move(place, folder)

    def _park(self, name: str, side: Side, unless: Side) -> None:
        for folder in side.folders:
            if folder not in unless.folders and folder.exists():
                self._put_away(name, folder)

    def _put_away(self, side: str, folder: Path) -> None:
        shutil.rmtree(self._place(side, folder), ignore_errors=True)
        parking.move(folder, self._place(side, folder))

    def _new_side(self) -> Side:
        """Copies each folder that production lacks into its parking place, and points it at production."""
        pm, live, checkout = StagedPm(self.stage), self._live, self.stage.checkout
        staged, folders = pm.records, []

        def copied(source: Path, folder: Path) -> Path:
            folders.append(folder)
            copy_tree(source, self._place("new", folder))
            return self._place("new", folder)

        built = self.stage.venv.parent
        generation = live.folder / "environments" / built.name
        venv = copied(built, generation) / "venv"
        point_at(venv, built / "workspace", generation / "workspace")
        runtime = read_record(staged.folder / _RUNTIME) | {"inputs": pm.identities["runtime"]}
        own_venv = copied(
            staged.folder / "pm-runtime" / runtime["generation"],
            live.folder / "pm-runtime" / runtime["generation"],
        )
        write_atomically(own_venv / "pm-runtime.json", json.dumps({"inputs": runtime["inputs"]}).encode())
        for each in (venv, own_venv):
            point_at_python(each, staged.store, live.store)
        for name, fact in staged.tools.items():
            entry, is_kept = fact["entry"], _is_same(fact, live.tools.get(name))
            if (staged.store / entry).exists() and not (is_kept and (live.store / entry).exists()):
                copied(staged.store / entry, live.store / entry)

        facts = read_record(staged.folder / FACTS)
        facts["packages"]["venv"] |= {
            "environment": str(generation / "venv"),
            "resolved_lock": str(generation / "workspace/uv.lock"),
            "stamp": pm.identities["stamp"],
        }
        launchers = {
            (checkout / LAUNCHER).with_name(file.name): _text(file) for file in pm.launchers.iterdir()
        }
        files = {
            live.store / FACTS: _text(staged.store / FACTS),
            live.folder / _RUNTIME: json.dumps(runtime, indent=2),
            live.folder / CHECKOUT_RECORD: str(checkout.resolve()),
            live.folder / FACTS: json.dumps(facts, indent=2),
            checkout / STAMP: _text(self.stage.clone / STAMP),
            **launchers,
        }
        return Side(generation / "venv", live.store / staged.tools["python"]["entry"], folders, files)

    def _old_side(self, new: Side) -> Side:
        live, kept = self._live, self.stage.pm_records.tools
        replaced = [fact["entry"] for name, fact in live.tools.items() if not _is_same(fact, kept.get(name))]
        folders = [live.store / entry for entry in replaced]
        folders += [live.venv.parent] if live.venv else []
        if own_venv := read_record(live.folder / _RUNTIME).get("generation"):
            folders.append(live.folder / "pm-runtime" / own_venv)
        python = live.store / live.tools["python"]["entry"] if "python" in live.tools else None
        files = {file: _text(file) for file in new.files}
        return Side(self.stage.live_venv, python, list(filter(Path.exists, folders)), files)


def _named(sides: Sides) -> list[tuple[str, Side]]:
    return [("old", sides.old), ("new", sides.new)]


def _is_same(fact: dict[str, object], other: dict[str, object] | None) -> bool:
    return other is not None and all(fact.get(key) == other.get(key) for key in ("entry", "artifacts"))


def _text(file: Path) -> str | None:
    return file.read_bytes().decode() if file.exists() else None


def _write(files: dict[Path, str | None]) -> None:
    for file, text in files.items():
        if text is None:
            file.unlink(missing_ok=True)
        elif not (file.exists() and file.read_bytes() == text.encode()):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text.encode(), 0o755 if text.startswith("#!") else 0o644)
