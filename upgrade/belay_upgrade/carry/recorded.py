"""What the checkout itself knows of its base, offline: our refs, release tags and upstream's branches."""

import re
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.commits import Commit, log
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.production import branch_of, edited_paths, open_checkout
from belay_upgrade.carry.remotes import Upstream, find_upstream
from belay_upgrade.errors import BadInput

BASE_REFS = "refs/belay/base"
_RELEASE = re.compile(r'^(refs/tags/v([\d.]+)):[^:]+:__release_date__ = "\2"', re.M)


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
    """Forks add date tags of their own. Upstream's name the date that is written in their tree."""
    tags = _refs(git, "refs/tags/v20[0-9][0-9].*")
    found = (
        git.answer("grep", "-F", "__release_date__", *tags, "--", "hermes_cli/__init__.py") if tags else ""
    )
    return [tag for tag, _ in _RELEASE.findall(found)]


def _refs(git: Git, *patterns: str) -> list[str]:
    return git("for-each-ref", "--format=%(refname)", *patterns).split()


def _newest_under_head(git: Git, tips: list[str]) -> str | None:
    return (git.answer("merge-base", "HEAD", *tips) or None) if tips else None
