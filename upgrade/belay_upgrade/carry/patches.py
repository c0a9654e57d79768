"""Exports and applies a patch series, and knows the optional patches that ship with hermes-belay."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.base import carried, find_base, own_commits
from belay_upgrade.carry.checkout import edited_paths, in_the_way, open_checkout, require_at_rest, some
from belay_upgrade.carry.clone import (
    FetchFailed,
    Upstream,
    ask_remote,
    create_clone,
    find_upstream,
    is_partial,
)
from belay_upgrade.carry.model import CarriedCommit, Origin
from belay_upgrade.carry.series import (
    DoesNotApply,
    Patch,
    Series,
    applied_in,
    commit_patch,
    commit_where_it_fits,
    read_series,
    series_dir,
    write_series,
)
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.git import Commit, Git, describe, log, short

# Where each patch calls into Hermes. This survives a rebase, which the patch's exact text may not.
_SIGNS = {
    "turn-facts": ("agent/conversation_loop.py", "reporting_turn_end("),
    "execute-code-refund": ("agent/conversation_loop.py", "grant_refunded_step("),
    "edit-clears-failures": ("agent/tool_guardrails.py", "_forget_failures_after_edit("),
}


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
    production = open_checkout(checkout)
    found = carried(checkout, base)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists and is not an empty folder; name a new one")
    upstream = find_upstream(production)
    # A guess may lie above commits that were pushed to a fork, and the export would then lack them.
    asks = found.is_guess and upstream.certain
    with tempfile.TemporaryDirectory(prefix="belay-") as scratch:
        clone = create_clone(
            production, Path(scratch, "clone"), upstream.url, lazy=asks or is_partial(production)
        )
        start = _base_by_upstream(production, clone, upstream) if asks else found.base
        sources = [commit.source for commit in own_commits(clone, start, found.head)]
        paths = write_series(clone, start, sources, folder)
    return Exported(folder, start, paths, found.edited, found.is_guess and not asks)


def _base_by_upstream(production: Git, clone: Git, upstream: Upstream) -> str:
    try:
        tip = ask_remote(clone, "ls-remote", "HEAD").partition("\t")[0]
        return find_base(production, clone, upstream, tip, "upstream's main branch", lambda _: None)
    except FetchFailed as error:
        raise BadInput(
            f"only upstream can tell which commits are yours, and nothing can be fetched {error.cause}; "
            "check the network, or name the upstream commit below yours with --base"
        ) from None


def apply_series(
    checkout: Path, place: Path, agree: Callable[[list[Commit]], None] = lambda commits: None
) -> Applied:
    """Commits all of the patches or none. `agree` sees the commits first, and raises to refuse them."""
    git, series = open_checkout(checkout), read_series(place)
    require_at_rest(git)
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
    edited = set(edited_paths(git)) & set(git.changed_paths(start, head))
    if blocked := [*sorted(edited), *in_the_way(git.folder, git.paths(start), git.paths(head))]:
        raise NeedsOperator(
            f"the patches would overwrite uncommitted work in {git.folder} ({some(blocked)}); "
            "commit it or move it away"
        )


@dataclass(frozen=True)
class BundledPatch:
    name: str
    applied: bool


def bundled_patches(source_root: Path) -> list[BundledPatch]:
    applied = applied_patches(source_root)
    return [BundledPatch(name, name in applied) for name in _SIGNS]


def applied_patches(source_root: Path) -> set[str]:
    """`source_root` is a checkout, or the site-packages of a packaged Hermes."""
    return {
        name
        for name, (path, sign) in _SIGNS.items()
        if (source_root / path).is_file() and sign.encode() in (source_root / path).read_bytes()
    }


def patch_commits(clone: Git, old_head: str, target: str) -> list[CarriedCommit]:
    """Those that the install lacks, each made where it applies, to be replayed like any other."""
    wanted = [patch for patch in read_series(series_dir()).patches if not _is_carried(clone, patch, old_head)]
    commits = (describe(clone, _commit(clone, patch, [target, old_head])) for patch in wanted)
    return [CarriedCommit(commit.sha, commit.subject, commit.sha, Origin.PATCH) for commit in commits]


def _is_carried(git: Git, patch: Patch, commit: str) -> bool:
    path, sign = _SIGNS[patch.path.stem.split("-", 1)[1]]
    return sign in (git.text(commit, path) or "")


def _commit(clone: Git, patch: Patch, parents: list[str]) -> str:
    if commit := commit_where_it_fits(clone, patch, parents):
        return commit
    raise BadInput(f"{patch.path.name} fits neither this Hermes nor the target; leave out --with-patches")
