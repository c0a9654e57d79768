"""Remembers which commits the checkout should carry, and finds those that have gone from it.

Each has a ref of its own, which also keeps git from collecting it.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from belay_upgrade.carry import Commit, carried
from belay_upgrade.carry.base import left_in_backups, upstream_tips
from belay_upgrade.carry.checkout import open_checkout
from belay_upgrade.git import Git, log

_EXPECTED, _LET_GO = "refs/belay/expected", "refs/belay/let-go"
_RESET = "reset: moving to origin/"
_TO_MAIN = re.compile(r"checkout: moving from (?!belay/)\S+ to main$")
_PULL = re.compile(r"pull --ff-only origin |merge origin/")


def remember(checkout: Path) -> None:
    _move(open_checkout(checkout), carried(checkout).commits, _LET_GO, _EXPECTED)


def forget_missing(checkout: Path, which: Callable[[Commit], bool] = lambda _: True) -> None:
    _move(open_checkout(checkout), filter(which, _absent(checkout)), _EXPECTED, _LET_GO)


def missing(checkout: Path) -> list[Commit]:
    """A commit that was rebased, amended or taken by upstream is not missing. The oldest comes first."""
    if not (absent := _absent(checkout)):
        return []
    git, own = open_checkout(checkout), carried(checkout).commits
    subjects, trees = {each.subject for each in own}, {git.tree_id(each.sha) for each in own}
    written = set(git.fields("log", "-z", "--format=%at %s", "HEAD", "--"))
    found: dict[str, Commit] = {}
    for commit in absent:
        tree, when_and_what = git("log", "-1", "--format=%T %at %s", commit.sha, "--").split(" ", 1)
        if not (commit.subject in subjects or tree in trees or when_and_what in written):
            found[when_and_what] = commit  # of two forms of one commit, the later
    return list(found.values())


def _absent(checkout: Path) -> list[Commit]:
    """Returns the expected commits that are not themselves under HEAD."""
    git = open_checkout(checkout)
    expected = {*_listed(git, _EXPECTED), *(commit.sha for commit in left_in_backups(checkout))}
    if left := list(_left_by_updates(git)):
        theirs = ["HEAD", *upstream_tips(git), *_former_upstream(git)]
        expected |= {commit.sha for commit in log(git, "--no-merges", *left, "--not", *theirs, "--")}
    expected -= _listed(git, _LET_GO)
    under = log(git, *expected, "--not", "HEAD", "--") if expected else []
    return [commit for commit in under if commit.sha in expected]


def _left_by_updates(git: Git) -> Iterator[str]:
    """Before anything is remembered, only the log of HEAD shows what `hermes update` has moved away from."""
    moves = [entry.split(" ", 1) for entry in git.fields("log", "-z", "-g", "--format=%H %gs", "HEAD", "--")]
    after = ""
    for (_, move), (before, _) in pairwise(moves):
        if move.startswith(_RESET) or (
            _TO_MAIN.match(move) and (after.startswith(_RESET) or _PULL.match(after))
        ):
            yield before
        after = move


def _former_upstream(git: Git) -> list[str]:
    """After a shallow fetch or a forced push, upstream's old commits are not under its new ones."""
    main = "refs/remotes/origin/main"
    fetched = git("log", "-g", "--format=%H", main, "--").split() if git.commit_id(main) else []
    return [*fetched, *git("rev-list", "--max-parents=0", "--reflog", "--").split()]


def _listed(git: Git, refs: str) -> set[str]:
    return set(git("for-each-ref", "--format=%(objectname)", refs).split())


def _move(git: Git, commits: Iterable[Commit], source: str, target: str) -> None:
    orders = "".join(
        f"update {target}/{each.sha} {each.sha}\ndelete {source}/{each.sha}\n" for each in commits
    )
    if orders:
        git("update-ref", "--stdin", stdin=orders)
