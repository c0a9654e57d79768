"""Changes the live repository (refs while staging, the switch at cutover), and notices drift."""

import shlex
from pathlib import Path

from belay_upgrade.carry.base import BASE_REFS
from belay_upgrade.carry.checkout import (
    edited_paths,
    in_the_way,
    open_checkout,
    require_at_rest,
    require_no_hidden_edits,
    some,
    untracked_files,
    working_tree,
)
from belay_upgrade.carry.clone import is_partial, is_shallow
from belay_upgrade.carry.model import Carry
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.git import Authorship, Git, clear_stale_locks, log, make_commit, short

_RESCUE_REFS = "refs/belay/rescue"
_STAGED_REFS = "refs/belay/staged"


def save_rescue_ref(production: Git, clone: Git, carry: Carry) -> None:
    carry.rescue_ref = f"{_RESCUE_REFS}/{carry.id}"
    production("update-ref", carry.rescue_ref, carry.old_head)
    if production.commit_id(carry.base):
        production("update-ref", f"{BASE_REFS}/{carry.base}", carry.base)
    if carry.edits:
        _take(production, clone, carry.edits, f"{carry.rescue_ref}-edits")


def publish(clone: Git, carry: Carry) -> None:
    """After this, cutover and rollback need neither the clone nor the network."""
    production = open_checkout(carry.checkout)
    options = []
    if (is_shallow(production) or is_partial(production)) and not production.commit_id(f"{carry.target}^"):
        options.append(f"--depth={int(clone('rev-list', '--count', f'{carry.target}..{carry.head}')) + 1}")
    _take(production, clone, carry.head, f"{_STAGED_REFS}/{carry.id}", *options)
    production("update-ref", f"{BASE_REFS}/{carry.target}", carry.target)


def forget(carry: Carry) -> None:
    """Lets git collect an abandoned stage. The rescue ref and a deployed branch stay."""
    open_checkout(carry.checkout)("update-ref", "-d", f"{_STAGED_REFS}/{carry.id}")


def require_unchanged(carry: Carry) -> None:
    production = open_checkout(carry.checkout)
    require_at_rest(production)
    require_no_hidden_edits(production)
    again = "run `hermes-belay upgrade abort` and stage again"
    if (head := production("rev-parse", "HEAD")) != carry.old_head:
        raise NeedsOperator(f"{carry.checkout} moved from {short(carry.old_head)} to {short(head)}; {again}")
    paths = edited_paths(production)
    if carry.edits:
        paths += production.changed_paths(carry.old_head, carry.edits)
    if changed := production.changed_paths(carry.edits or head, working_tree(production, paths)):
        raise NeedsOperator(f"{carry.checkout} was edited after staging ({some(changed)}); {again}")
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


def mend(carry: Carry) -> None:
    """git does not flush what it writes, so a power cut in a switch can leave its own files empty."""
    folder = carry.checkout / ".git"
    if not (folder / "HEAD").is_file():
        return
    if _is_blank(folder / "HEAD"):
        (folder / "HEAD").write_text(f"{carry.old_head}\n")
    refs = [*folder.glob("refs/heads/**/*"), *folder.glob("refs/belay/**/*")]
    for file in filter(_is_blank, [folder / "index", *refs, *folder.glob("objects/??/*")]):
        file.unlink()
    production = Git(carry.checkout.absolute())
    clear_stale_locks(production)
    if not production.commit_id("HEAD"):
        production("update-ref", "--no-deref", "HEAD", carry.old_head)
    if not (folder / "index").exists():
        production("read-tree", "HEAD")


def _is_blank(file: Path) -> bool:
    """Some file systems keep the length, and fill it with zeros."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return not any(opened.read(8))


def _switch(carry: Carry, leaving: str, files: str, branch: str | None, head: str) -> list[str]:
    production = open_checkout(carry.checkout)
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
    untracked = in_the_way(carry.checkout, tracked, [*production.paths(files), *production.paths(leaving)])
    tree = working_tree(production, [*edited_paths(production), *untracked])
    unexpected = {head, production.commit_id(f"refs/heads/{branch}") or head} - {carry.old_head, carry.head}
    if set(production.changed_paths(leaving, tree, "AMT")) & set(
        production.changed_paths(files, tree, "AMT")
    ):
        unexpected.discard(head)
        unexpected.add(make_commit(production, tree, head, Authorship("Save the checkout as it was found\n")))
    refs = {f"{_RESCUE_REFS}/{carry.id}-found-{short(commit)}": commit for commit in sorted(unexpected)}
    for ref, commit in refs.items():
        production("update-ref", ref, commit)
    return [f"Changes found in {carry.checkout} are saved as {ref}" for ref in refs]


def _take(production: Git, clone: Git, commit: str, ref: str, *options: str) -> None:
    clone("update-ref", "refs/belay/outgoing", commit)
    quietly = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow")
    production("fetch", *quietly, *options, clone.folder, f"+refs/belay/outgoing:{ref}")


def drift(carry: Carry) -> str | None:
    """For a carry that is deployed: what happened and the ways out, or None."""
    git = open_checkout(carry.checkout)
    if git.is_ancestor(carry.head, "HEAD"):
        return None
    # The operator may have committed more on the deployed branch.
    branch = f"refs/heads/{carry.branch}"
    tip = (
        git("rev-parse", branch)
        if git.commit_id(branch) and git.is_ancestor(carry.head, branch)
        else carry.head
    )
    own = log(git, "--no-merges", f"{carry.target}..{tip}", "--")
    picks = "".join(f" --pick {short(commit.sha)}" for commit in own)
    return (
        f"{carry.checkout} is at {short(git('rev-parse', 'HEAD'))}, which lacks the deployed "
        f"{short(carry.head)}; `hermes update` does that. To return to it: "
        f"`git -C {shlex.quote(str(carry.checkout))} checkout -B {carry.branch} {short(tip)}`, then "
        "reinstall Hermes's packages and restart."
        + (f" To go forward with your commits: `hermes-belay upgrade run --to REF{picks}`." if picks else "")
    )
