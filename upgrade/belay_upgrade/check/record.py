"""The last check's result. The plugin reads it too, in `hermes_belay.store.upgrade`."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from belay_upgrade.carry import Release
from belay_upgrade.errors import BadInput
from belay_upgrade.records import load_record
from hermes_belay.store.upgrade import check_path, standing_check


class State(StrEnum):
    CURRENT = "current"
    READY = "ready"
    CONFLICT = "conflict"
    GATE_FAILED = "gate_failed"
    BLOCKED = "blocked"
    WAITING = "waiting"
    """The operator has a stage of their own."""
    DROPPED = "dropped"
    """The operator has dropped the stage for this release."""
    UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class Result:
    state: State
    sentence: str
    checked_at: float
    release: Release | None = None
    carry: str | None = None
    """The id of the carry in the check's own stage."""
    news: str | None = None
    """The plugin posts the sentence once for each value of this."""
    reached_at: float = 0
    inputs: str = ""
    """A digest of what it was reached on. While that stays, so does the result."""
    staged_from: str | None = None
    """Production's commit, if this release has had a stage."""
    heard_at: float = 0
    """When upstream last answered."""
    unreachable: str | None = None
    """Why upstream has not answered since `unreachable_since`."""
    unreachable_since: float | None = None

    @property
    def needs_a_person(self) -> bool:
        return bool(self.unreachable) or self.state in (State.CONFLICT, State.GATE_FAILED, State.BLOCKED)

    @property
    def message(self) -> str:
        if self.unreachable and self.state is not State.UNREACHABLE:
            return f"Upstream did not answer: {self.unreachable}. The last result was: {self.sentence}"
        return self.sentence

    def to_json(self) -> dict[str, object]:
        return {
            "state": self.state,
            "message": self.message,
            "newest": self.release and self.release.name,
            "checked_at": self.checked_at,
            "unreachable": self.unreachable,
        }


def last_result(home: Path) -> Result | None:
    with suppress(BadInput):  # the next check replaces a damaged one
        return load_record(check_path(home), Result)
    return None


def standing_result(home: Path) -> Result | None:
    """The last result, unless the operator has acted on it since."""
    result = last_result(home)
    return result if result and standing_check(home) else None
