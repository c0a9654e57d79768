"""Fetches the target and finds where the install's history leaves upstream's.

A shallow install has no merge base with a freshly fetched tag, and a shallow clone of a fork hides carried
commits below its boundary. So the base is never assumed: it has to turn up in the target's history.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from belay_upgrade.carry.checkout import branch_of, edited_paths, open_checkout
from belay_upgrade.carry.clone import (
    OLD_HEAD,
    FetchFailed,
    Upstream,
    add_remote,
    fetch,
    find_upstream,
    is_partial,
    is_shallow,
    remotes,
)
from belay_upgrade.carry.model import CarriedCommit
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Commit, Git, GitFailed, authorship, log, make_commit, short, with_identity
from belay_upgrade.install.version import UNVERSIONED, VERSION_TAGS
from belay_upgrade.progress import Progress

_DAY = 24 * 60 * 60
_WIDENING_DAYS = (30, 365)
BASE_REFS = "refs/belay/base"
_UPDATE_BACKUPS = "refs/hermes-update-backups"
_RELEASE = re.compile(r'^(refs/tags/v([\d.]+)):[^:]+:__release_date__ = "\2"', re.M)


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


@dataclass(frozen=True)
class Carried:
    base: str
    head: str
    branch: str | None
    commits: list[Commit]
    edited: list[str]
    is_guess: bool
    """Commits that were pushed to a fork may lie below `base`; only upstream can tell."""


def carried(checkout: Path, base: str | None = None) -> Carried:
    """The commits on top of what this checkout knows to be upstream's."""
    git = open_checkout(checkout)
    upstream = find_upstream(git)
    found = given_base(git, base) if base else known_base(git, upstream)
    is_guess = not base and found != _newest_under_head(git, [*_sure_tips(git, upstream), *_releases(git)])
    commits = log(git, "--no-merges", f"{found}..HEAD", "--")
    return Carried(found, git("rev-parse", "HEAD"), branch_of(git), commits, edited_paths(git), is_guess)


def left_in_backups(checkout: Path) -> list[Commit]:
    """`hermes update` resets commits away, and keeps them for 30 days under refs of its own."""
    git = open_checkout(checkout)
    if not (backups := _refs(git, _UPDATE_BACKUPS)):
        return []
    present = {commit.subject for commit in carried(checkout).commits}
    lost = log(git, "--no-merges", *backups, "--not", "HEAD", *upstream_tips(git), "--")
    return [commit for commit in lost if commit.subject not in present]


def upstream_tips(git: Git) -> list[str]:
    return [*_sure_tips(git, find_upstream(git)), *_releases(git)]


def given_base(git: Git, name: str) -> str:
    base = git.commit_id(name)
    if not base or not git.is_ancestor(base, "HEAD"):
        raise BadInput(f"--base {name} is not in the history of {git.folder}; name one from its `git log`")
    return base


def sure_base(git: Git, upstream: Upstream) -> str | None:
    """Nothing at or below it can be the operator's."""
    return _newest_under_head(git, _sure_tips(git, upstream))


def known_base(git: Git, upstream: Upstream) -> str:
    """The best guess. Once a base is recorded, an origin that may be a fork is no longer asked."""
    tips = [*_sure_tips(git, upstream), *_releases(git)]
    if upstream.remote and not git("for-each-ref", "--count=1", "--merged=HEAD", BASE_REFS):
        tips += _refs(git, f"refs/remotes/{upstream.remote}")
    return _newest_under_head(git, tips) or git("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")


def base_to_go_back_from(git: Git, upstream: Upstream, target: str) -> str | None:
    """An install may return to a base that it has run, long after a rollback is out of reach."""
    base = known_base(git, upstream)
    if base == target or not (has_run(git, target) and has_run(git, base)):
        return None
    dates = git("show", "-s", "--format=%ct", target, base, "--").split()
    return base if int(dates[0]) < int(dates[1]) else None


def has_run(git: Git, commit: str) -> bool:
    """Whether an upgrade has started from this upstream commit, or led to it."""
    return bool(_refs(git, f"{BASE_REFS}/{commit}"))


def _sure_tips(git: Git, upstream: Upstream) -> list[str]:
    branches = [f"refs/remotes/{upstream.remote}"] if upstream.remote and upstream.certain else []
    return _refs(git, BASE_REFS, *branches)


def _releases(git: Git) -> list[str]:
    """Forks add tags of their own. Upstream's name the date in their tree, or a version that it lacks."""
    found = _grep_tags(git, "v20[0-9][0-9].*", "hermes_cli/__init__.py", "-F", "__release_date__")
    listed = _grep_tags(git, VERSION_TAGS, "pyproject.toml", "-l", f'^version = "{UNVERSIONED}"')
    return [tag for tag, _ in _RELEASE.findall(found)] + [line.partition(":")[0] for line in listed.split()]


def _grep_tags(git: Git, pattern: str, path: str, *search: str) -> str:
    tags = _refs(git, f"refs/tags/{pattern}")
    try:
        return git.answer("grep", *search, *tags, "--", path) if tags else ""
    except GitFailed:
        if is_partial(git):  # Offline it lacks the tags' files. The base is then reported as a guess.
            return ""
        raise


def _refs(git: Git, *patterns: str) -> list[str]:
    return git("for-each-ref", "--format=%(refname)", *patterns).split()


def _newest_under_head(git: Git, tips: list[str]) -> str | None:
    return (git.answer("merge-base", "HEAD", *tips) or None) if tips else None


def own_commits(clone: Git, base: str, head: str) -> list[CarriedCommit]:
    """Their `source` commits lead from `base` to the tree of `head`. May use the clone's work tree."""
    span = f"{base}..{head}"
    line = [CarriedCommit(each.sha, each.subject, each.sha) for each in log(clone, "--no-merges", span, "--")]
    merges = log(clone, "--merges", span, "--")
    if not merges:
        return line
    tip = base
    for commit in line:
        tree = _replay(clone, commit.sha, tip, head)
        commit.source = tip = make_commit(clone, tree, tip, authorship(clone, commit.sha))
    if clone.tree_id(tip) != clone.tree_id(head):
        merge = merges[-1]
        by = authorship(clone, merge.sha)
        message = f"Keep the changes made while merging, up to {short(merge.sha)}\n\n{by.message}"
        source = make_commit(clone, clone.tree_id(head), tip, replace(by, message=message))
        line.append(CarriedCommit(merge.sha, message.split("\n")[0], source))
    return line


def _replay(clone: Git, commit: str, onto: str, head: str) -> str:
    """The operator has settled each conflict before, in a merge; `head` has the outcome."""
    clone("checkout", "-q", "--force", "--detach", onto)
    status, _, stderr = with_identity(clone).run("cherry-pick", "--no-commit", commit)
    unmerged = clone.fields("diff-files", "-z", "--name-only", "--diff-filter=U")
    if status and not unmerged:
        raise GitFailed("cherry-pick", clone.folder, stderr)
    if unmerged:
        clone("reset", "-q", head, "--", *unmerged)
    tree = clone("write-tree")
    clone("reset", "-q", "--hard")
    clone("clean", "-q", "-f", "-d")
    return tree
