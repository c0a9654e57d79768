"""The account of what the model did for each commit of a stage, and what that took."""

from dataclasses import dataclass, field
from pathlib import Path

from belay_regression.gate import Proof
from belay_upgrade.records import load_record, save_record

_RECORD = "assist.json"


@dataclass
class Effort:
    calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    """In dollars. None if the model has no price."""
    seconds: float = 0
    proposals: int = 0
    no_proposal: str = ""
    """Why the commit is not `proposed`, though the model was asked."""
    proof: str = ""
    proof_reason: str = ""
    proof_head: str = ""
    """The stage's commit that the finding is about."""
    no_proof: str = ""
    scenario: str = ""


@dataclass
class Efforts:
    commits: dict[str, Effort] = field(default_factory=dict)
    """By the commit's full id."""

    @property
    def superseded(self) -> set[str]:
        return {sha for sha, effort in self.commits.items() if effort.proof == Proof.SUPERSEDED}


def load_efforts(folder: Path) -> Efforts:
    return load_record(folder / _RECORD, Efforts) or Efforts()


def save_efforts(folder: Path, efforts: Efforts) -> None:
    save_record(folder / _RECORD, efforts)
