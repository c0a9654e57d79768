"""Tells a check's own stage, which may be replaced, from one that the operator has touched, which may not."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from belay_upgrade import carry as carrying
from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.git import Git
from belay_upgrade.install import belay_dir
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.staging.verdict import standing_verdict
from belay_upgrade.upgrades import Upgrades

_AT_WORK = b"at work"
_RECORDS = ("stage.json", "carry.json", "verdict.json", "scenarios/*.py")
_BY_HAND = (carrying.Status.CONFLICT, carrying.Status.RESOLVED, carrying.Status.DROPPED)


def checks_stage(home: Path) -> Stage | None:
    """The pending stage, if it is as a check left it. In doubt it is the operator's."""
    latest, mark = Upgrades(home).latest, _mark(home)
    if latest is None or latest.journal or not mark.exists():
        return None
    stage, left = latest.stage, mark.read_bytes()
    with suppress(BadInput, NeedsOperator):
        if _shows_no_work(stage) if left == _AT_WORK else left == _digest(stage):
            return stage
    return None


@contextmanager
def staging_for_a_check(home: Path) -> Iterator[None]:
    """The caller holds the install's lock, and has seen that the operator has no stage."""
    write_atomically(_mark(home), _AT_WORK)
    try:
        yield
    finally:
        if stage := Upgrades(home).pending:
            write_atomically(_mark(home), _digest(stage))
        else:
            _mark(home).unlink()


def forget_a_killed_check(home: Path) -> None:
    """Its mark names no stage, and would claim the operator's next one."""
    if _mark(home).exists() and _mark(home).read_bytes() == _AT_WORK:
        _mark(home).unlink()


def drop_if_stale(home: Path) -> None:
    """Removes a check's own stage if production is no longer what it was made from."""
    if (stage := checks_stage(home)) and not _is_from_production(stage):
        stage.remove()
        _mark(home).unlink()


def has_handwork(carry: carrying.Carry) -> bool:
    return any(each.status in _BY_HAND or each.origin is carrying.Origin.STAGE for each in carry.commits)


def _is_from_production(stage: Stage) -> bool:
    carry = carrying.load(stage.folder)
    return carry is not None and carrying.head_of(carry.checkout) == carry.old_head


def _shows_no_work(stage: Stage) -> bool:
    """For a check that is running, or was killed before it could note how it left its stage."""
    if stage.run or stage.choices != Choices(skip_node=stage.choices.skip_node):
        return False
    if (carry := carrying.load(stage.folder)) is None:
        return True
    if has_handwork(carry) or any(
        each.origin is carrying.Origin.PICK for each in _besides_known_fixes(carry)
    ):
        return False
    if not carry.complete:
        return True
    clone, verdict = Git(stage.clone), standing_verdict(stage)
    is_clean = clone("rev-parse", "HEAD") == carry.head and not clone("status", "--porcelain")
    return is_clean and not (verdict and verdict.waivers)


def _besides_known_fixes(carry: carrying.Carry) -> list[carrying.CarriedCommit]:
    fixes = {fix.sha for fix in carry.fixes}
    return [commit for commit in carry.commits if commit.sha not in fixes]


def _digest(stage: Stage) -> bytes:
    parts: list[object] = [
        (str(path), path.read_bytes()) for pattern in _RECORDS for path in sorted(stage.folder.glob(pattern))
    ]
    if carrying.load(stage.folder):
        clone = Git(stage.clone)
        parts += [clone("for-each-ref"), clone("rev-parse", "HEAD"), clone("status", "--porcelain")]
        parts.append(clone("diff", "--no-ext-diff", "HEAD"))
    return hashlib.sha256(ascii(parts).encode()).hexdigest().encode()


def _mark(home: Path) -> Path:
    return belay_dir(home) / "check-stage"
