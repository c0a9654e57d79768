"""Reads a checkout's version. Later releases write 0.0.0, and have the real one in a stamp or a tag."""

import tomllib
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, GitFailed
from belay_upgrade.install.gateway import read_record
from belay_upgrade.install.pm_records import STAMP
from belay_upgrade.install.venv import HERMES

UNVERSIONED = "0.0.0"
VERSION_TAGS = "v[0-9].*"


def source_version(checkout: Path) -> str | None:
    try:
        written = version_in((checkout / "pyproject.toml").read_bytes())
    except (OSError, ValueError):
        return None
    if written != UNVERSIONED:
        return written
    if stamped := stamped_version(checkout):
        return stamped
    with suppress(BadInput, GitFailed):
        if (checkout / ".git").exists():
            return tagged_version(Git(checkout), "HEAD") or written
    return written


def is_older(version: str, other: str) -> bool:
    try:
        return Version(version) < Version(other)
    except InvalidVersion:
        return False


def stamped_version(root: Path) -> str | None:
    stamped = read_record(root / STAMP).get("baseVersion")
    return str(stamped) if stamped and stamped != "unknown" else None


def tagged_version(git: Git, commit: str) -> str:
    """Empty if there is none: git then gives the commit's id."""
    name = git("describe", "--tags", "--always", "--abbrev=0", f"--match={VERSION_TAGS}", commit)
    return name[1:] if name.startswith("v") else ""


def version_in(pyproject: bytes) -> str | None:
    """Returns None unless the project is Hermes, under its own name or a third party's."""
    try:
        project = tomllib.loads(pyproject.decode("utf-8-sig"))["project"]
        is_hermes = project["name"] == HERMES or "hermes_cli." in project["scripts"]["hermes"]
        return str(project["version"]) if is_hermes else None
    except (KeyError, ValueError):
        return None
