"""Takes back the bundled skills that a new release has put in a profile's home as it started.

An older release updates the skills that it ships too, but would go on offering the others to its model.
"""

import hashlib
import shutil
from collections.abc import Collection
from pathlib import Path

from belay_upgrade.config import write_atomically

_MANIFEST = "skills/.bundled_manifest"


def skills_in(home: Path) -> list[str]:
    """Returns their folders, relative to the home. Hidden folders hold what is archived."""
    folders = (file.parent.relative_to(home) for file in home.glob("skills/**/SKILL.md"))
    return sorted(str(each) for each in folders if not any(part.startswith(".") for part in each.parts))


def remove_added(home: Path, before: Collection[str]) -> None:
    """Only a skill that is still as Hermes copied it goes.

    So does its line in the manifest: a skill that was only moved is then copied to its old place again.
    """
    if not (manifest := home / _MANIFEST).exists():
        return
    lines = manifest.read_bytes().splitlines(keepends=True)
    by_digest = {line.partition(b":")[2].strip(): line for line in lines}
    added = {_digest(home / folder): folder for folder in skills_in(home) if folder not in before}
    if not (unchanged := added.keys() & by_digest.keys()):
        return
    for digest in unchanged:
        shutil.rmtree(home / added[digest], ignore_errors=True)
    gone = {by_digest[digest] for digest in unchanged}
    write_atomically(manifest, b"".join(line for line in lines if line not in gone))


def _digest(folder: Path) -> bytes:
    """This is how Hermes tells whether somebody has changed a skill."""
    digest = hashlib.md5(usedforsecurity=False)
    for file in filter(Path.is_file, sorted(folder.rglob("*"))):
        digest.update(bytes(file.relative_to(folder)) + file.read_bytes())
    return digest.hexdigest().encode()
