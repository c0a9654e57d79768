"""Recognises a carried commit that upstream has too, whatever became of its tests and its context."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from belay_upgrade.carry.commits import Commit, describe
from belay_upgrade.carry.edits import is_telling
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.history import History
from belay_upgrade.carry.own_tests import is_test_code

_COMMIT_LINE = re.compile(r"[0-9a-f]{40,64}")
_HEADERS = ("@@", "index ", "--- a/", "+++ b/")
_PULL_REQUEST = re.compile(r"\s*\(#\d+\)")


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
