"""The separate clone. It borrows the install's objects and fetches as little as it can from upstream."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, GitFailed, without_credentials

UPSTREAM = "upstream"
OLD_HEAD = "refs/belay/old-head"
# A server honours these or does not; for a repository on this machine, we are the ones who start it.
_LOCAL_UPLOAD_PACK = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"
_SETTINGS = {
    "core.alternateRefsPrefixes": "refs/none",
    "core.autocrlf": "false",
    "core.sparseCheckout": "false",
    "gc.auto": "0",
    "merge.conflictStyle": "diff3",
    "protocol.version": "2",
}
CANONICAL_URL = "https://github.com/NousResearch/hermes-agent.git"
_CANONICAL = re.compile(r"github\.com[:/]+NousResearch/hermes-agent(\.git)?/?$", re.I)
_ON_GITHUB = re.compile(r"(^|[@/.])github\.com[:/]", re.I)


class FetchFailed(BadInput):
    def __init__(self, url: str, reason: str) -> None:
        self.cause = f"from {without_credentials(url)} ({reason})"
        super().__init__(
            f"cannot fetch {self.cause}; check the network, or name upstream or a mirror with --upstream"
        )


def create_clone(production: Git, folder: Path, upstream_url: str, *, lazy: bool) -> Git:
    """With `lazy`, history comes without file contents, and git fetches those that it needs."""
    folder.mkdir(parents=True)
    clone = open_clone(production, folder, upstream_url)
    clone("init", "-q", "--template=")
    clone.own_file("objects/info/alternates").write_text(f"{production.own_file('objects').resolve()}\n")
    if is_shallow(production):
        shutil.copyfile(production.own_file("shallow"), clone.own_file("shallow"))
    for name, value in _SETTINGS.items():
        clone("config", name, value)
    add_remote(clone, UPSTREAM, upstream_url, lazy=lazy)
    clone("update-ref", OLD_HEAD, production("rev-parse", "HEAD"))
    return clone


def open_clone(production: Git, folder: Path, *more_urls: str) -> Git:
    return Git(folder, credentials_environment([*more_urls, *remotes(production).values()]))


def add_remote(git: Git, name: str, url: str, *, lazy: bool) -> None:
    git("config", f"remote.{name}.url", without_credentials(url))
    git("config", f"remote.{name}.tagOpt", "--no-tags")
    if is_local(url):
        git("config", f"remote.{name}.uploadpack", _LOCAL_UPLOAD_PACK)
    if lazy:
        git("config", "core.repositoryFormatVersion", "1")
        git("config", f"remote.{name}.promisor", "true")
        git("config", f"remote.{name}.partialCloneFilter", "blob:none")


def is_shallow(git: Git) -> bool:
    return git.own_file("shallow").exists()


def is_partial(git: Git) -> bool:
    return bool(git.answer("config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"))


def ask_remote(git: Git, command: str, *arguments: str, remote: str = UPSTREAM, stdin: str = "") -> str:
    """Options come first in `arguments`; the remote's name is put after them."""
    options = [argument for argument in arguments if argument.startswith("--")]
    try:
        return git(command, *options, remote, *arguments[len(options) :], stdin=stdin)
    except GitFailed as error:
        if "No space left" in error.reason:
            raise
        raise FetchFailed(git("config", f"remote.{remote}.url"), error.reason) from None


def fetch(git: Git, name: str, *options: str, remote: str = UPSTREAM) -> str:
    """Fetches a ref or a full commit id, and returns the commit."""
    ask_remote(git, "fetch", "--quiet", "--no-recurse-submodules", *options, name, remote=remote)
    commit = git("rev-parse", "FETCH_HEAD^{commit}")
    git("update-ref", f"refs/belay/fetched/{commit}", commit)
    return commit


def fetch_contents(clone: Git, blobs: Iterable[str]) -> None:
    """One round trip in place of one for each file. If it fails, git still asks for them one by one."""
    wanted = "".join(f"{blob}\n" for blob in set(blobs))
    if wanted and is_partial(clone):
        fetch_them = ("fetch", "-q", "--no-write-fetch-head", "--filter=blob:none", "--stdin", UPSTREAM)
        clone.run("-c", "fetch.negotiationAlgorithm=noop", *fetch_them, stdin=wanted)


def fetch_missing(clone: Git, commit: str, blobs: set[str]) -> None:
    """Fetches those of a commit's blobs that a partial clone lacks."""
    if is_partial(clone):
        listed = clone("rev-list", "--objects", "--no-object-names", "--missing=print", f"{commit}^{{tree}}")
        fetch_contents(clone, blobs & {line[1:] for line in listed.split() if line.startswith("?")})


@dataclass(frozen=True)
class Upstream:
    url: str
    remote: str | None = None
    """The install's remote for it."""
    certain: bool = True
    """False for an `origin` that may as well be a fork as a mirror."""


def remotes(git: Git) -> dict[str, str]:
    entries = git.answer("config", "-z", "--get-regexp", r"^remote\..*\.url$").split("\0")
    pairs = (entry.split("\n", 1) for entry in entries if "\n" in entry)
    return {
        key.removeprefix("remote.").removesuffix(".url"): _absolute(url, git.folder) for key, url in pairs
    }


def find_upstream(git: Git, chosen: str | None = None) -> Upstream:
    urls = remotes(git)
    if chosen:
        return Upstream(urls[chosen], chosen) if chosen in urls else Upstream(_absolute(chosen, Path.cwd()))
    for name, url in urls.items():
        if _CANONICAL.search(url):
            return Upstream(url, name)
    if "upstream" in urls:
        return Upstream(urls["upstream"], "upstream")
    if "origin" in urls and not _ON_GITHUB.search(urls["origin"]):
        return Upstream(urls["origin"], "origin", certain=False)
    return Upstream(CANONICAL_URL)


def is_local(url: str) -> bool:
    return url.startswith("file://") or ":" not in url.split("/")[0]


def credentials_environment(urls: list[str]) -> dict[str, str]:
    """Lends a token in a remote's URL to git without writing it into the staged clone."""
    secret = [url for url in urls if without_credentials(url) != url]
    taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(taken + len(secret))}
    for number, url in enumerate(secret, taken):
        environment[f"GIT_CONFIG_KEY_{number}"] = f"url.{url}.insteadOf"
        environment[f"GIT_CONFIG_VALUE_{number}"] = without_credentials(url)
    return environment


def _absolute(url: str, folder: Path) -> str:
    return str(folder / Path(url).expanduser()) if is_local(url) and not url.startswith("file://") else url
