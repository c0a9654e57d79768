"""Reads the live checkout, offline."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from belay_upgrade.carry.commits import Commit, log
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.remotes import Upstream, find_upstream
from belay_upgrade.errors import BadInput

BASE_REFS = "refs/belay/base"
RESCUE_REFS = "refs/belay/rescue"
STAGED_REFS = "refs/belay/staged"
DATE_TAGS = "refs/tags/v20[0-9][0-9].*"
# Hermes writes these into its own checkout, and not every release ignores them.
_HERMES_MARKERS = frozenset({".install_method", ".bytecode-fingerprint"})
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


@dataclass(frozen=True)
class Carried:
    base: str
    head: str
    branch: str | None
    commits: list[Commit]
    edited: list[str]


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


def carried(checkout: Path, base: str | None = None) -> Carried:
    """The commits on top of what this checkout knows to be upstream's."""
    git = open_checkout(checkout)
    base = given_base(git, base) if base else known_base(git, find_upstream(git))
    commits = log(git, "--no-merges", f"{base}..HEAD", "--")
    return Carried(base, git("rev-parse", "HEAD"), branch_of(git), commits, edited_paths(git))


def given_base(git: Git, name: str) -> str:
    base = git.commit_id(name)
    if not base or not git.is_ancestor(base, "HEAD"):
        raise BadInput(f"--base {name} is not in the history of {git.folder}; name one from its `git log`")
    return base


def known_base(git: Git, upstream: Upstream) -> str:
    """The newest commit under HEAD that a recorded base, a release tag or upstream's branches contain."""
    patterns = [BASE_REFS, DATE_TAGS]
    recorded = git("for-each-ref", "--count=1", "--merged=HEAD", BASE_REFS)
    # Once a base is recorded, an origin that may be a fork is not asked: the commits may have been pushed.
    if upstream.remote and (upstream.certain or not recorded):
        patterns.append(f"refs/remotes/{upstream.remote}")
    tips = git("for-each-ref", "--format=%(objectname)", *patterns).split()
    base = tips and git.answer("merge-base", "HEAD", *dict.fromkeys(tips))
    return base or git("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")


def edited_paths(git: Git) -> list[str]:
    entries = git.fields("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
    return [entry[3:] for entry in entries if entry[3:] not in _HERMES_MARKERS]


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
    tracked = set(old_paths) | _HERMES_MARKERS
    found: set[str] = set()
    for path in set(new_paths) - tracked:
        place = checkout / path
        occupants = [*place.rglob("*")] if place.is_dir() and not place.is_symlink() else [place]
        for occupant in (*occupants, *(checkout / parent for parent in PurePosixPath(path).parents[:-1])):
            if occupant.is_symlink() or occupant.is_file():
                found.add(occupant.relative_to(checkout).as_posix())
    return sorted(path for path in found - tracked if "__pycache__/" not in path)


def require_at_rest(git: Git) -> None:
    for name, command in _UNFINISHED.items():
        if git.own_file(name).exists():
            raise BadInput(
                f"a git {command} is under way in {git.folder}; finish it, or run `git {command} --abort`"
            )


def some(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
