"""One upgrade's folder, `<home>/belay/upgrades/<number>/`, and the record in it."""

import shutil
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from belay_upgrade import carry as carrying
from belay_upgrade.carry import Carry
from belay_upgrade.environment.hand_edits import HandEdit
from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install, belay_dir
from belay_upgrade.install.pm_records import PmRecords
from belay_upgrade.install.venv import python_of
from belay_upgrade.losses import Loss, is_accepted
from belay_upgrade.records import load_record, save_record
from belay_upgrade.rehearsal import Rehearsal
from belay_upgrade.threads import Scheme
from belay_upgrade.waiting import Timeouts

_RECORD = "stage.json"


@dataclass(frozen=True)
class Choices:
    accepted_defaults: tuple[str, ...] = ()
    slack_teams: dict[str, str] = field(default_factory=dict)
    skip_node: bool = False
    accepted_losses: tuple[str, ...] = ()

    def __or__(self, later: "Choices") -> "Choices":
        return Choices(
            tuple(sorted({*self.accepted_defaults, *later.accepted_defaults})),
            self.slack_teams | later.slack_teams,
            self.skip_node or later.skip_node,
            tuple(sorted({*self.accepted_losses, *later.accepted_losses})),
        )


@dataclass(frozen=True)
class Run:
    """What `upgrade run` was told about the gate and the cutover, to go on with. Consent is not kept."""

    service: str | None = None
    commands: tuple[str, str] | None = None
    timeouts: Timeouts = field(default_factory=Timeouts)
    waivers: dict[str, str] = field(default_factory=dict)
    began_at: float = 0

    def __or__(self, later: "Run") -> "Run":
        manager = later if later.service or later.commands else self
        timeouts = replace(self.timeouts, **given(later.timeouts))
        return Run(manager.service, manager.commands, timeouts, self.waivers | later.waivers, self.began_at)


def given(options: Timeouts | carrying.Request) -> dict[str, Any]:
    """The fields that are not at their defaults."""
    values = ((each, getattr(options, each.name)) for each in fields(options))
    return {each.name: value for each, value in values if value != each.default and value != []}


@dataclass(frozen=True)
class Build:
    commit: str
    live_packages: dict[str, str]
    assets: list[str]
    """Folders beside the venv that were built for this commit, relative to the checkout."""
    old_scheme: Scheme
    new_scheme: Scheme
    notes: list[str]
    hand_edits: list[HandEdit] = field(default_factory=list)
    """Those of the live venv."""
    losses: list[Loss] = field(default_factory=list)
    by_pm: bool = False
    """The release built its own environment, as it will under `installs/`."""

    @property
    def carried_edits(self) -> list[HandEdit]:
        lost = {loss.name for loss in self.losses}
        return [edit for edit in self.hand_edits if edit.name not in lost]


@dataclass
class Stage:
    folder: Path
    install: Install
    """As it was before the cutover. In the middle of one it could not be found again."""
    choices: Choices
    build: Build | None = None
    rehearsals: dict[str, Rehearsal] | None = None
    """By profile."""
    request: carrying.Request | None = None
    run: Run | None = None
    """Set if the stage is meant to go on to the gate and the cutover."""

    @classmethod
    def create(
        cls, install: Install, request: carrying.Request, choices: Choices, run: Run | None
    ) -> "Stage":
        numbers = [int(folder.name) for folder in _folders(install.home)]
        folder = install.belay_dir / "upgrades" / str(max(numbers, default=0) + 1)
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(mode=0o700)
        stage = cls(folder, install, choices, request=request, run=run)
        stage.save()
        return stage

    def is_for(self, to: str) -> bool:
        """By the name that it was asked for, or by its version."""
        carry = carrying.load(self.folder)
        return to in (self.request and self.request.to, carry and carry.to_version)

    def save(self) -> None:
        save_record(self.folder / _RECORD, self)

    def remove(self) -> None:
        if carry := carrying.load(self.folder):
            carrying.forget(carry)
        shutil.rmtree(self.parking, ignore_errors=True)
        (self.folder / _RECORD).unlink()  # first, so that half a folder is never taken for a stage
        shutil.rmtree(self.folder)

    @property
    def carry(self) -> Carry:
        if (carry := carrying.load(self.folder)) is None:
            raise BadInput("staging was cut short at its start; run `hermes-belay upgrade stage` again")
        return carry

    @property
    def checkout(self) -> Path:
        """Production's."""
        assert self.install.checkout
        return self.install.checkout

    @property
    def live_venv(self) -> Path:
        return self.install.python.parent.parent

    @property
    def clone(self) -> Path:
        """The staged checkout."""
        clone = self.carry.clone
        assert clone
        return clone

    @property
    def pm_records(self) -> PmRecords:
        """A release that builds its own environment does so in a home of the stage's."""
        return PmRecords(self.folder / "pm/.hermes", self.clone)

    @property
    def venv(self) -> Path:
        return self.pm_records.venv or self.clone / "venv"

    @property
    def python(self) -> Path:
        return python_of(self.venv)

    @property
    def parking(self) -> Path:
        """Where the environment that is not in use waits: in the checkout, so that a rename moves it."""
        return self.checkout / ".belay" / self.folder.name

    @property
    def reserve(self) -> Path:
        """A file that holds disk space during a cutover, so that a full disk does not stop its rollback."""
        return self.folder / "reserve"

    @property
    def diffs(self) -> Path:
        return self.folder / "commits.diff"

    @property
    def saved_edits(self) -> Path:
        """It outlives the stage, as the exported commits beside it do."""
        return self.install.belay_dir / "patches" / f"{self.carry.id}-venv"

    @property
    def losses(self) -> list[Loss]:
        found, rehearsals = list(self.build.losses if self.build else ()), self.rehearsals or {}
        for name, rehearsal in rehearsals.items():
            where = f"in profile {name}, " if len(rehearsals) > 1 else ""
            found += [Loss(loss.name, where + loss.why) for loss in rehearsal.losses]
        return found

    @property
    def unaccepted_losses(self) -> list[str]:
        names = dict.fromkeys(loss.name for loss in self.losses)
        return [name for name in names if not is_accepted(name, self.choices.accepted_losses)]

    @property
    def is_one_way(self) -> bool:
        """The old release cannot go on with a database that the new one has used."""
        return any(rehearsal.is_one_way for rehearsal in (self.rehearsals or {}).values())

    def bytecode(self, side: str) -> Path:
        return self.folder / "bytecode" / side


def find_stages(home: Path) -> list[Stage]:
    """Oldest first."""
    stages = []
    for folder in _folders(home):
        if stage := load_record(folder / _RECORD, Stage):
            if stage.folder.resolve() != folder.resolve():
                raise BadInput(
                    f"{folder} was made at {stage.folder}; move the home back, or delete that folder"
                )
            stages.append(stage)
    return stages


def remove_leftovers(home: Path) -> None:
    for folder in _folders(home):
        if not (folder / _RECORD).exists():
            shutil.rmtree(folder)


def _folders(home: Path) -> list[Path]:
    numbered = (path for path in belay_dir(home).glob("upgrades/*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))
