"""Takes in what the operator did in the clone: a resolved conflict, a dropped commit, a fix on top."""

import re

from belay_upgrade.carry.checkout import edited_paths, some, untracked_modules, working_tree
from belay_upgrade.carry.memory import Kind, remember
from belay_upgrade.carry.model import CarriedCommit, Carry, Origin, Status
from belay_upgrade.carry.own_tests import own_tests
from belay_upgrade.carry.replay import conclude, unmerged_paths
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.git import Authorship, Git, decode, log, make_commit, short

MARKER = re.compile(r"^(?:<{7}|\|{7}|>{7})(?: .*)?$", re.M)


class Unresolved(NeedsOperator):
    """The conflict is still there."""


def take_resolution(clone: Git, carry: Carry, commit: CarriedCommit) -> None:
    """`git add` and `git commit` are welcome but not needed, except where a conflict has no markers."""
    where = f"in {clone.folder}"
    if marked := _still_marked(clone, carry, commit):
        raise Unresolved(f"conflict markers remain {where} ({some(marked)}); edit them out, then continue")
    with_markers = {collision.path for collision in commit.collisions if collision.line}
    if undecided := [path for path in unmerged_paths(clone) if path not in with_markers]:
        raise Unresolved(
            f"still to be decided {where}: {some(undecided)}; keep with `git add` or remove with `git rm`, "
            "then continue"
        )
    clone("add", "--update")
    if new_modules := untracked_modules(clone):
        clone("add", "--", *new_modules)
    if clone("write-tree") == clone.tree_id(carry.head):
        raise NeedsOperator(
            f"nothing of {short(commit.sha)} is left {where}; if that is what you want, run "
            f"`hermes-belay upgrade continue --drop {short(commit.sha)}`"
        )
    conclude(clone, carry, commit, Status.RESOLVED)
    remember(clone, carry, commit.source, carry.head, Kind.RESOLUTION)


def keep_work_under_way(clone: Git, carry: Carry, commit: CarriedCommit) -> None:
    """Dropping an earlier commit starts this one afresh. A finished resolution is then reused."""
    try:
        take_resolution(clone, carry, commit)
    except NeedsOperator:
        save_unfinished(clone, carry, working_tree(clone, edited_paths(clone)), "--drop")


def save_unfinished(clone: Git, carry: Carry, tree: str, option: str) -> None:
    draft = make_commit(clone, tree, carry.head, Authorship("Save an unfinished resolution\n"))
    clone("update-ref", f"refs/belay/unfinished/{draft}", draft)
    carry.notes.append(
        f"Your files as they were before {option} are commit {short(draft)} in {clone.folder}."
    )


def take_additions(clone: Git, carry: Carry) -> None:
    """Commits made on top of a finished carry, such as a fix for what the gate found."""
    if edited := edited_paths(clone):
        raise NeedsOperator(f"{clone.folder} has uncommitted edits ({some(edited)}); commit or discard them")
    if not clone.is_ancestor(carry.head, "HEAD"):
        raise NeedsOperator(
            f"the history in {clone.folder} was rewritten; run `git reset --soft {short(carry.head)}` there "
            "and commit your change on top"
        )
    for added in log(clone, f"{carry.head}..HEAD", "--"):
        commit = CarriedCommit(added.sha, added.subject, added.sha, Origin.STAGE, Status.RESOLVED, added.sha)
        commit.tests = own_tests(clone, added.sha)
        carry.commits.append(commit)
        carry.head, carry.complete = added.sha, False


def named_commit(carry: Carry, name: str) -> CarriedCommit:
    prefix = name.lower()
    found = [
        commit
        for commit in carry.commits
        if len(prefix) >= 4 and any(sha.startswith(prefix) for sha in (commit.sha, commit.new_sha or ""))
    ]
    if len(found) != 1:
        choices = ", ".join(short(commit.sha) for commit in carry.commits) or "there are none"
        raise BadInput(f"--drop {name} does not name one of the commits being carried ({choices})")
    return found[0]


def drop_commit(carry: Carry, commit: CarriedCommit) -> None:
    position = carry.commits.index(commit)
    if commit.new_sha:
        reopen(carry, commit)
    carry.commits[position] = CarriedCommit(
        commit.sha, commit.subject, commit.source, commit.origin, Status.DROPPED
    )
    carry.complete = False


def reopen(carry: Carry, commit: CarriedCommit) -> None:
    """It is to be replayed again, and so are the commits after it."""
    position = carry.commits.index(commit)
    earlier = (each.new_sha for each in reversed(carry.commits[:position]) if each.new_sha)
    carry.head, carry.complete = next(earlier, carry.target), False
    for later, each in enumerate(carry.commits[position:], position):
        if each.status is not Status.DROPPED:
            carry.commits[later] = CarriedCommit(each.sha, each.subject, each.source, each.origin)


def _still_marked(clone: Git, carry: Carry, commit: CarriedCommit) -> list[str]:
    """Files with more markers than either side had: a test fixture may hold some on purpose."""
    touched = clone.fields("diff-index", "-z", "--name-only", carry.head)
    marked = []
    for path in dict.fromkeys([*unmerged_paths(clone), *touched]):
        file = clone.file(path)
        if file.is_file() and (count := len(MARKER.findall(decode(file.read_bytes())))):
            sides = (clone.text(side, path) or "" for side in (carry.head, commit.source))
            if count > max(len(MARKER.findall(side)) for side in sides):
                marked.append(path)
    return marked
