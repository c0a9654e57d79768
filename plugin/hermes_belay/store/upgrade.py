"""Where the upgrade of Hermes stands, in one line.

It is read from the records that the command itself goes by, so it also holds after a command was killed.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .liveness import is_locked

_STATUS = "See `hermes-belay upgrade status`."
_LINES = {
    "none": "No upgrade is staged.",
    "staging": "An upgrade is being staged. Production is untouched.",
    "staging_cut_short": "Staging was cut short. Production is untouched. " + _STATUS,
    "conflict": "Hermes {to} is staged up to a commit that conflicts. " + _STATUS,
    "staged": "Hermes {to} is staged, and has not passed the gate yet.",
    "gate_failed": "Hermes {to} failed the gate. " + _STATUS,
    "ready": "Hermes {to} passed its last gate. Next: `hermes-belay upgrade cutover`.",
    "cutting_over": "The cutover to Hermes {to} is under way.",
    "rolling_back": "The rollback to Hermes {from} is under way.",
    "cut_short": "The switch between Hermes {from} and {to} was cut short. " + _STATUS,
    "live": "The upgrade from Hermes {from} to {to} is live.",
    "rolled_back": "The upgrade to Hermes {to} was rolled back to {from}. " + _STATUS,
    "unreadable": "The records of the upgrade cannot be read. " + _STATUS,
}
_TROUBLES = {
    *("staging_cut_short", "conflict", "gate_failed", "cut_short", "rolled_back", "unreadable"),
    *("blocked", "unreachable"),
}
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)


class Standing(NamedTuple):
    state: str
    """A key of `_LINES`, or what `upgrade check` found: current, blocked, waiting, dropped or unreachable."""
    line: str
    """Plain text, with commands between backticks. It may quote a commit's subject."""

    @property
    def is_trouble(self) -> bool:
        return self.state in _TROUBLES


class _Stage(NamedTuple):
    state: str
    carry: dict[str, Any]


def check_path(root_home: Path) -> Path:
    return root_home / "belay" / "check.json"


def standing(root_home: Path) -> Standing:
    """It raises nothing."""
    try:
        check, stage = standing_check(root_home), _latest(root_home)
        if check and (check["carry"] or stage.state in ("none", "live")):
            return Standing(check["state"], check["sentence"])
        return Standing(stage.state, _LINES[stage.state].format_map(stage.carry))
    except _DAMAGE:
        return Standing("unreadable", _LINES["unreadable"])


def standing_check(root_home: Path) -> dict[str, Any] | None:
    """The last result of `upgrade check`, unless the operator has since acted on it or switched."""
    if not (check := _read(check_path(root_home))):
        return None
    if any(path.stat().st_mtime > check["checked_at"] for path in root_home.glob("belay/upgrades/*/*.json")):
        return None
    stage = _latest(root_home)
    if check["carry"]:
        return check if stage.carry.get("id") == check["carry"] else None
    return None if check["state"] == "waiting" and stage.state in ("none", "live") else check


def last_heard_at(root_home: Path) -> float | None:
    """When upstream last answered a check: 0 if it never has, and None if no check has run."""
    with suppress(*_DAMAGE):
        return float(_read(check_path(root_home))["heard_at"])
    return None


def _latest(root_home: Path) -> _Stage:
    is_at_work = is_locked(root_home / "belay" / "change.lock")
    stages = [_stage(folder, is_at_work) for folder in _folders(root_home)]
    switching = [stage for stage in stages if stage.state in ("cutting_over", "rolling_back", "cut_short")]
    return (switching or stages or [_Stage("none", {})])[-1]


def _stage(folder: Path, is_at_work: bool) -> _Stage:
    carry = _read(folder / "carry.json")
    if journal := _read(folder / "journal.json"):
        is_open = journal["phase"] in ("cutting_over", "rolling_back")
        return _Stage("cut_short" if is_open and not is_at_work else journal["phase"], carry)
    if any(commit["status"] == "conflict" for commit in carry.get("commits", ())):
        return _Stage("conflict", carry)
    if not (carry.get("complete") and _read(folder / "stage.json").get("rehearsals")):
        return _Stage("staging" if is_at_work else "staging_cut_short", carry)
    verdict = _read(folder / "verdict.json")
    return _Stage(("ready" if verdict["passed"] else "gate_failed") if verdict else "staged", carry)


def _folders(root_home: Path) -> list[Path]:
    """Oldest first."""
    folders = (path.parent for path in root_home.glob("belay/upgrades/*/stage.json"))
    return sorted((folder for folder in folders if folder.name.isdecimal()), key=lambda f: int(f.name))


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
