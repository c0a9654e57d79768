"""The separate clone. It borrows the install's objects and fetches as little as it can from upstream."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from belay_upgrade.carry.git import Git, GitFailed, without_credentials
from belay_upgrade.carry.remotes import credentials_environment, is_local, remotes
from belay_upgrade.errors import BadInput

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


class FetchFailed(BadInput):
    def __init__(self, url: str, reason: str) -> None:
        super().__init__(
            f"cannot fetch from {without_credentials(url)} ({reason}); "
            "check the network, or name upstream or a mirror with --upstream"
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
