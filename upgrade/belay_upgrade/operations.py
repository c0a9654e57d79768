"""The upgrade's verbs, for the command and the demo. Each holds the install's lock."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from belay_upgrade import carry as carrying
from belay_upgrade.check.ownership import checks_stage, drop_if_stale, forget_a_killed_check, has_handwork
from belay_upgrade.config import ConfigEdit
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import Install, changing, find_install
from belay_upgrade.layouts import require_known_layout
from belay_upgrade.progress import Progress
from belay_upgrade.staging.stage import Choices, Run, Stage, given
from belay_upgrade.staging.steps import continue_staging, start_staging
from belay_upgrade.switch.fleet import Control, find_bots
from belay_upgrade.switch.journal import Phase, load_journal
from belay_upgrade.switch.proposals import Proposal, propose_cutover, propose_resuming, propose_rollback
from belay_upgrade.switch.runner import run_journal, withdraw
from belay_upgrade.upgrades import Upgrade, Upgrades
from belay_upgrade.waiting import Timeouts
from belay_upgrade.watch.processes import require_outside_hermes


@dataclass(frozen=True)
class Switching:
    """How a cutover or a rollback goes about it."""

    agree: Callable[[Proposal], None]
    """Raises unless the operator agrees."""
    control: Control
    timeouts: Timeouts


@contextmanager
def one_go(install: Install, control: Control) -> Iterator[None]:
    """Holds the lock from staging to cutover, and refuses now what the cutover would refuse at the end."""
    require_known_layout(install)
    require_outside_hermes(install)
    find_bots(install, control)
    with changing(install.home):
        yield


def named_latest(home: Path, checkout: Path, request: carrying.Request) -> carrying.Request | str:
    """Puts a release in the place of `latest`. If there is none to go to, a sentence says so."""
    if request.to != carrying.LATEST:
        return request
    release = carrying.newest_release(checkout, request.upstream)
    if not carrying.is_ahead(release, checkout, request.upstream):
        return f"Nothing to do: the install is at or past Hermes {release.name}, the newest release."
    stage = Upgrades(home).pending
    carry = stage and carrying.load(stage.folder)
    if stage and carry and carry.target == release.commit and stage.is_for(release.name):
        return replace(request, to=release.name)  # so that `run` goes on with that stage
    return replace(request, to=release.tag)


def stage(
    install: Install,
    request: carrying.Request,
    choices: Choices,
    progress: Progress,
    run: Run | None = None,
    *,
    for_a_check: bool = False,
) -> Stage:
    """Replaces an earlier stage, unless that holds work of the operator's."""
    _require_sound(install)
    with changing(install.home):
        _require_replaceable(install.home)
        if not for_a_check:
            forget_a_killed_check(install.home)
        try:
            return start_staging(install, request, choices, progress, run)
        finally:
            Upgrades(install.home).prune()


def why_not_staged(home: Path, checkout: Path, python: Path | None, to: str) -> str | None:
    """What would make `upgrade run` refuse before it carries anything. It changes nothing."""
    try:
        _require_sound(find_install(home, checkout, python))
        upgrades = Upgrades(home)
        upgrades.require_at_rest()
        if not (upgrades.pending and upgrades.pending.is_for(to)):
            _require_replaceable(home)
    except (BadInput, NeedsOperator) as refusal:
        return str(refusal)
    return None


def _require_sound(install: Install) -> None:
    require_known_layout(install)
    for profile in install.profiles:
        ConfigEdit(profile.config_path)  # a broken config is better refused now than after the build


def _require_replaceable(home: Path) -> None:
    upgrades = Upgrades(home)
    upgrades.require_at_rest()
    earlier = upgrades.pending and carrying.load(upgrades.pending.folder)
    if earlier and has_handwork(earlier) and not checks_stage(home):
        raise NeedsOperator(
            f"the stage for {earlier.to_version} holds a conflict or your own work; go on with "
            "`hermes-belay upgrade continue`, or drop it with `hermes-belay upgrade abort`"
        )


def stage_or_go_on(
    install: Install, request: carrying.Request, choices: Choices, run: Run, progress: Progress
) -> Stage:
    """Goes on with the stage that is there, unless the request asks for another or production has moved."""
    run = replace(run, began_at=time.time())
    with changing(install.home):
        upgrades = Upgrades(install.home)
        upgrades.require_at_rest()
        earlier = upgrades.pending
        carry = carrying.load(earlier.folder) if earlier else None
        if not (earlier and carry and earlier.is_for(request.to)):
            return stage(install, request, choices, progress, run)
        before = earlier.request or carrying.Request(request.to)
        picks = list(dict.fromkeys([*before.picks, *request.picks]))
        wanted = replace(replace(before, **given(request)), to=before.to, picks=picks)
        if not _serves(carry, before, wanted):
            return stage(install, wanted, earlier.choices | choices, progress, run)
        progress(f"Going on with the stage for {carry.to_version} ({carrying.short(carry.target)})")
        declined = [] if request.known_fixes else [fix.sha for fix in carry.added_fixes]
        new_picks = [pick for pick in request.picks if pick not in before.picks]
        is_unseen = carry.conflict and checks_stage(install.home) and not (declined or new_picks)
        earlier.run = run
        if is_unseen:  # the operator has yet to be shown the conflict that a check met
            earlier.choices |= choices
        else:
            earlier.save()
            continue_staging(earlier, declined, choices, progress, new_picks)
        earlier.request = wanted
        earlier.save()
        return earlier


def finish_cutover(
    home: Path, request: carrying.Request, switching: Switching, progress: Progress
) -> Upgrade | None:
    """Sees to a request whose cutover was cut short, or is live already. None if there is more to do."""
    latest = Upgrades(home).switched if checks_stage(home) else Upgrades(home).latest
    if not (latest and latest.journal and latest.stage.is_for(request.to)):
        return None
    if latest.journal.phase is Phase.CUTTING_OVER:
        return resume_switching(home, switching, progress)
    carry, before = latest.stage.carry, latest.stage.request
    # A branch may have moved on, so only a version can be live already.
    if latest.journal.phase is not Phase.LIVE or before is None or request.to != carry.to_version:
        return None
    is_same = replace(before, **given(request)) == replace(before, to=request.to)
    is_there = carrying.head_of(carry.checkout) == carry.head
    return _already(latest, "The upgrade is live already.") if is_same and is_there else None


def resume_staging(
    home: Path, drop: Sequence[str], picks: Sequence[str], choices: Choices, run: Run, progress: Progress
) -> Stage:
    with changing(home):
        stage = Upgrades(home).require_pending()
        if stage.run:
            stage.run |= run
            stage.save()
        return continue_staging(stage, drop, choices, progress, picks)


def is_in_a_run(stage: Stage) -> bool:
    """A rollback ends a run: whoever comes to finish one and finds it finished wants no new cutover."""
    journal = load_journal(stage)
    return bool(stage.run and not (journal and (journal.stopped_at or time.time()) > stage.run.began_at))


def take_waivers(stage: Stage) -> dict[str, str]:
    """They are handed to the gate once: its verdict keeps them, and a mistyped one must not come back."""
    if not (stage.run and (waivers := stage.run.waivers)):
        return {}
    stage.run = replace(stage.run, waivers={})
    stage.save()
    return waivers


def abort(home: Path) -> Stage | None:
    """Drops the stage that is not in production. Returns it, or None if there was none."""
    with changing(home):
        _withdraw_if_harmless(home)
        upgrades = Upgrades(home)
        upgrades.require_at_rest()
        if upgrades.pending:
            upgrades.pending.remove()
        return upgrades.pending


def cutover(home: Path, switching: Switching, progress: Progress) -> Upgrade:
    with changing(home):
        _withdraw_if_harmless(home)
        upgrades = Upgrades(home)
        if upgrades.latest and not upgrades.pending and not upgrades.unfinished:
            return _already(upgrades.latest, "The upgrade is live already.")
        proposal = propose_cutover(upgrades.require_pending(), switching.control, switching.timeouts)
        return _carry_out(proposal, switching, progress)


def rollback(
    home: Path, switching: Switching, progress: Progress, *, restore_database: bool = False
) -> Upgrade:
    with changing(home):
        withdrawn = _withdraw_if_harmless(home)
        if withdrawn and withdrawn.journal and withdrawn.journal.phase is Phase.CUTTING_OVER:
            withdrawn.journal.phase = Phase.ROLLED_BACK
            return _already(withdrawn, "The cutover had not stopped or changed anything yet.")
        upgrade = Upgrades(home).switched
        if upgrade is None or upgrade.journal is None:
            raise BadInput("there has been no cutover to roll back; see `hermes-belay upgrade status`")
        if upgrade.journal.phase is Phase.ROLLED_BACK:
            return _already(upgrade, "The last cutover is rolled back already.")
        proposal = propose_rollback(
            upgrade.stage,
            upgrade.journal,
            switching.control,
            switching.timeouts,
            restore_database=restore_database,
        )
        return _carry_out(proposal, switching, progress)


def resume_switching(
    home: Path, switching: Switching, progress: Progress, *, accept: bool = False
) -> Upgrade | None:
    """Finishes a cutover or a rollback that was cut short. None if there is none."""
    with changing(home):
        upgrade = Upgrades(home).unfinished
        if upgrade is None or upgrade.journal is None:
            return None
        return _carry_out(
            propose_resuming(upgrade.stage, upgrade.journal, switching.control, accept=accept),
            switching,
            progress,
        )


def _carry_out(proposal: Proposal, switching: Switching, progress: Progress) -> Upgrade:
    switching.agree(proposal)
    journal = run_journal(proposal.stage, proposal.journal, progress)
    drop_if_stale(proposal.stage.install.home)  # or it would supersede the stage that was rolled back
    if journal.phase is Phase.LIVE:  # what was just rolled back stays, even behind a later stage
        Upgrades(proposal.stage.install.home).prune()
    return Upgrade(proposal.stage, journal)


def _already(upgrade: Upgrade, note: str) -> Upgrade:
    assert upgrade.journal
    upgrade.journal.notes, upgrade.journal.failure, upgrade.journal.downtime_seconds = [note], None, 0
    upgrade.journal.unanswered = []
    return upgrade


def _withdraw_if_harmless(home: Path) -> Upgrade | None:
    """A command that was killed before it stopped anything has left nothing to finish."""
    upgrade = Upgrades(home).unfinished
    if upgrade is None or upgrade.journal is None or upgrade.journal.stopped_at is not None:
        return None
    withdraw(upgrade.stage, upgrade.journal)
    return upgrade


def _serves(carry: carrying.Carry, before: carrying.Request, wanted: carrying.Request) -> bool:
    """Picks can be added to a stage and fixes dropped from it. Any other difference needs a new one."""
    own = sum(commit.origin is carrying.Origin.INSTALL for commit in carry.commits)
    adjustable = {name: getattr(before, name) for name in ("picks", "known_fixes", "expect_commits")}
    return (
        replace(wanted, **adjustable) == before
        and wanted.expect_commits in (before.expect_commits, own)
        and carrying.head_of(carry.checkout) == carry.old_head
    )
