"""The optional patches that ship with hermes-belay."""

from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.commits import describe
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.patch import Patch, commit_where_it_fits
from belay_upgrade.carry.result import CarriedCommit, Origin
from belay_upgrade.carry.series import read_series, series_dir
from belay_upgrade.errors import BadInput

# Where each patch calls into Hermes. This survives a rebase, which the patch's exact text may not.
_SIGNS = {
    "turn-facts": ("agent/conversation_loop.py", "reporting_turn_end("),
    "execute-code-refund": ("agent/conversation_loop.py", "grant_refunded_step("),
    "edit-clears-failures": ("agent/tool_guardrails.py", "_forget_failures_after_edit("),
}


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
