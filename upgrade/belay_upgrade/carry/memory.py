"""Remembers how a commit was resolved: by the operator for good, and by a model for one target."""

import hashlib
import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from belay_upgrade.carry.history import changed_lines
from belay_upgrade.carry.model import Carry
from belay_upgrade.carry.series import Patch, commit_where_it_fits, patch_text
from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, encode

FORMAT = 1


class Kind(StrEnum):
    """Each has a folder, so that a model's work never replaces a person's or is taken for it."""

    RESOLUTION = "resolutions"
    PROPOSAL = "proposals"


@dataclass(frozen=True)
class Resolution:
    commit: str
    for_same_target: bool
    file: Path
    reason: str
    """A proposal's."""


def remember(clone: Git, carry: Carry, source: str, resolved: str, kind: Kind, reason: str = "") -> None:
    file = file_of(clone, carry, source, kind)
    for folder in (file.parent.parent, file.parent):
        folder.mkdir(mode=0o700, exist_ok=True)
    entry = {
        "format": FORMAT,
        "target": carry.target,
        "commit": resolved,
        "patch": patch_text(clone, resolved),
        "reason": reason,
    }
    write_atomically(file, json.dumps(entry).encode())


def recall(clone: Git, carry: Carry, source: str, kind: Kind) -> Resolution | None:
    if not (carry.home / "belay" / kind).is_dir():
        return None
    if not (file := file_of(clone, carry, source, kind)).exists():
        return None
    try:
        entry = json.loads(file.read_bytes())
        if entry["format"] != FORMAT:
            raise BadInput(f"{file} has format {entry['format']}; update hermes-belay, or delete the file")
        target, commit, patch = entry["target"], entry["commit"], Patch(file, entry["patch"])
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{file} is damaged; delete it, and resolve that conflict again") from None
    if kind is Kind.PROPOSAL:
        commit = target == carry.target and commit_where_it_fits(clone, patch, [carry.head])
    # The commit itself can be merged and adapted. The patch is for when its stage never reached the install.
    elif not Git(carry.checkout).commit_id(f"{commit}^"):
        commit = commit_where_it_fits(clone, patch, [carry.head, *filter(clone.commit_id, [target])])
    return Resolution(commit, target == carry.target, file, entry.get("reason", "")) if commit else None


def file_of(clone: Git, carry: Carry, source: str, kind: Kind) -> Path:
    """Named after the change, so that it outlives a reworded or rebased commit."""
    change = "\n".join(
        [*clone.changed_paths(f"{source}^", source), *changed_lines(clone, [source], [])[source]]
    )
    return carry.home / "belay" / kind / f"{hashlib.sha256(encode(change)).hexdigest()[:16]}.json"
