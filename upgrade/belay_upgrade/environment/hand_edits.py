"""Finds the files of a venv that no installer put there as they are, and repeats that work in a new venv."""

import base64
import csv
import difflib
import hashlib
import os
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from belay_upgrade.install.startup import PREFIX
from belay_upgrade.install.venv import editable_source, installed
from belay_upgrade.losses import Loss, is_accepted

_SETTINGS = "pyvenv.cfg"
_SHARING = re.compile(r"^(include-system-site-packages *= *)(\w+)", re.MULTILINE)
_SITE_PACKAGES = re.compile(r"^lib/python[^/]*/site-packages/")
_DERIVED_FOLDERS = ("__pycache__", ".dist-info", ".egg-info")
# What uv, venv, virtualenv and hermes-belay make for themselves.
_SCAFFOLDING = (
    f"{PREFIX}*",
    _SETTINGS,
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
    "lib64",
    "_virtualenv.*",
    "bin/python",
    "bin/python3",
    "bin/python3.*",
    "bin/[Aa]ctivate*",
    "bin/*.bat",
)


@dataclass(frozen=True)
class HandEdit:
    path: str
    """Relative to the venv."""
    original: tuple[str, ...]
    """The hashes that its packages recorded. An added file has none."""
    content: str | None
    """A hash, or where a link leads. None for a file that was deleted."""

    @property
    def name(self) -> str:
        return _SITE_PACKAGES.sub("", self.path)

    @property
    def kind(self) -> str:
        return "deleted" if self.content is None else "edited" if self.original else "added"


def find_hand_edits(venv: Path) -> list[HandEdit]:
    recorded, present = _recorded(venv), set(_files(venv))
    edits = []
    for path in sorted(present | set(recorded)):
        hashes = recorded.get(path, [])
        if None in hashes or any(fnmatchcase(_SITE_PACKAGES.sub("", path), each) for each in _SCAFFOLDING):
            continue
        edit = HandEdit(path, tuple(filter(None, hashes)), _content(venv / path))
        if edit.content not in edit.original and not _has_another_hash(venv / path, edit.original):
            edits.append(edit)
    if _shares_system_packages(venv):
        edits.append(HandEdit(_SETTINGS, ("as made",), "with the system's packages"))
    return edits


def carry_hand_edits(
    edits: list[HandEdit], old_venv: Path, new_venv: Path, saved_in: Path, given_up: Collection[str] = ()
) -> list[Loss]:
    """An edit is repeated only on the very file that it was made on. The others are saved, and returned."""
    losses = []
    for edit in edits:
        old, new = old_venv / edit.path, _counterpart(edit, new_venv)
        found = _content(new)
        fits = found in edit.original or _has_another_hash(new, edit.original) or not (edit.original or found)
        if is_accepted(edit.name, given_up) and (fits or edit.path == _SETTINGS):
            losses.append(Loss(edit.name, f"it was {edit.kind} by hand, and is left behind"))
        elif edit.path == _SETTINGS:
            new.write_text(_SHARING.sub(r"\1true", new.read_text(encoding="utf-8")), encoding="utf-8")
        elif found == edit.content:
            continue
        elif fits:
            _repeat(edit, old, new)
        else:
            _save(edit, old, new, saved_in / edit.name)
            why = "has another file there" if found else "has no such file"
            losses.append(Loss(edit.name, f"it was {edit.kind} by hand, and the new venv {why}"))
    return losses


def _counterpart(edit: HandEdit, venv: Path) -> Path:
    """The new venv may have another Python."""
    packages = next(venv.glob("lib/python*/site-packages"), None)
    return packages / edit.name if packages and edit.name != edit.path else venv / edit.path


def _recorded(venv: Path) -> dict[str, list[str | None]]:
    """Two packages may ship one file. None stands for a file that cannot be compared."""
    recorded: dict[str, list[str | None]] = {}
    for dist in installed(venv).values():
        is_editable = editable_source(dist) is not None
        # From Python 3.12 `dist.files` leaves out the files that are missing.
        lines = (dist.read_text("RECORD") or "").splitlines()
        for path, digest, *_ in ([*row, ""] for row in csv.reader(lines) if row):
            place = Path(os.path.relpath(str(dist.locate_file(path)), venv))
            if place.parts[0] != ".." and not any(part.endswith(_DERIVED_FOLDERS) for part in place.parts):
                # A cutover rewrites the pointers to the checkout.
                is_pointer = is_editable and (place.suffix == ".pth" or "__editable__" in place.name)
                recorded.setdefault(str(place), []).append(None if is_pointer else digest.rstrip("=") or None)
    return recorded


def _files(venv: Path) -> Iterator[str]:
    for folder, inside, files in os.walk(venv):
        inside[:] = [name for name in inside if not name.endswith(_DERIVED_FOLDERS)]
        links = [name for name in inside if Path(folder, name).is_symlink()]
        for name in (*files, *links):
            if not name.endswith(_DERIVED_FOLDERS):
                yield os.path.relpath(f"{folder}/{name}", venv)


def _content(file: Path, mode: str = "sha256") -> str | None:
    """In the form of a RECORD. uv can install a file as a link into its cache, so those are followed."""
    if file.is_file():
        with file.open("rb") as opened:
            digest = hashlib.file_digest(opened, mode).digest()
        return f"{mode}={base64.urlsafe_b64encode(digest).decode().rstrip('=')}"
    if file.is_symlink():
        return f"link to {file.readlink()}"
    return "folder" if file.is_dir() else None


def _has_another_hash(file: Path, hashes: tuple[str, ...]) -> bool:
    """A wheel may use another algorithm, and some give the hash in hex, against the standard."""
    for mode, _, value in (each.partition("=") for each in hashes if file.is_file()):
        if mode in hashlib.algorithms_guaranteed:
            in_hex = hashlib.new(mode, file.read_bytes()).hexdigest()
            if value == in_hex or _content(file, mode) == f"{mode}={value}":
                return True
    return False


def _shares_system_packages(venv: Path) -> bool:
    found = _SHARING.search((venv / _SETTINGS).read_text(encoding="utf-8"))
    return bool(found and found[2].lower() == "true")


def _repeat(edit: HandEdit, old: Path, new: Path) -> None:
    new.unlink(missing_ok=True)  # it is a hard link into uv's cache, which a write would change too
    if edit.content:
        new.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(old, new, follow_symlinks=False)


def _save(edit: HandEdit, old: Path, new: Path, copy: Path) -> None:
    if not old.is_file():
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(old, copy)
    if new.is_file():
        sides = (file.read_bytes().splitlines(keepends=True) for file in (new, old))
        names = (os.fsencode(f"{side}/{edit.name}") for side in "ab")
        lines = difflib.diff_bytes(difflib.unified_diff, next(sides), next(sides), next(names), next(names))
        copy.with_name(f"{copy.name}.diff").write_bytes(b"".join(lines))
