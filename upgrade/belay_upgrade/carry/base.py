"""Fetches the target and finds where the install's history leaves upstream's.

A shallow install has no merge base with a freshly fetched tag, and a shallow clone of a fork hides carried
commits below its boundary. So the base is never assumed: it has to turn up in the target's history.
"""

from contextlib import suppress

from belay_upgrade.carry.clone import OLD_HEAD, FetchFailed, add_remote, fetch, is_shallow
from belay_upgrade.carry.commits import short
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.recorded import known_base, sure_base
from belay_upgrade.carry.remotes import Upstream, remotes
from belay_upgrade.errors import BadInput
from belay_upgrade.progress import Progress

_DAY = 24 * 60 * 60
_WIDENING_DAYS = (30, 365)


def start_of_history(git: Git, head: str = "HEAD") -> int:
    """A time before every commit under `head`."""
    roots = git("log", "--max-parents=0", "--format=%ct", head, "--").split()
    return max(1, min(map(int, roots)) - _DAY)


def fetch_target(production: Git, clone: Git, target: str, progress: Progress) -> str | None:
    """Returns the merge base with the install, if there is one."""
    if production.commit_id(target) and (base := _complete_base(clone, target)):
        return base
    progress(f"Fetching upstream's history up to {short(target)}")
    if not is_shallow(production):
        fetch(clone, target)
        return clone.answer("merge-base", OLD_HEAD, target) or None
    since = start_of_history(production)
    _fetch_since(clone, target, since)
    for days in _WIDENING_DAYS:
        if base := _complete_base(clone, target):
            return base
        progress(f"The install's history does not reach upstream's yet; looking {days} days further back")
        earlier = max(1, since - days * _DAY)
        _deepen_install(production, clone, earlier)
        _fetch_since(clone, target, min(earlier, start_of_history(clone, OLD_HEAD)))
    return _complete_base(clone, target)


def find_base(
    production: Git, clone: Git, upstream: Upstream, target: str, name: str, progress: Progress
) -> str:
    """The merge base, except that upstream commits above it must not be taken for the operator's."""
    shared = fetch_target(production, clone, target, progress)
    if shared is None:
        raise BadInput(
            f"{production.folder} shares no history with {name}, or is newer than it; name a later release, "
            "or the upstream commit that yours sit on with --base"
        )
    known = known_base(production, upstream)
    if shared == target and known != target and clone.is_ancestor(target, known):
        raise BadInput(
            f"the install is at {short(known)}, which is already past {name}; name a later release "
            f"(if the commits in between are your own, add --base {short(shared)})"
        )
    sure = sure_base(production, upstream)
    return sure if sure and clone.is_ancestor(shared, sure) else shared


def fetch_pick(clone: Git, commit: str) -> None:
    """Brings the commit and its parent, and leaves history that was whole as it was."""
    shallow = clone.own_file("shallow")
    before = set(shallow.read_text().split()) if shallow.exists() else set()
    whole = set(clone("rev-list", "--all").split()) - before
    if commit in whole:
        return
    fetch(clone, commit, "--depth=2")
    if shallow.exists():
        boundary = set(shallow.read_text().split()) - whole
        shallow.write_text("".join(f"{sha}\n" for sha in sorted(boundary)))
        if not boundary:
            shallow.unlink()


def _complete_base(clone: Git, target: str) -> str | None:
    """With a root among the install's own commits, more of them may lie below it."""
    if clone("rev-list", "--max-parents=0", OLD_HEAD, f"^{target}", "--"):
        return None
    return clone.answer("merge-base", OLD_HEAD, target) or None


def _fetch_since(clone: Git, target: str, since: int) -> None:
    try:
        fetch(clone, target, f"--shallow-since=@{since} +0000")
    except FetchFailed:
        fetch(clone, target, "--depth=1")  # a server refuses when the target itself is older than that


def _deepen_install(production: Git, clone: Git, since: int) -> None:
    """What lies below the install's boundary is wherever the install was cloned from."""
    for number, url in enumerate(remotes(production).values()):
        add_remote(clone, f"install-{number}", url, lazy=True)
        for root in clone("rev-list", "--max-parents=0", OLD_HEAD, "--").split():
            with suppress(FetchFailed):
                fetch(clone, root, f"--shallow-since=@{since} +0000", remote=f"install-{number}")
                fetch(clone, root, "--deepen=1", remote=f"install-{number}")
