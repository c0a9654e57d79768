"""Plans, starts and resumes a carry."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from belay_upgrade.carry.checkout import (
    open_checkout,
    remarks,
    uncommitted_edits,
    untracked_files,
    wrong_count,
)
from belay_upgrade.carry.clone import open_clone
from belay_upgrade.carry.deploy import publish, save_rescue_ref
from belay_upgrade.carry.faults import known_problems
from belay_upgrade.carry.model import CarriedCommit, Carry, Origin, Request, Status, load, save
from belay_upgrade.carry.picks import add_last, later_picks
from belay_upgrade.carry.prepare import prepare
from belay_upgrade.carry.replay import replay, reset
from belay_upgrade.carry.resolve import (
    drop_commit,
    keep_work_under_way,
    named_commit,
    reopen,
    take_additions,
    take_resolution,
)
from belay_upgrade.carry.series import write_series
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.git import Git, clear_stale_locks, short
from belay_upgrade.progress import Progress

CLONE = "hermes-agent"
WILL_STOP = "Staging will stop: "
# git pairs commits by likeness and can guess wrongly, so it is shown one known pair at a time.
_ALWAYS_PAIR = "--creation-factor=100000"


def plan(
    checkout: Path,
    home: Path,
    request: Request,
    progress: Progress,
    on_conflict: Callable[[Git, Carry, CarriedCommit], object] = lambda *_: None,
) -> Carry:
    """Does the whole carry in a temporary clone, and goes on past conflicts."""
    production = open_checkout(checkout)
    with tempfile.TemporaryDirectory(prefix="belay-plan-") as folder:
        clone, carry = prepare(production, home, request, Path(folder, CLONE), progress, only_plan=True)
        for commit in carry.commits:
            progress(f"Trying {short(commit.sha)} {commit.subject}")
            replay(clone, carry, commit)
            if commit.status is Status.CONFLICT:
                on_conflict(clone, carry, commit)
            commit.warnings += _built_on_conflicts(clone, carry, commit)
        stops = [
            *uncommitted_edits(production, request),
            *wrong_count(clone, carry, request),
            *untracked_files(clone, carry),
        ]
        carry.notes += [
            *remarks(production, clone, carry),
            *(WILL_STOP + stop for stop in stops),
        ]
        carry.problems = known_problems(clone, carry)
        return carry


def start(checkout: Path, home: Path, request: Request, workspace: Path, progress: Progress) -> Carry:
    """Carries as far as the first conflict. If it raises before that, it has recorded nothing."""
    production = open_checkout(checkout)
    for obstacle in uncommitted_edits(production, request):
        raise NeedsOperator(obstacle)
    folder = workspace.absolute() / CLONE
    if folder.exists():
        raise BadInput(f"{workspace} already holds an upgrade; continue or abort that one")
    try:
        clone, carry = prepare(production, home, request, folder, progress, only_plan=False)
        for obstacle in (
            *wrong_count(clone, carry, request),
            *untracked_files(clone, carry),
        ):
            raise NeedsOperator(obstacle)
        carry.notes += remarks(production, clone, carry)
        _keep_safe(production, clone, carry)
        save(workspace, carry)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    progress(f"Saved the install's commits as {carry.rescue_ref} and in {carry.export_dir}")
    return advance(clone, carry, workspace, progress)


def resume(workspace: Path, progress: Progress, drop: Sequence[str] = (), picks: Sequence[str] = ()) -> Carry:
    carry = load(workspace)
    if carry is None or carry.clone is None or not (carry.clone / ".git").is_dir():
        raise BadInput(f"{workspace} holds no staged clone; run `hermes-belay upgrade abort` and stage again")
    clone = open_clone(open_checkout(carry.checkout), carry.clone)
    clear_stale_locks(clone)
    dropped = [named_commit(carry, name) for name in drop]
    picked = later_picks(clone, carry, picks, progress) if picks else []
    is_replayed_again = carry.set_aside or any(commit.new_sha for commit in dropped)
    if carry.complete:
        take_additions(clone, carry)
    elif carry.conflict and carry.conflict not in dropped and is_replayed_again:
        keep_work_under_way(clone, carry, carry.conflict)
    for commit in dropped:
        drop_commit(carry, next(each for each in carry.commits if each.sha == commit.sha))
    for commit in picked:
        add_last(clone, carry, commit)
    if carry.set_aside:  # by an `--assist` that was cut short
        reopen(carry, carry.set_aside[0])
    save(workspace, carry)
    if conflict := carry.conflict:
        take_resolution(clone, carry, conflict)
        save(workspace, carry)
    return carry if carry.complete else advance(clone, carry, workspace, progress)


def _built_on_conflicts(clone: Git, carry: Carry, commit: CarriedCommit) -> Iterator[str]:
    def files(each: CarriedCommit) -> set[str]:
        return set(clone.changed_paths(f"{each.source}^", each.source))

    for earlier in carry.commits[: carry.commits.index(commit)]:
        if earlier.status is Status.CONFLICT and files(earlier) & files(commit):
            yield f"predicted without {short(earlier.sha)}, which conflicts and changes the same files"


def _keep_safe(production: Git, clone: Git, carry: Carry) -> None:
    save_rescue_ref(production, clone, carry)
    carry.export_dir = carry.home / "belay" / "patches" / carry.id
    for folder in reversed(carry.export_dir.parents[:2]):
        folder.mkdir(mode=0o700, exist_ok=True)
    own = [commit.source for commit in carry.commits if commit.origin in (Origin.INSTALL, Origin.EDITS)]
    write_series(clone, carry.base, own, carry.export_dir)


def advance(clone: Git, carry: Carry, workspace: Path, progress: Progress) -> Carry:
    for commit in carry.commits:
        if commit.status is Status.PENDING:
            replay(clone, carry, commit)
            progress(f"{commit.status}: {short(commit.sha)} {commit.subject}")
            save(workspace, carry)
        if carry.conflict:
            return carry
    reset(clone, carry)
    carry.problems = known_problems(clone, carry)
    carry.range_diff = range_diff(clone, carry)
    publish(clone, carry)
    carry.complete = True
    save(workspace, carry)
    return carry


def range_diff(clone: Git, carry: Carry) -> str:
    return "\n".join(_numbered(_pair(clone, each), number) for number, each in enumerate(carry.commits, 1))


def _pair(clone: Git, commit: CarriedCommit) -> str:
    if not commit.new_sha:
        return f"1:  {commit.sha[:7]} < -:  ------- {commit.subject} ({commit.status})"
    ranges = (f"{sha}^..{sha}" for sha in (commit.source, commit.new_sha))
    return clone("-c", "core.abbrev=7", "range-diff", "--no-color", "--no-notes", _ALWAYS_PAIR, *ranges)


def _numbered(pair: str, number: int) -> str:
    return re.sub(
        r"(?m)^1:(  \w+ . )(1|-):", lambda m: f"{number}:{m[1]}{m[2].replace('1', str(number))}:", pair
    )
