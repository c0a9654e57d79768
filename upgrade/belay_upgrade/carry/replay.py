"""Carries one commit onto the clone's branch."""

from belay_upgrade.carry.commits import authorship, make_commit, with_identity
from belay_upgrade.carry.git import Git, GitFailed
from belay_upgrade.carry.own_tests import own_tests
from belay_upgrade.carry.result import CarriedCommit, Carry, Collision, Status


def replay(clone: Git, carry: Carry, commit: CarriedCommit) -> None:
    """Sets the commit's status. A conflict is left in the work tree, as git would leave it."""
    reset(clone, carry)
    status, _, stderr = with_identity(clone).run("cherry-pick", "--no-commit", commit.source)
    unmerged = unmerged_paths(clone)
    if status and not unmerged:
        raise GitFailed("cherry-pick", clone.folder, stderr)
    if unmerged:
        commit.status = Status.CONFLICT
        commit.collisions = [Collision(path, "both changed it") for path in unmerged]
    else:
        conclude(clone, carry, commit, Status.KEPT)


def conclude(clone: Git, carry: Carry, commit: CarriedCommit, status: Status) -> None:
    """Commits the index under the original's author and message."""
    tree = clone("write-tree")
    commit.collisions = []
    if tree == clone.tree_id(carry.head):
        commit.status = Status.ABSORBED
    else:
        commit.status = status
        commit.new_sha = carry.head = make_commit(clone, tree, carry.head, authorship(clone, commit.source))
    commit.tests = own_tests(clone, commit, [])
    reset(clone, carry)


def reset(clone: Git, carry: Carry) -> None:
    clone("checkout", "-q", "--force", "-B", carry.branch, carry.head)


def unmerged_paths(clone: Git) -> list[str]:
    return list(dict.fromkeys(entry.split("\t", 1)[1] for entry in clone.fields("ls-files", "-z", "-u")))
