"""What a carry is asked to do, and its record: the one document that is stored, resumed from and printed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput
from belay_upgrade.git import short
from belay_upgrade.records import adapter_of

FORMAT = 1
_NAME = "carry.json"


@dataclass(frozen=True)
class Request:
    to: str
    picks: Sequence[str] = ()
    with_patches: bool = False
    include_dirty: bool = False
    expect_commits: int | None = None
    upstream: str | None = None
    base: str | None = None
    known_fixes: bool = True
    """Whether to pick upstream's fixes for the known faults of the target."""


class Status(StrEnum):
    KEPT = "kept"
    ADAPTED = "adapted"
    PROPOSED = "proposed"
    ABSORBED = "absorbed"
    CONFLICT = "conflict"
    RESOLVED = "resolved"
    DROPPED = "dropped"
    PENDING = "pending"


class Origin(StrEnum):
    INSTALL = "install"
    EDITS = "edits"
    PICK = "pick"
    PATCH = "patch"
    STAGE = "stage"


@dataclass(frozen=True)
class OwnTest:
    path: str
    set_aside: bool = False


@dataclass(frozen=True)
class Collision:
    """One place where a carried commit and upstream disagree."""

    path: str
    reason: str
    line: int = 0
    original: str = ""
    upstream: str = ""
    carried: str = ""
    upstream_commits: Sequence[str] = ()
    upstream_place: str = ""
    """Where `upstream` stands, or that its function was not found."""


@dataclass
class CarriedCommit:
    sha: str
    subject: str
    source: str
    """What is replayed: `sha` itself, unless merges had to be flattened."""
    origin: Origin = Origin.INSTALL
    status: Status = Status.PENDING
    new_sha: str | None = None
    how: list[str] = field(default_factory=list)
    """What was done beyond a plain merge."""
    warnings: list[str] = field(default_factory=list)
    diff: str = ""
    """The new commit's diff, where the operator has to accept it."""
    tests: list[OwnTest] = field(default_factory=list)
    collisions: list[Collision] = field(default_factory=list)

    @property
    def label(self) -> str:
        """Heads its diff."""
        return "Proposed by a model:" if self.status is Status.PROPOSED else "Adapted"

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "CarriedCommit":
        return adapter_of(cls).validate_python(document)


@dataclass(frozen=True)
class Problem:
    """A known fault of the target release."""

    id: str
    message: str
    pick: str | None = None


@dataclass(frozen=True)
class Fix:
    """A commit of upstream's that is picked unasked, since it mends a known fault of the target."""

    sha: str
    fault: str
    unavailable: str = ""
    """From where it could not be fetched, and why."""

    def __str__(self) -> str:
        return f"Added upstream's fix {short(self.sha)}. Without it, {self.fault}."


@dataclass
class Carry:
    id: str
    from_version: str
    to_version: str
    home: Path
    checkout: Path
    clone: Path | None
    """None for a plan."""
    base: str
    old_head: str
    old_branch: str | None
    target: str
    branch: str
    commits: list[CarriedCommit]
    head: str
    """The target, with all that has been carried so far."""
    edits: str | None = None
    """A commit on `old_head` that holds the uncommitted edits."""
    rescue_ref: str | None = None
    export_dir: Path | None = None
    complete: bool = False
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    range_diff: str = ""
    fixes: list[Fix] = field(default_factory=list)

    @property
    def conflict(self) -> CarriedCommit | None:
        return next((commit for commit in self.commits if commit.status is Status.CONFLICT), None)

    @property
    def adapted(self) -> list[CarriedCommit]:
        """Those to be accepted: a resolved commit too, if the rest of it was adapted."""
        return [commit for commit in self.commits if commit.diff]

    @property
    def proposed(self) -> list[CarriedCommit]:
        return [commit for commit in self.commits if commit.status is Status.PROPOSED]

    @property
    def set_aside(self) -> list[CarriedCommit]:
        """Those that a model wants left out. That lasts only while a scenario checks its claim."""
        return [commit for commit in self.proposed if not commit.new_sha]

    @property
    def added_fixes(self) -> list[Fix]:
        carried = {commit.sha for commit in self.commits if commit.status is not Status.DROPPED}
        return [fix for fix in self.fixes if fix.sha in carried]

    def to_json(self) -> dict[str, Any]:
        values = adapter_of(Carry).dump_python(self, mode="json")
        versions = {"from": values.pop("from_version"), "to": values.pop("to_version")}
        return {"carry_format": FORMAT, **versions, **values}

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "Carry":
        """Keys that are not ours are passed over, so the document may be part of a larger one."""
        if (found := document.get("carry_format")) != FORMAT:
            raise BadInput(
                f"this upgrade was recorded in format {found}, and this hermes-belay reads format {FORMAT}; "
                "use the hermes-belay that started it"
            )
        versions = {"from_version": document["from"], "to_version": document["to"]}
        return adapter_of(cls).validate_python({**document, **versions})


def load(workspace: Path) -> Carry | None:
    path = workspace / _NAME
    try:
        return Carry.from_json(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadInput(f"{path} is damaged; run `hermes-belay upgrade abort` and stage again") from None


def save(workspace: Path, carry: Carry) -> None:
    write_atomically(workspace / _NAME, json.dumps(carry.to_json(), indent=1).encode())
