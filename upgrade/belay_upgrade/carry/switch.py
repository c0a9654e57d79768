"""The only code that changes the live repository: new refs while staging, and the switch at cutover."""

import shlex
from contextlib import suppress

import psutil

from belay_upgrade.carry import production as live
from belay_upgrade.carry.clone import is_partial, is_shallow
from belay_upgrade.carry.commits import Authorship, make_commit, short
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.obstacles import untracked_files
from belay_upgrade.carry.result import Carry
from belay_upgrade.errors import NeedsOperator

_ORPHAN_SECONDS = 120


def save_rescue_ref(production: Git, clone: Git, carry: Carry) -> None:
    carry.rescue_ref = f"{live.RESCUE_REFS}/{carry.id}"
    production("update-ref", carry.rescue_ref, carry.old_head)
    if production.commit_id(carry.base):
        production("update-ref", f"{live.BASE_REFS}/{carry.base}", carry.base)
    if carry.edits:
        _take(production, clone, carry.edits, f"{carry.rescue_ref}-edits")


def publish(clone: Git, carry: Carry) -> None:
    """After this, cutover and rollback need neither the clone nor the network."""
    production = live.open_checkout(carry.checkout)
    options = []
    if (is_shallow(production) or is_partial(production)) and not production.commit_id(f"{carry.target}^"):
        options.append(f"--depth={int(clone('rev-list', '--count', f'{carry.target}..{carry.head}')) + 1}")
    _take(production, clone, carry.head, f"{live.STAGED_REFS}/{carry.id}", *options)
    production("update-ref", f"{live.BASE_REFS}/{carry.target}", carry.target)


def forget(carry: Carry) -> None:
    """Lets git collect an abandoned stage. The rescue ref and a deployed branch stay."""
    live.open_checkout(carry.checkout)("update-ref", "-d", f"{live.STAGED_REFS}/{carry.id}")


def require_unchanged(carry: Carry) -> None:
    production = live.open_checkout(carry.checkout)
    live.require_at_rest(production)
    again = "run `hermes-belay upgrade abort` and stage again"
    if (head := production("rev-parse", "HEAD")) != carry.old_head:
        raise NeedsOperator(f"{carry.checkout} moved from {short(carry.old_head)} to {short(head)}; {again}")
    paths = live.edited_paths(production)
    if carry.edits:
        paths += production.changed_paths(carry.old_head, carry.edits)
    if changed := production.changed_paths(carry.edits or head, live.working_tree(production, paths)):
        raise NeedsOperator(f"{carry.checkout} was edited after staging ({live.some(changed)}); {again}")
    if not production.commit_id(carry.head):
        raise NeedsOperator(f"the staged commits are no longer in {carry.checkout}; {again}")
    for obstacle in untracked_files(production, carry):
        raise NeedsOperator(obstacle)


def switch_to(carry: Carry) -> list[str]:
    """Safe to repeat, also after a kill. Returns a line for any work that it had to put aside."""
    return _switch(carry, carry.edits or carry.old_head, carry.head, carry.branch, carry.head)


def switch_back(carry: Carry) -> list[str]:
    """As switch_to. Edits that were uncommitted are uncommitted again."""
    return _switch(carry, carry.head, carry.edits or carry.old_head, carry.old_branch, carry.old_head)


def drift(carry: Carry) -> str | None:
    """For a carry that is deployed: what to say if the checkout no longer runs it."""
    production = live.open_checkout(carry.checkout)
    if production.is_ancestor(carry.head, "HEAD"):
        return None
    picks = "".join(f" --pick {short(commit.new_sha)}" for commit in carry.commits if commit.new_sha)
    return (
        f"{carry.checkout} is at {short(live.head_of(carry.checkout))}, which lacks the deployed "
        f"{short(carry.head)}; `hermes update` does that. To return to it: "
        f"`git -C {shlex.quote(str(carry.checkout))} checkout -B {carry.branch} {short(carry.head)}`, then "
        "reinstall Hermes's packages and restart."
        + (f" To go forward with your commits: `hermes-belay upgrade run --to REF{picks}`." if picks else "")
    )


def _switch(carry: Carry, leaving: str, files: str, branch: str | None, head: str) -> list[str]:
    production = live.open_checkout(carry.checkout)
    clear_stale_locks(production)
    saved = _put_aside(production, carry, leaving, files, branch)
    production("checkout", "-q", "--force", *(("-B", branch) if branch else ("--detach",)), head)
    # A checkout that was killed leaves files that the index never heard of.
    for path in production.changed_paths(head, leaving, "A"):
        if (carry.checkout / path).is_file():
            (carry.checkout / path).unlink()
    if files != head:
        production("read-tree", "-u", "--reset", files)
        production("reset", "-q", "--intent-to-add")
    return saved


def _put_aside(production: Git, carry: Carry, leaving: str, files: str, branch: str | None) -> list[str]:
    """The switch is forced, so whatever was edited or committed since staging gets a ref first."""
    head = production("rev-parse", "HEAD")
    tracked = production.fields("ls-files", "-z")
    untracked = live.in_the_way(
        carry.checkout, tracked, [*production.paths(files), *production.paths(leaving)]
    )
    tree = live.working_tree(production, [*live.edited_paths(production), *untracked])
    unexpected = {head, production.commit_id(f"refs/heads/{branch}") or head} - {carry.old_head, carry.head}
    if set(production.changed_paths(leaving, tree, "AMT")) & set(
        production.changed_paths(files, tree, "AMT")
    ):
        unexpected.discard(head)
        unexpected.add(make_commit(production, tree, head, Authorship("Save the checkout as it was found\n")))
    refs = {f"{live.RESCUE_REFS}/{carry.id}-found-{short(commit)}": commit for commit in sorted(unexpected)}
    for ref, commit in refs.items():
        production("update-ref", ref, commit)
    return [f"Changes found in {carry.checkout} are saved as {ref}" for ref in refs]


def clear_stale_locks(git: Git) -> None:
    """The git of a killed command may still be at work; once it is gone, its locks mean nothing."""
    folder = git.own_file("HEAD").parent
    if not (locks := [*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")]):
        return
    _, alive = psutil.wait_procs(_gits_at_work(git), timeout=_ORPHAN_SECONDS)
    if alive:
        raise NeedsOperator(
            f"git (pid {alive[0].pid}) is at work in {git.folder}; let it finish, then try again"
        )
    for lock in locks:
        lock.unlink(missing_ok=True)


def _gits_at_work(git: Git) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "git" and process.cwd() == str(git.folder.resolve()):
                found.append(process)
    return found


def _take(production: Git, clone: Git, commit: str, ref: str, *options: str) -> None:
    clone("update-ref", "refs/belay/outgoing", commit)
    quietly = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow")
    production("fetch", *quietly, *options, clone.folder, f"+refs/belay/outgoing:{ref}")
