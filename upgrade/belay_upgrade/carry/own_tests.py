"""The tests that carried commits bring with them."""

import re
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.clone import open_clone
from belay_upgrade.carry.git import Git, encode
from belay_upgrade.carry.result import CarriedCommit, Carry, Origin, OwnTest, Status

_TEST_MODULE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


@dataclass(frozen=True)
class OwnTestFile:
    sha: str
    subject: str
    path: str
    baseline: Path | None
    """A copy of the file as the install has it; None if the commit is new to the install."""
    candidate: Path
    set_aside: bool


def is_test_code(path: str) -> bool:
    return path.startswith("tests/")


def own_tests(clone: Git, commit: CarriedCommit, set_aside: list[str]) -> list[OwnTest]:
    tested = clone.changed_paths(f"{commit.new_sha}^", commit.new_sha, "AM") if commit.new_sha else []
    return [
        OwnTest(path, path in set_aside)
        for path in dict.fromkeys([*tested, *set_aside])
        if is_test_code(path) and _TEST_MODULE.search(path)
    ]


def write_own_tests(carry: Carry, folder: Path) -> list[OwnTestFile]:
    """Writes the copies under `folder`. A file that several commits touch is listed for the last of them."""
    assert carry.clone, "a plan has no tests to run"
    clone = open_clone(Git(carry.checkout), carry.clone)
    latest = {
        test: commit
        for commit in carry.commits
        if commit.status is not Status.DROPPED
        for test in commit.tests
    }
    files = []
    for test, commit in latest.items():
        installed = commit.origin in (Origin.INSTALL, Origin.EDITS)
        old = clone.text(carry.edits or carry.old_head, test.path) if installed else None
        candidate = carry.clone / test.path
        if test.set_aside:
            text = old if installed else clone.text(commit.source, test.path)
            candidate = folder / "set-aside" / test.path
            _write(candidate, text)
        if candidate.is_file():
            baseline = _write(folder / "baseline" / test.path, old)
            files.append(
                OwnTestFile(commit.sha, commit.subject, test.path, baseline, candidate, test.set_aside)
            )
    return files


def _write(path: Path, text: str | None) -> Path | None:
    if text is None:
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(text))
    return path
