"""Carried commits to a patch series, and back."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry import production as live
from belay_upgrade.carry.clone import create_clone, is_partial
from belay_upgrade.carry.commits import Commit, log, short
from belay_upgrade.carry.flatten import own_commits
from belay_upgrade.carry.remotes import find_upstream
from belay_upgrade.carry.series import DoesNotApply, commit_patch, is_applied, read_series, write_series
from belay_upgrade.errors import BadInput, NeedsOperator


@dataclass(frozen=True)
class Applied:
    commits: list[Commit]
    already_there: list[str]


def export_series(checkout: Path, folder: Path, base: str | None = None) -> list[Path]:
    production = live.open_checkout(checkout)
    found = live.carried(checkout, base)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder; name a new one")
    with tempfile.TemporaryDirectory(prefix="belay-") as scratch:
        url = find_upstream(production).url
        clone = create_clone(production, Path(scratch, "clone"), url, lazy=is_partial(production))
        sources = [commit.source for commit in own_commits(clone, found.base, found.head)]
        return write_series(clone, found.base, sources, folder)


def apply_series(checkout: Path, place: Path) -> Applied:
    """Commits all of the patches or none. Those that are already in are passed over."""
    git, series = live.open_checkout(checkout), read_series(place)
    live.require_at_rest(git)
    start = head = git("rev-parse", "HEAD")
    if git.tree_id(start) == series.tree:
        return Applied([], [patch.path.name for patch in series.patches])
    already_there = []
    for patch in series.patches:
        if start != series.base and is_applied(git, patch, head):
            already_there.append(patch.path.name)
            continue
        try:
            head = commit_patch(git, patch, head)
        except DoesNotApply as error:
            made_on = f"apply it on {short(series.base)}" if series.base else "apply it where it was made"
            raise NeedsOperator(
                f"{patch.path.name} does not fit this checkout ({error}), so nothing was applied; "
                f"{made_on} and let `hermes-belay upgrade` carry it"
            ) from None
    _require_room(checkout, start, head)
    git("merge", "-q", "--ff-only", head)
    return Applied(log(git, f"{start}..{head}", "--"), already_there)


def _require_room(checkout: Path, start: str, head: str) -> None:
    git = live.open_checkout(checkout)
    edited = set(live.edited_paths(git)) & set(git.changed_paths(start, head))
    if blocked := [*sorted(edited), *live.in_the_way(checkout, git.paths(start), git.paths(head))]:
        raise NeedsOperator(
            f"the patches would overwrite uncommitted work in {checkout} ({live.some(blocked)}); "
            "commit it or move it away"
        )
