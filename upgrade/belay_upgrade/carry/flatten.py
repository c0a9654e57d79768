"""Turns carried history with merges in it into a straight line on the base that ends in the same tree."""

from dataclasses import replace

from belay_upgrade.carry.commits import authorship, log, make_commit, short, with_identity
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.result import CarriedCommit


def own_commits(clone: Git, base: str, head: str) -> list[CarriedCommit]:
    """Their `source` commits lead from `base` to the tree of `head`. May use the clone's work tree."""
    span = f"{base}..{head}"
    line = [CarriedCommit(each.sha, each.subject, each.sha) for each in log(clone, "--no-merges", span, "--")]
    merges = log(clone, "--merges", span, "--")
    if not merges:
        return line
    tip = base
    for commit in line:
        tree = _replay(clone, commit.sha, tip, head)
        commit.source = tip = make_commit(clone, tree, tip, authorship(clone, commit.sha))
    if clone.tree_id(tip) != clone.tree_id(head):
        merge = merges[-1]
        by = authorship(clone, merge.sha)
        message = f"Keep the changes made while merging, up to {short(merge.sha)}\n\n{by.message}"
        source = make_commit(clone, clone.tree_id(head), tip, replace(by, message=message))
        line.append(CarriedCommit(merge.sha, message.split("\n")[0], source))
    return line


def _replay(clone: Git, commit: str, onto: str, head: str) -> str:
    """The operator has settled each conflict before, in a merge; `head` has the outcome."""
    clone("checkout", "-q", "--force", "--detach", onto)
    status, _, _ = with_identity(clone).run("cherry-pick", "--no-commit", commit)
    unmerged = clone.fields("diff-files", "-z", "--name-only", "--diff-filter=U")
    if status and unmerged:
        clone("reset", "-q", head, "--", *unmerged)
    tree = clone("write-tree")
    clone("reset", "-q", "--hard")
    clone("clean", "-q", "-f", "-d")
    return tree
