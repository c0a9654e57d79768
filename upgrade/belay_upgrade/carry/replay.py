"""Carries one commit onto the clone's branch, reusing an earlier resolution of it."""

from belay_upgrade.carry.adapt import adapt
from belay_upgrade.carry.checks import warnings_for
from belay_upgrade.carry.history import History, survives_in, upstream_twin
from belay_upgrade.carry.memory import Kind, recall
from belay_upgrade.carry.model import CarriedCommit, Carry, Origin, Status
from belay_upgrade.carry.own_tests import is_test_code, own_tests
from belay_upgrade.git import Commit, Git, GitFailed, authorship, diff, make_commit, with_identity


def replay(clone: Git, carry: Carry, commit: CarriedCommit) -> None:
    """Sets the commit's status. A conflict is left in the work tree, as git would leave it."""
    history = history_of(clone, carry, commit)
    if clone.is_ancestor(commit.source, carry.target):
        commit.status = Status.ABSORBED
        return
    if _reuse_proposal(clone, carry, commit):
        return
    unmerged = _cherry_pick(clone, carry, commit.source)
    in_code = not all(map(is_test_code, unmerged))
    twin = upstream_twin(history, commit.source, any_subject=in_code)
    if twin and (in_code or survives_in(clone, commit.source, carry.head)):
        _absorb(history, carry, commit, twin)
    elif not unmerged:
        conclude(clone, carry, commit, Status.KEPT)
    elif not _reuse_resolution(history, carry, commit):
        _adapt(history, carry, commit)


def conclude(clone: Git, carry: Carry, commit: CarriedCommit, status: Status) -> None:
    """Commits the index under the original's author and message."""
    parent, tree = carry.head, clone("write-tree")
    commit.status, commit.collisions = status, []
    if tree == clone.tree_id(parent) and clone.changed_paths(f"{commit.source}^", commit.source):
        commit.status = Status.ABSORBED
    else:
        commit.new_sha = carry.head = make_commit(clone, tree, parent, authorship(clone, commit.source))
        commit.tests = own_tests(clone, carry.head)
        commit.warnings += warnings_for(history_of(clone, carry, commit), commit.source, carry.head)
        if status in (Status.ADAPTED, Status.PROPOSED) or (status is Status.RESOLVED and commit.how):
            commit.diff = diff(clone, parent, carry.head)
    reset(clone, carry)


def reset(clone: Git, carry: Carry) -> None:
    clone("checkout", "-q", "--force", "-B", carry.branch, carry.head)


def unmerged_paths(clone: Git) -> list[str]:
    return list(dict.fromkeys(entry.split("\t", 1)[1] for entry in clone.fields("ls-files", "-z", "-u")))


def history_of(clone: Git, carry: Carry, commit: CarriedCommit) -> History:
    """A pick may be older than the base: one that `hermes update` discarded is."""
    older = clone.answer("merge-base", commit.source, carry.base) if commit.origin is Origin.PICK else ""
    return History(clone, older or carry.base, carry.target)


def _cherry_pick(clone: Git, carry: Carry, source: str) -> list[str]:
    reset(clone, carry)
    if added := clone.changed_paths(f"{source}^", source, "A"):
        clone("clean", "-q", "-f", "-x", "--", *added)  # from a run that was killed
    status, _, stderr = with_identity(clone).run("cherry-pick", "--no-commit", source)
    unmerged = unmerged_paths(clone)
    if status and not unmerged:
        raise GitFailed("cherry-pick", clone.folder, stderr)
    return unmerged


def _absorb(history: History, carry: Carry, commit: CarriedCommit, twin: Commit) -> None:
    """Only tests that upstream lacks are carried on."""
    clone = history.git
    commit.how = [f"upstream has it as {twin}"]
    changed = (
        *unmerged_paths(clone),
        *clone.fields("diff-index", "-z", "--cached", "--name-only", carry.head),
    )
    if code := [path for path in dict.fromkeys(changed) if not is_test_code(path)]:
        clone("reset", "-q", carry.head, "--", *code)
        clone("clean", "-q", "-f", "--", *code)
        clone("checkout-index", "-q", "--force", "--all")
    adapt(history, commit.source, carry.head)
    if not survives_in(clone, commit.source, carry.head):
        commit.warnings.append(
            "upstream has rewritten these lines since it took them; check that the fix holds"
        )
    conclude(clone, carry, commit, Status.ABSORBED)
    if commit.new_sha:
        commit.how.append("its own tests are kept")


def _reuse_proposal(clone: Git, carry: Carry, commit: CarriedCommit) -> bool:
    """It comes before git's merge, since it may stand for a commit that merges and is broken."""
    if not (proposal := recall(clone, carry, commit.source, Kind.PROPOSAL)):
        return False
    _cherry_pick(clone, carry, proposal.commit)
    commit.how = [*proposal.reason.splitlines(), f"to reject it, delete {proposal.file} and stage again"]
    conclude(clone, carry, commit, Status.PROPOSED)
    return True


def _reuse_resolution(history: History, carry: Carry, commit: CarriedCommit) -> bool:
    clone = history.git
    if not (earlier := recall(clone, carry, commit.source, Kind.RESOLUTION)):
        return False
    needs_adapting = _cherry_pick(clone, carry, earlier.commit)
    adaptation = adapt(history, earlier.commit, carry.head)
    if adaptation.collisions:
        _cherry_pick(clone, carry, commit.source)
        return False
    is_as_it_was = earlier.for_same_target and not needs_adapting
    conclude(clone, carry, commit, Status.RESOLVED if is_as_it_was else Status.ADAPTED)
    commit.how = [
        f"used your earlier resolution; to resolve it afresh, delete {earlier.file}",
        *adaptation.how,
    ]
    return True


def _adapt(history: History, carry: Carry, commit: CarriedCommit) -> None:
    adaptation = adapt(history, commit.source, carry.head)
    commit.how = adaptation.how
    if adaptation.collisions:
        commit.status, commit.collisions = Status.CONFLICT, adaptation.collisions
        history.git("update-ref", "CHERRY_PICK_HEAD", commit.source)  # so that `git status` tells the story
    else:
        conclude(history.git, carry, commit, Status.ADAPTED)
