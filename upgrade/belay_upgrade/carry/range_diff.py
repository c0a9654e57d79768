"""The commits before and after, as `git range-diff` shows them."""

import re

from belay_upgrade.carry.git import Git
from belay_upgrade.carry.result import CarriedCommit, Carry

# git pairs commits by likeness and can guess wrongly, so it is shown one known pair at a time.
_ALWAYS_PAIR = "--creation-factor=100000"


def range_diff(clone: Git, carry: Carry) -> str:
    return "\n".join(_numbered(_pair(clone, each), number) for number, each in enumerate(carry.commits, 1))


def _pair(clone: Git, commit: CarriedCommit) -> str:
    if not commit.new_sha:
        return f"1:  {commit.sha[:7]} < -:  ------- {commit.subject} ({commit.status})"
    ranges = (f"{sha}^..{sha}" for sha in (commit.source, commit.new_sha))
    return clone("-c", "core.abbrev=7", "range-diff", "--no-color", "--no-notes", _ALWAYS_PAIR, *ranges)


def _numbered(pair: str, number: int) -> str:
    return re.sub(
        r"(?m)^1:(  \w+ . )(1|-):", lambda m: f"{number}:{m[1]}{m[2].replace('1', str(number))}:", pair
    )
