"""Makes the clone, finds the target and the base, and lines up the commits to be replayed."""

import re
import secrets
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from belay_upgrade.carry.base import (
    base_to_go_back_from,
    fetch_target,
    find_base,
    given_base,
    has_run,
    own_commits,
    start_of_history,
)
from belay_upgrade.carry.checkout import (
    branch_of,
    edited_paths,
    require_at_rest,
    require_no_hidden_edits,
    untracked_modules,
    working_tree,
)
from belay_upgrade.carry.clone import create_clone, find_upstream, is_partial, is_shallow
from belay_upgrade.carry.model import CarriedCommit, Carry, Origin, Request
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.carry.patches import patch_commits
from belay_upgrade.carry.picks import add_known_fixes, pick
from belay_upgrade.carry.releases import looking_up, version_at
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Authorship, Git, encode, make_commit, require_recent, short
from belay_upgrade.install.pm_records import PM_SOURCE, PmRecords, require_usual_places
from belay_upgrade.install.version import UNVERSIONED, is_older, source_version
from belay_upgrade.progress import Progress

_EDITS_SUBJECT = "Keep the install's uncommitted edits"


def prepare(
    production: Git, home: Path, request: Request, folder: Path, progress: Progress, *, only_plan: bool
) -> tuple[Git, Carry]:
    require_recent(production)
    require_at_rest(production)
    require_no_hidden_edits(production)
    old_head = production("rev-parse", "HEAD")
    from_version = _version(production, old_head, str(production.folder))
    if from_version == UNVERSIONED:
        from_version = source_version(production.folder) or from_version
    named_base = request.base and given_base(production, request.base)
    upstream = find_upstream(production, request.upstream)
    # An install with whole history has to be given whole history.
    lazy = only_plan or is_shallow(production) or is_partial(production)
    clone = create_clone(production, folder, upstream.url, lazy=lazy)
    progress(f"Looking up {request.to}")
    with looking_up(production, clone, start_of_history(production), progress) as names:
        target = names.target(request.to)
        tagged = names.tagged_version(target)
        picks = list(dict.fromkeys(map(names.pick, request.picks)))
    if named_base:
        fetch_target(production, clone, target, progress)
    base = (
        named_base
        or base_to_go_back_from(production, upstream, target)
        or find_base(production, clone, upstream, target, request.to, progress)
    )
    to_version = _version(clone, target, request.to)
    records = PmRecords(home, production.folder)
    if clone.text(target, PM_SOURCE) is not None:
        require_usual_places(records)
    elif records.venv and (production.folder / PM_SOURCE).exists():
        raise BadInput(
            f"Hermes {request.to} has its venv inside the checkout, and the only way back to that from "
            "installs/ is `hermes-belay upgrade rollback`; name a later release"
        )
    if to_version == UNVERSIONED:
        to_version = tagged or f"git.{short(target)}"
    if not (named_base or has_run(production, target)) and is_older(to_version, from_version):
        raise BadInput(f"the install has {from_version}, which is past {to_version}; name a later release")
    carry_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    carry = Carry(
        id=carry_id,
        from_version=from_version,
        to_version=to_version,
        home=home,
        checkout=production.folder,
        clone=None if only_plan else folder,
        base=base,
        old_head=old_head,
        old_branch=branch_of(production),
        target=target,
        branch=f"belay/{to_version}-{carry_id}",
        commits=[*(pick(production, clone, sha) for sha in picks), *own_commits(clone, base, old_head)],
        head=target,
    )
    if request.include_dirty:
        _add_edits(production, clone, carry)
    if request.known_fixes:
        add_known_fixes(production, clone, carry)
    _check_out(clone, carry, request, progress)
    return clone, carry


def _check_out(clone: Git, carry: Carry, request: Request, progress: Progress) -> None:
    if carry.clone is None:
        narrow(clone, [commit.source for commit in carry.commits])
    progress(f"Checking out Hermes {carry.to_version}")
    clone("checkout", "-q", "--force", "-B", carry.branch, carry.target)
    if request.with_patches:
        carry.commits += patch_commits(clone, carry.edits or carry.old_head, carry.target)
    for commit in carry.commits:
        clone("update-ref", f"refs/belay/source/{commit.source}", commit.source)


def _version(git: Git, commit: str, name: str) -> str:
    if version := version_at(git, commit):
        return version
    raise BadInput(f"{name} is not Hermes: its pyproject.toml is missing or names another project")


def _add_edits(production: Git, clone: Git, carry: Carry) -> None:
    writing_to_clone = production.with_environment(GIT_OBJECT_DIRECTORY=str(clone.own_file("objects")))
    paths = [*edited_paths(production), *untracked_modules(production)]
    tree = working_tree(writing_to_clone, paths)
    if tree != production.tree_id("HEAD"):
        carry.edits = make_commit(clone, tree, carry.old_head, Authorship(f"{_EDITS_SUBJECT}\n"))
        carry.commits.append(CarriedCommit(carry.edits, _EDITS_SUBJECT, carry.edits, Origin.EDITS))


def narrow(clone: Git, commits: list[str]) -> None:
    """A plan reads only Python and the kinds of file that the commits change, so only those are fetched."""
    paths = {path for each in commits for path in clone.changed_paths(f"{each}^", each)}
    kinds = {".py", *(PurePosixPath(path).suffix for path in paths if not is_test_code(path))} - {""}
    exact = (re.sub(r"([][*?\\ ])", r"\\\1", path) for path in paths)
    patterns = [*(f"*{kind}" for kind in kinds), "!/tests/**", *(f"/{path}" for path in exact)]
    clone.own_file("info").mkdir(exist_ok=True)
    clone.own_file("info/sparse-checkout").write_bytes(encode("\n".join([*patterns, ""])))
    clone("config", "core.sparseCheckout", "true")
    clone("config", "core.sparseCheckoutCone", "false")
