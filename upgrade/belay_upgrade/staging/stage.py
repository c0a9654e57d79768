"""One upgrade's folder, `<home>/belay/upgrades/<number>/`, and the record in it."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from belay_upgrade import carry as carrying
from belay_upgrade.carry import Carry
from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install, belay_dir
from belay_upgrade.install.venv import python_of
from belay_upgrade.records import load_record, save_record
from belay_upgrade.rehearsal import Rehearsal
from belay_upgrade.threads import Scheme

_RECORD = "stage.json"


@dataclass(frozen=True)
class Choices:
    accepted_defaults: tuple[str, ...] = ()
    slack_teams: dict[str, str] = field(default_factory=dict)
    skip_node: bool = False

    def __or__(self, later: "Choices") -> "Choices":
        return Choices(
            tuple(sorted({*self.accepted_defaults, *later.accepted_defaults})),
            self.slack_teams | later.slack_teams,
            self.skip_node or later.skip_node,
        )


@dataclass(frozen=True)
class Build:
    commit: str
    live_packages: dict[str, str]
    assets: list[str]
    """Folders beside the venv that were built for this commit, relative to the checkout."""
    old_scheme: Scheme
    new_scheme: Scheme
    notes: list[str]


@dataclass
class Stage:
    folder: Path
    install: Install
    """As it was before the cutover. In the middle of one it could not be found again."""
    choices: Choices
    build: Build | None = None
    rehearsals: dict[str, Rehearsal] | None = None
    """By profile."""

    @classmethod
    def create(cls, install: Install, choices: Choices) -> "Stage":
        numbers = [int(folder.name) for folder in _folders(install.home)]
        folder = install.belay_dir / "upgrades" / str(max(numbers, default=0) + 1)
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(mode=0o700)
        stage = cls(folder, install, choices)
        stage.save()
        return stage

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
    def venv(self) -> Path:
        return self.clone / "venv"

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
