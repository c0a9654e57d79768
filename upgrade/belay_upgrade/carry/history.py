"""Finds what upstream did between the base and the target, and whether it has a carried commit too."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from belay_upgrade.carry.clone import fetch_contents
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.carry.source import is_telling
from belay_upgrade.git import Commit, Git, describe, log

_COMMIT_LINE = re.compile(r"[0-9a-f]{40,64}")
_HEADERS = ("@@", "index ", "--- a/", "+++ b/")
_PULL_REQUEST = re.compile(r"\s*\(#\d+\)")


@dataclass(frozen=True)
class History:
    git: Git
    base: str
    target: str

    @property
    def span(self) -> str:
        return f"{self.base}..{self.target}"

    def touching(self, *paths: str) -> list[Commit]:
        return log(self.git, "--no-merges", self.span, "--", *paths)

    def new_path(self, path: str) -> str | None:
        """Follows a file from move to move. Across one it is much like itself; across a release, not."""
        seen = set()
        while not self.git.answer("ls-tree", self.target, "--", path):
            removal = self.removal(path)
            if removal is None or path in seen:
                return None
            seen.add(path)
            if (renamed := self._renames(removal.sha).get(path)) is None:
                return None
            path = renamed
        return path

    def new_module(self, name: str) -> str | None:
        """As new_path, for a module's dotted name. None too for a module that is where it was."""
        old = f"{name.replace('.', '/')}.py"
        new = self.new_path(old) or old
        return None if new == old else new.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _renames(self, commit: str) -> dict[str, str]:
        options = ("-r", "-z", "--name-status", "--diff-filter=R", "-M50%", "-l0")
        entries = self.git.fields("diff-tree", *options, f"{commit}^", commit)
        return dict(zip(entries[1::3], entries[2::3], strict=True))

    def removal(self, path: str) -> Commit | None:
        search = ("-1", "--no-merges", "--no-renames", "--diff-filter=D", self.span, "--", path)
        return next(iter(log(self.git, *search) or log(self.git, "--full-history", *search)), None)

    def fetch_versions(self, commits: list[str], paths: list[str]) -> None:
        raw = self.git(
            "diff-tree", "--stdin", "--no-commit-id", "-r", "--", *paths, stdin="\n".join([*commits, ""])
        )
        words = (word for line in raw.splitlines() for word in line.split("\t")[0].split())
        fetch_contents(self.git, (word for word in words if len(word) >= 40 and word.strip("0")))

    def first_without(self, path: str, lines: str) -> Commit | None:
        """The commit after which the file no longer has these lines together. Found by halving."""
        commits = log(self.git, "--first-parent", self.span, "--", path)
        return self._first_without(commits, path, lines)

    def _first_without(self, commits: list[Commit], path: str, lines: str) -> Commit | None:
        at = bisect_left(commits, True, key=lambda each: lines not in (self.git.text(each.sha, path) or ""))
        found = commits[at] if at < len(commits) else None
        if found is None or not self.git.commit_id(f"{found.sha}^"):
            return None
        if lines not in (self.git.text(f"{found.sha}^", path) or ""):
            return None
        if not self.git.commit_id(f"{found.sha}^2"):
            return describe(self.git, found.sha)
        merged = log(self.git, "--first-parent", f"{found.sha}^..{found.sha}^2", "--", path)
        return self._first_without(merged, path, lines) or found


def upstream_twin(history: History, source: str, *, any_subject: bool) -> Commit | None:
    """The upstream commit that adds and removes the same lines outside the tests, unless it was reverted."""
    git = history.git
    own_paths = _code_paths(git, source)
    # A backport to an older layout changes a file that upstream's commit knows by its new name.
    edited = set(own_paths) & set(git.changed_paths(f"{source}^", source, "M"))
    moves = {path: history.new_path(path) or path for path in edited}
    paths = sorted({*own_paths, *moves.values()})
    subject = _PULL_REQUEST.sub("", describe(git, source).subject)
    touching = history.touching(*paths) if paths else []
    candidates = [commit for commit in touching if _PULL_REQUEST.sub("", commit.subject) == subject]
    if any_subject and touching:
        files = _python_files(git, [commit.sha for commit in touching])
        wanted = {moves.get(path, path) for path in own_paths if path.endswith(".py")}
        candidates += [each for each in touching if {moves.get(p, p) for p in files[each.sha]} == wanted]
    if not candidates:
        return None
    shas = list(dict.fromkeys(commit.sha for commit in candidates))
    history.fetch_versions(shas, paths)
    changes = changed_lines(git, [source, *shas], paths)
    twins = (commit for commit in candidates if changes[commit.sha] == changes[source] != [])
    return next((twin for twin in twins if not _is_reverted(history, twin)), None)


def survives_in(git: Git, source: str, head: str) -> bool:
    """Whether most of the lines that the commit adds can be found at `head`."""
    paths = _code_paths(git, source)
    lines = changed_lines(git, [source], paths)[source]
    added = {line[1:] for line in lines if line.startswith("+") and is_telling(line)}
    if not added:
        return False
    kinds = {PurePosixPath(path).suffix or PurePosixPath(path).name for path in paths}
    found = git.grep("-h", "-o", head, wanted=added, kinds=kinds)
    return len(added & set(found.split("\n"))) > len(added) / 2


def changed_lines(git: Git, commits: list[str], paths: list[str]) -> dict[str, list[str]]:
    """Each commit's diff without file names, line numbers, context or indentation."""
    output = git(
        "diff-tree", "--stdin", "-r", "-U0", "--binary", "--", *paths, stdin="\n".join([*commits, ""])
    )
    files: dict[str, list[list[str]]] = defaultdict(list)
    commit = ""
    for line in output.split("\n"):
        if line in commits:
            commit = line
        elif line.startswith("diff --git "):
            files[commit].append([])
        elif line[1:].strip() and not line.startswith(_HEADERS):
            files[commit][-1].append(line[0] + line[1:].strip())
    return {commit: [line for file in sorted(files[commit]) for line in file] for commit in commits}


def _code_paths(git: Git, commit: str) -> list[str]:
    return [path for path in git.changed_paths(f"{commit}^", commit) if not is_test_code(path)]


def _python_files(git: Git, commits: list[str]) -> dict[str, set[str]]:
    files: dict[str, set[str]] = defaultdict(set)
    commit = ""
    for entry in git.fields(
        "diff-tree", "--stdin", "-r", "-z", "--name-only", stdin="\n".join([*commits, ""])
    ):
        if _COMMIT_LINE.fullmatch(entry):
            commit = entry
        elif entry.endswith(".py") and not is_test_code(entry):
            files[commit].add(entry)
    return files


def _is_reverted(history: History, commit: Commit) -> bool:
    signs = (f"--grep=This reverts commit {commit.sha[:7]}", f'--grep=Revert "{commit.subject}')
    return bool(history.git("rev-list", "-1", "-F", *signs, f"{commit.sha}..{history.target}", "--"))
