"""Remembers how the operator resolved a commit, in case it is carried again after an abort or a rollback."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.backports import changed_lines
from belay_upgrade.carry.git import Git, encode
from belay_upgrade.carry.patch import Patch, commit_where_it_fits, patch_text
from belay_upgrade.carry.result import Carry
from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput

FORMAT = 1


@dataclass(frozen=True)
class Resolution:
    commit: str
    for_same_target: bool
    file: Path


def remember(clone: Git, carry: Carry, source: str, resolved: str) -> None:
    file = _file(clone, carry, source)
    file.parent.mkdir(mode=0o700, exist_ok=True)
    entry = {
        "format": FORMAT,
        "target": carry.target,
        "commit": resolved,
        "patch": patch_text(clone, resolved),
    }
    write_atomically(file, json.dumps(entry).encode())


def recall(clone: Git, carry: Carry, source: str) -> Resolution | None:
    file = _file(clone, carry, source)
    if not file.exists():
        return None
    try:
        entry = json.loads(file.read_bytes())
        if entry["format"] != FORMAT:
            raise BadInput(f"{file} has format {entry['format']}; update hermes-belay, or delete the file")
        target, commit, patch = entry["target"], entry["commit"], Patch(file, entry["patch"])
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{file} is damaged; delete it, and resolve that conflict again") from None
    # The commit itself can be merged and adapted. The patch is for when its stage never reached the install.
    if not Git(carry.checkout).commit_id(f"{commit}^"):
        commit = commit_where_it_fits(clone, patch, [carry.head, *filter(clone.commit_id, [target])])
    return Resolution(commit, target == carry.target, file) if commit else None


def _file(clone: Git, carry: Carry, source: str) -> Path:
    """Named after the change, so that it outlives a reworded or rebased commit."""
    change = "\n".join(
        [*clone.changed_paths(f"{source}^", source), *changed_lines(clone, [source], [])[source]]
    )
    return carry.home / "belay" / "resolutions" / f"{hashlib.sha256(encode(change)).hexdigest()[:16]}.json"
