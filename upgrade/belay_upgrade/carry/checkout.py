"""Reads the live checkout, offline, and finds what in it would stop a stage."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from belay_upgrade.carry.faults import FIXABLE_FAULTS
from belay_upgrade.carry.model import Carry, Request
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, for_system, log, short

# Hermes writes these into its own checkout, and not every release ignores them.
_HERMES_MARKERS = frozenset({".install_method", ".bytecode-fingerprint"})
_NPM_LOCK = "package-lock.json"
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


def open_checkout(checkout: Path) -> Git:
    if not (checkout / ".git").exists():
        raise BadInput(f"{checkout} is not a git checkout; name Hermes's with --checkout")
    git = Git(checkout.absolute())
    status, _, stderr = git.run("rev-parse", "--verify", "HEAD^{commit}")
    if status:
        reason = stderr.strip().split("\n")[0].removeprefix("fatal: ")
        raise BadInput(f"git cannot read {checkout} ({reason}); repair it, or name another with --checkout")
    return git


def head_of(checkout: Path) -> str:
    return open_checkout(checkout)("rev-parse", "HEAD")


def branch_of(git: Git) -> str | None:
    return git.answer("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/") or None


def edited_paths(git: Git) -> list[str]:
    paths = _changed_on_disk(git)
    # The installer's `npm install` rewrites lock files, and Hermes's own update discards that too.
    churn = {
        path
        for path in paths
        if path.endswith(_NPM_LOCK) and path.replace(_NPM_LOCK, "package.json") not in paths
    }
    return [path for path in paths if path not in _HERMES_MARKERS | churn]


def untracked_modules(git: Git) -> list[str]:
    """New Python files beside tracked ones. Other untracked files may be secrets or a venv, and stay put."""
    folders = {PurePosixPath(path).parent for path in git.paths("HEAD") if path.endswith(".py")}
    others = git.fields("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    return [path for path in others if path.endswith(".py") and PurePosixPath(path).parent in folders]


def working_tree(git: Git, paths: list[str]) -> str:
    """HEAD's tree with these paths as they are on disk."""
    with git.scratch_index("HEAD") as scratch:
        scratch("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin="\0".join(paths))
        return scratch("write-tree")


def in_the_way(checkout: Path, old_paths: list[str], new_paths: list[str]) -> list[str]:
    """Untracked files, ignored ones too, that going from the old tree to the new would overwrite."""
    tracked = {*map(for_system, old_paths), *_HERMES_MARKERS}
    added = set(map(for_system, new_paths)) - tracked
    # This runs over thousands of paths while the bot is down, so each folder is looked at only once.
    folders = {PurePosixPath(folder) for folder in {path.rpartition("/")[0] for path in added} if folder}
    occupants = {checkout / each for folder in folders for each in (folder, *folder.parents[:-1])}
    for place in (checkout / path for path in added if os.path.lexists(f"{checkout}/{path}")):
        occupants.update(place.rglob("*") if place.is_dir() and not place.is_symlink() else [place])
    found = {
        each.relative_to(checkout).as_posix() for each in occupants if each.is_symlink() or each.is_file()
    }
    return sorted(path for path in found - tracked if "__pycache__/" not in path)


def require_at_rest(git: Git) -> None:
    for name, command in _UNFINISHED.items():
        if git.own_file(name).exists():
            raise BadInput(
                f"a git {command} is under way in {git.folder}; finish it, or run `git {command} --abort`"
            )


def require_no_hidden_edits(git: Git) -> None:
    """`git status` passes over files marked assume-unchanged or skip-worktree; a switch would not."""
    marked = [entry[2:] for entry in git.fields("ls-files", "-z", "-v") if entry[0] in "hsS"]
    if not (present := {path for path in marked if git.file(path).exists()}):
        return
    with git.scratch_index("HEAD") as unmarked:
        hidden = [path for path in _changed_on_disk(unmarked) if path in present]
    if hidden:
        raise BadInput(
            f"{git.folder} has edits that git is told to overlook ({some(hidden)}); run `git update-index` "
            "on them with --no-assume-unchanged and with --no-skip-worktree, then commit them"
        )


def _changed_on_disk(git: Git) -> list[str]:
    entries = git.fields("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
    return [entry[3:] for entry in entries]


def some(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def uncommitted_edits(production: Git, request: Request) -> Iterator[str]:
    if not request.include_dirty and (edited := edited_paths(production)):
        yield (
            f"{production.folder} has uncommitted edits ({some(edited)}); "
            "commit or discard them, or carry them with --include-dirty"
        )


def wrong_count(clone: Git, carry: Carry, request: Request) -> Iterator[str]:
    """A known fix that an earlier upgrade added is not the operator's to count."""
    fixes = {fault.subject for fault in FIXABLE_FAULTS}
    commits = log(clone, "--no-merges", f"{carry.base}..{carry.old_head}", "--")
    found = sum(commit.subject not in fixes for commit in commits)
    if request.expect_commits not in (None, found):
        yield (
            f"the install has {found} commits on top of upstream's {short(carry.base)}, not "
            f"{request.expect_commits}; `hermes-belay upgrade plan` lists them, and --base names another base"
        )


def untracked_files(git: Git, carry: Carry) -> Iterator[str]:
    if paths := in_the_way(carry.checkout, git.paths(carry.edits or carry.old_head), git.paths(carry.head)):
        yield (
            f"{carry.to_version} would overwrite untracked files in {carry.checkout} ({some(paths)}); "
            "move them away, or commit them to have them carried"
        )


def remarks(production: Git, clone: Git, carry: Carry) -> Iterator[str]:
    if merges := log(clone, "--merges", f"{carry.base}..{carry.old_head}", "--"):
        names = some([short(merge.sha) for merge in merges])
        yield f"Merge commits are flattened ({names}); what they merged or changed is in the list."
    if not carry.edits and (modules := untracked_modules(production)):
        yield (
            f"Untracked Python files stay where they are, and the gate runs without them ({some(modules)}); "
            "--include-dirty carries them."
        )
