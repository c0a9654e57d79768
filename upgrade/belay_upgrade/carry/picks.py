"""Lines up single commits to be carried: those that the operator names, and a release's known fixes."""

from collections.abc import Sequence

from belay_upgrade.carry.base import fetch_pick, start_of_history
from belay_upgrade.carry.clone import FetchFailed
from belay_upgrade.carry.faults import FIXABLE_FAULTS
from belay_upgrade.carry.model import CarriedCommit, Carry, Fix, Origin, Status
from belay_upgrade.carry.releases import looking_up
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, describe, short
from belay_upgrade.progress import Progress


def pick(production: Git, clone: Git, sha: str) -> CarriedCommit:
    if not production.commit_id(f"{sha}^"):
        fetch_pick(clone, sha)
    if len(clone("rev-list", "--parents", "-1", sha, "--").split()) != 2:
        raise BadInput(
            f"--pick {short(sha)} is a merge or a first commit; pick the commits that it brought in"
        )
    return CarriedCommit(sha, describe(clone, sha).subject, sha, Origin.PICK)


def add_known_fixes(production: Git, clone: Git, carry: Carry) -> None:
    """They go first. A fault that the install or a pick has mended in its own way needs none."""
    picks = [commit.source for commit in carry.commits if commit.origin is Origin.PICK]
    spans = [(carry.base, carry.edits or carry.old_head), *((f"{sha}^", sha) for sha in picks)]
    added = []
    for fault in FIXABLE_FAULTS:
        if fault.is_in(clone, carry.target) and not any(fault.is_mended_between(clone, *s) for s in spans):
            try:
                added.append(pick(production, clone, fault.fix))
                carry.fixes.append(Fix(fault.fix, fault.effect))
            except FetchFailed as error:
                carry.fixes.append(Fix(fault.fix, fault.effect, error.cause))
    carry.commits[:0] = added


def later_picks(clone: Git, carry: Carry, names: Sequence[str], progress: Progress) -> list[CarriedCommit]:
    """Those of the named commits that a carry under way does not have."""
    production = Git(carry.checkout)
    with looking_up(production, clone, start_of_history(production), progress) as upstream:
        wanted = dict.fromkeys(map(upstream.pick, names))
    present = {commit.sha for commit in carry.commits if commit.status is not Status.DROPPED}
    return [pick(production, clone, sha) for sha in wanted if sha not in present]


def add_last(clone: Git, carry: Carry, commit: CarriedCommit) -> None:
    """At the end it disturbs no resolution. One that was dropped comes back with its origin."""
    dropped = next((each for each in carry.commits if each.sha == commit.sha), None)
    if dropped:
        carry.commits.remove(dropped)
        commit.source, commit.origin = dropped.source, dropped.origin
    clone("update-ref", f"refs/belay/source/{commit.source}", commit.source)
    carry.commits.append(commit)
    carry.complete = False
