"""The tests that carried commits bring with them."""

import re
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.clone import open_clone
from belay_upgrade.carry.git import Git, encode
from belay_upgrade.carry.result import Carry, Origin, OwnTest

SET_ASIDE_MARK = "_carried_"
_TEST_MODULE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


@dataclass(frozen=True)
class OwnTestFile:
    sha: str
    subject: str
    path: str
    baseline: Path | None
    """A copy to run against the old Hermes; None if the commit is new to the install."""
    candidate: Path
    set_aside: bool


def is_test_code(path: str) -> bool:
    return path.startswith("tests/")


def is_test_module(path: str) -> bool:
    return is_test_code(path) and bool(_TEST_MODULE.search(path))


def own_tests(clone: Git, commit: str) -> list[OwnTest]:
    paths = filter(is_test_module, clone.changed_paths(f"{commit}^", commit, "AM"))
    return [OwnTest(path, SET_ASIDE_MARK in path) for path in paths]


def write_own_tests(carry: Carry, folder: Path) -> list[OwnTestFile]:
    """Writes the baselines under `folder`. A file that several commits touch is listed for the first."""
    assert carry.clone, "a plan has no tests to run"
    clone = open_clone(Git(carry.checkout), carry.clone)
    files = []
    owners = {test: commit for commit in reversed(carry.commits) for test in commit.tests}
    for test, commit in owners.items():
        if (text := clone.text(carry.head, test.path)) is None:
            continue
        baseline = None
        if commit.origin in (Origin.INSTALL, Origin.EDITS):
            baseline = folder / "baseline" / test.path
            baseline.parent.mkdir(parents=True, exist_ok=True)
            baseline.write_bytes(encode(clone.text(carry.edits or carry.old_head, test.path) or text))
        candidate = carry.clone / test.path
        files.append(OwnTestFile(commit.sha, commit.subject, test.path, baseline, candidate, test.set_aside))
    return files[::-1]
