"""Carried commits to a patch series, and back."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry import production as live
from belay_upgrade.carry.clone import create_clone, is_partial
from belay_upgrade.carry.commits import Commit, log, short
from belay_upgrade.carry.flatten import own_commits
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.patch import DoesNotApply, Patch, applied_in, commit_patch
from belay_upgrade.carry.recorded import carried
from belay_upgrade.carry.remotes import find_upstream
from belay_upgrade.carry.series import Series, read_series, write_series
from belay_upgrade.errors import BadInput, NeedsOperator


@dataclass(frozen=True)
class Exported:
    folder: Path
    base: str
    patches: list[Path]
    left_out: list[str]
    """Files with uncommitted edits."""
    is_guess: bool


@dataclass(frozen=True)
class Applied:
    commits: list[Commit]
    already_there: list[str]


def export_series(checkout: Path, folder: Path, base: str | None = None) -> Exported:
    production = live.open_checkout(checkout)
    found = carried(checkout, base)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder; name a new one")
    with tempfile.TemporaryDirectory(prefix="belay-") as scratch:
        url = find_upstream(production).url
        clone = create_clone(production, Path(scratch, "clone"), url, lazy=is_partial(production))
        sources = [commit.source for commit in own_commits(clone, found.base, found.head)]
        paths = write_series(clone, found.base, sources, folder)
    return Exported(folder, found.base, paths, found.edited, found.is_guess)


def apply_series(
    checkout: Path, place: Path, agree: Callable[[list[Commit]], None] = lambda commits: None
) -> Applied:
    """Commits all of the patches or none. `agree` sees the commits first, and raises to refuse them."""
    git, series = live.open_checkout(checkout), read_series(place)
    live.require_at_rest(git)
    start = git("rev-parse", "HEAD")
    head, already_there = _commit_all(git, series, start)
    if commits := log(git, f"{start}..{head}", "--"):
        _require_room(git, start, head)
        agree(commits)
        git("merge", "-q", "--ff-only", "--no-verify-signatures", "--no-autostash", head)
    return Applied(commits, [patch.path.name for patch in already_there])


def _commit_all(git: Git, series: Series, head: str) -> tuple[str, list[Patch]]:
    """Returns the last commit, and the patches that were passed over."""
    already_there = [] if head == series.base else applied_in(git, series.patches, head)
    for patch in series.patches:
        try:
            head = head if patch in already_there else commit_patch(git, patch, head)
        except DoesNotApply as error:
            made_on = f"apply it on {short(series.base)}" if series.base else "apply it where it was made"
            raise NeedsOperator(
                f"{patch.path.name} does not fit this checkout ({error}), so nothing was applied; "
                f"{made_on} and let `hermes-belay upgrade` carry it"
            ) from None
    return head, already_there


def _require_room(git: Git, start: str, head: str) -> None:
    edited = set(live.edited_paths(git)) & set(git.changed_paths(start, head))
    if blocked := [*sorted(edited), *live.in_the_way(git.folder, git.paths(start), git.paths(head))]:
        raise NeedsOperator(
            f"the patches would overwrite uncommitted work in {git.folder} ({live.some(blocked)}); "
            "commit it or move it away"
        )
