"""Notices that the checkout no longer runs what was deployed."""

import shlex

from belay_upgrade.carry.commits import log, short
from belay_upgrade.carry.production import open_checkout
from belay_upgrade.carry.result import Carry


def drift(carry: Carry) -> str | None:
    """For a carry that is deployed: what happened and the ways out, or None."""
    git = open_checkout(carry.checkout)
    if git.is_ancestor(carry.head, "HEAD"):
        return None
    # The operator may have committed more on the deployed branch.
    branch = f"refs/heads/{carry.branch}"
    tip = git("rev-parse", branch) if git.is_ancestor(carry.head, branch) else carry.head
    own = log(git, "--no-merges", f"{carry.target}..{tip}", "--")
    picks = "".join(f" --pick {short(commit.sha)}" for commit in own)
    return (
        f"{carry.checkout} is at {short(git('rev-parse', 'HEAD'))}, which lacks the deployed "
        f"{short(carry.head)}; `hermes update` does that. To return to it: "
        f"`git -C {shlex.quote(str(carry.checkout))} checkout -B {carry.branch} {short(tip)}`, then "
        "reinstall Hermes's packages and restart."
        + (f" To go forward with your commits: `hermes-belay upgrade run --to REF{picks}`." if picks else "")
    )
