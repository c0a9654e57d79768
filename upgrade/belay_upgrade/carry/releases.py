"""Turns a version, tag or commit id into a commit, and finds the newest release."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from packaging.version import InvalidVersion, Version

from belay_upgrade.carry.clone import UPSTREAM, FetchFailed, add_remote, ask_remote, fetch
from belay_upgrade.carry.faults import FIXABLE_FAULTS
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, encode
from belay_upgrade.install.version import UNVERSIONED, version_in
from belay_upgrade.progress import Progress

# Only where to look first: a tag counts if its pyproject.toml agrees.
_LIKELY_TAGS = {
    "0.17.0": "v2026.6.19",
    "0.19.0": "v2026.7.20",
    "0.19.1": "v2026.7.30",
    "0.20.3": "v2026.8.16.2",
}
_DATE_TAG = re.compile(r"v?20\d\d([.-]\d+)+")
_VERSION = re.compile(r"v?(\d{1,3}(\.\d+)+(\.post\d+)?)")
_COMMIT_ID = re.compile(r"[0-9a-f]{7,40}")
# A fork's own tag, or a fix to an older line, may have a later date than the newest release.
_DATES_COMPARED = 3


@dataclass(frozen=True)
class Release:
    tag: str
    commit: str
    version: str | None
    """None if neither its files nor a tag say it."""
    made_at: int
    among: str
    """A digest of the tags that it was the newest of."""

    @property
    def name(self) -> str:
        return self.version or self.tag


def version_at(git: Git, commit: str) -> str | None:
    return version_in(encode(git.text(commit, "pyproject.toml") or ""))


class Names:
    """Looks names up at upstream and then in the install, and brings none of their history."""

    def __init__(self, production: Git, probe: Git, since: int, progress: Progress) -> None:
        self._production, self._probe, self._since = production, probe, since
        self._unreachable: FetchFailed | None = None
        self._fetched: set[str] = set()
        try:
            listing = ask_remote(probe, "ls-remote", "--tags", "--heads")
        except FetchFailed as error:
            progress("Upstream cannot be reached; looking in the install's own repository")
            self._unreachable = error
            listing = production.answer("show-ref", "--tags", "--dereference")
        # An annotated tag is listed twice, the commit last.
        self._refs = {ref.removesuffix("^{}"): sha for sha, ref in map(str.split, listing.splitlines())}

    def target(self, name: str) -> str:
        version = _VERSION.fullmatch(name)
        commit = self._release(version[1]) if version else None
        if not commit and (not version or name.startswith("v")):
            commit = self._named(name)
        if commit:
            return commit
        newest = ", ".join(self._date_tags()[-3:])
        hint = f"its newest release tags are {newest}" if newest else "if it is a fork, use --upstream"
        raise self._unreachable or BadInput(
            f"{self._url()} has no Hermes version, tag, branch or commit {name!r}; {hint}"
        )

    def newest(self, known: Release | None) -> Release:
        """Only upstream can say: the install's own tags stop where it last fetched."""
        if self._unreachable:
            raise self._unreachable
        dates, versions = self._date_tags()[::-1], self._version_tags()[::-1]
        listed = [(tag, self._refs[f"refs/tags/{tag}"]) for tag in (*dates, *versions)]
        among = hashlib.sha256(ascii(listed).encode()).hexdigest()
        if known and known.among == among:
            return known
        found = [*islice(self._releases(versions, among), 1)]
        found += islice(self._releases(dates, among), _DATES_COMPARED)
        if not found:
            raise BadInput(f"{self._url()} has no tag of a Hermes release; if it is a fork, use --upstream")
        last = max(found, key=lambda release: release.made_at)
        numbered = {(Version(each.version), each.made_at): each for each in found if each.version}
        return numbered[max(numbered)] if last.version else last

    def _releases(self, tags: Iterable[str], among: str) -> Iterator[Release]:
        """Leaves out pre-releases, and tags that their files contradict."""
        for tag in tags:
            version, commit = self._version_of(tag), self._refs[f"refs/tags/{tag}"]
            if not version or version.is_prerelease or (_VERSION.fullmatch(tag) and version != Version(tag)):
                continue
            number = self.tagged_version(commit) if version == Version(UNVERSIONED) else str(version)
            made_at = self._holder_of(commit)("log", "-1", "--format=%ct", commit, "--")
            yield Release(tag, commit, number, int(made_at), among)

    def tagged_version(self, commit: str) -> str | None:
        tags = (ref.removeprefix("refs/tags/") for ref, sha in self._refs.items() if sha == commit)
        return next((found[1] for tag in tags if (found := _VERSION.fullmatch(tag))), None)

    def pick(self, name: str) -> str:
        known = (
            each.fix for each in FIXABLE_FAULTS if _COMMIT_ID.fullmatch(name) and each.fix.startswith(name)
        )
        commit = next(known, None) or self._named(name)
        if not commit:
            raise self._unreachable or BadInput(f"--pick {name} is not in {self._url()}; give its full id")
        return commit

    def _named(self, name: str) -> str | None:
        listed = (
            self._refs.get(f"refs/tags/{name}")
            or self._refs.get(f"refs/heads/{name}")
            or self._refs.get(name)
        )
        return listed or self._production.commit_id(name) or self._by_id(name.lower())

    def _by_id(self, name: str) -> str | None:
        if self._unreachable or not _COMMIT_ID.fullmatch(name):
            return None
        with suppress(FetchFailed):
            if len(name) == 40:
                return fetch(self._probe, name, "--depth=1", "--filter=tree:0")
            # A server does not expand an abbreviation, so bring the bare commits and look among them.
            fetch(self._probe, "HEAD", f"--shallow-since=@{self._since} +0000", "--filter=tree:0")
        return self._probe.commit_id(name)

    def _release(self, version: str) -> str | None:
        wanted = Version(version)
        if (likely := _LIKELY_TAGS.get(version)) and self._version_of(likely) == wanted:
            return self._refs[f"refs/tags/{likely}"]
        for tag in (self._first_date_tag(wanted), f"v{version}", version):
            if tag and self._version_of(tag) == wanted:
                return self._refs[f"refs/tags/{tag}"]
        return None

    def _first_date_tag(self, wanted: Version) -> str | None:
        """Versions grow with the dates, so a handful of the tags have to be opened."""
        tags, found = self._date_tags(), None
        while tags:
            middle = len(tags) // 2
            version = self._version_of(tags[middle])
            if version in (None, Version(UNVERSIONED)):
                del tags[middle]
            elif version and version < wanted:
                tags = tags[middle + 1 :]
            else:
                found, tags = tags[middle], tags[:middle]
        return found

    def _date_tags(self) -> list[str]:
        tags = (ref.removeprefix("refs/tags/") for ref in self._refs)
        return sorted(filter(_DATE_TAG.fullmatch, tags), key=lambda tag: Version(tag.replace("-", ".")))

    def _version_tags(self) -> list[str]:
        tags = (ref.removeprefix("refs/tags/") for ref in self._refs)
        return sorted(filter(_VERSION.fullmatch, tags), key=Version)

    def _holder_of(self, commit: str) -> Git:
        if self._production.commit_id(commit):
            return self._production
        if commit not in self._fetched:
            self._fetched.add(fetch(self._probe, commit, "--depth=1"))
        return self._probe

    def _version_of(self, tag: str) -> Version | None:
        if not (commit := self._refs.get(f"refs/tags/{tag}")):
            return None
        written = version_at(self._holder_of(commit), commit) or ""
        try:
            return Version(tag if written == UNVERSIONED and _VERSION.fullmatch(tag) else written)
        except InvalidVersion:
            return None

    def _url(self) -> str:
        return self._probe("config", f"remote.{UPSTREAM}.url")


def looking_up(production: Git, clone: Git, since: int, progress: Progress) -> AbstractContextManager[Names]:
    return probing(production, clone("config", f"remote.{UPSTREAM}.url"), clone.environment, since, progress)


@contextmanager
def probing(
    production: Git,
    url: str,
    environment: Mapping[str, str],
    since: int = 1,
    progress: Progress = lambda _: None,
) -> Iterator[Names]:
    """Probing happens in a repository of its own: each depth-1 fetch would cut the clone's history."""
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        probe = Git(Path(folder), environment)
        probe("init", "-q", "--template=")
        add_remote(probe, UPSTREAM, url, lazy=True)
        yield Names(production, probe, since, progress)
