"""Finds upstream's newest release, and tells whether it is a step forward for a checkout."""

from pathlib import Path

from packaging.version import InvalidVersion, Version

from belay_upgrade.carry.base import known_base
from belay_upgrade.carry.checkout import open_checkout
from belay_upgrade.carry.clone import credentials_environment, find_upstream
from belay_upgrade.carry.releases import Release, probing
from belay_upgrade.install.version import UNVERSIONED, source_version

LATEST = "latest"


def newest_release(checkout: Path, upstream: str | None, known: Release | None = None) -> Release:
    """While upstream's tags stay as they were when `known` was found, this only lists them."""
    production = open_checkout(checkout)
    url = find_upstream(production, upstream).url
    with probing(production, url, credentials_environment([url])) as names:
        return names.newest(known)


def is_ahead(release: Release, checkout: Path, upstream: str | None) -> bool:
    """An install usually sits between two tags, and may have no history that reaches either."""
    production = open_checkout(checkout)
    if production.commit_id(release.commit) and production.is_ancestor(release.commit, "HEAD"):
        return False
    ours, theirs = _known(source_version(checkout)), _known(release.version)
    if ours and theirs and ours != theirs:
        return theirs > ours
    base = known_base(production, find_upstream(production, upstream))
    return release.made_at > int(production("log", "-1", "--format=%ct", base, "--"))


def _known(version: str | None) -> Version | None:
    try:
        return Version(version) if version and version != UNVERSIONED else None
    except InvalidVersion:
        return None
