"""Checks what must hold before a gateway is stopped."""

from belay_upgrade import carry as carrying
from belay_upgrade.carry.checkout import some
from belay_upgrade.config import ConfigEdit
from belay_upgrade.config.files import require_writable
from belay_upgrade.database import STATE_DB, size_of
from belay_upgrade.disk import MEGABYTE, require_space, tree_size
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.git import Git
from belay_upgrade.install import Profile, running_gateway
from belay_upgrade.install.lock import require_owner
from belay_upgrade.install.pm_records import is_pms
from belay_upgrade.layouts import layout_of
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.steps import changes_in_live_venv, require_nothing_lost
from belay_upgrade.staging.verdict import load_verdict
from belay_upgrade.switch.reserve import CODE_MEGABYTES, RESERVE_MEGABYTES
from belay_upgrade.switch.snapshot import Snapshot
from belay_upgrade.threads import Teams, find_teams
from belay_upgrade.threads.routes import plan_rekeying, read_routes
from belay_upgrade.watch.processes import require_outside_hermes

_CHECKOUT_GROWTH = 100 * MEGABYTE


def require_operator(stage: Stage) -> None:
    require_outside_hermes(stage.install)
    for path in (stage.checkout, *(profile.home for profile in stage.install.profiles)):
        require_owner(path)


def require_fresh(stage: Stage) -> None:
    """Production must still be what was staged from, and the stage what passed the gate."""
    if stage.build is None or stage.rehearsals is None:
        raise NeedsOperator("staging is not finished; run `hermes-belay upgrade continue`")
    carrying.require_unchanged(stage.carry)
    if changed := changes_in_live_venv(stage):
        raise NeedsOperator(
            f"production's packages changed after staging ({some(changed)}); "
            "run `hermes-belay gate`, which rebuilds the stage"
        )
    require_nothing_lost(stage)
    if (verdict := load_verdict(stage)) is None:
        raise NeedsOperator("the stage has not been through the whole gate; run `hermes-belay gate`")
    if outdated := verdict.outdated_by(stage):
        raise NeedsOperator(
            f"the {' and '.join(outdated)} changed after the gate; run `hermes-belay gate` again"
        )
    if not verdict.passed:
        raise NeedsOperator(
            f"the stage failed the gate; commit a fix in {stage.clone}, then run `hermes-belay gate` again, "
            "where `--waive NAME=REASON` accepts a failure"
        )
    require_known_workspaces(stage)


def require_known_workspaces(stage: Stage) -> None:
    """A thread may have begun in a new channel since the rehearsal."""
    if stage.build and stage.build.old_scheme != stage.build.new_scheme:
        for profile in stage.install.profiles:
            plan_rekeying(profile, stage.build.new_scheme, teams_of(stage, profile))


def teams_of(stage: Stage, profile: Profile) -> Teams:
    """The rehearsal's teams stand in when the log that named them has been rotated away."""
    teams = find_teams(profile, stage.choices.slack_teams)
    rehearsal = (stage.rehearsals or {}).get(profile.name)
    return rehearsal.teams if rehearsal and not teams.own else teams


def require_disk_space(stage: Stage) -> None:
    """The disk must hold a snapshot, a second if a message arrives meanwhile, and the migration's growth."""
    databases = [size_of(profile.home / STATE_DB) for profile in stage.install.profiles]
    needed = (
        sum(databases) + max(databases) + (RESERVE_MEGABYTES + CODE_MEGABYTES) * MEGABYTE + _CHECKOUT_GROWTH
    )
    require_space(stage.install.home, needed, "the cutover")
    if stage.checkout.stat().st_dev != stage.folder.stat().st_dev:
        require_space(stage.checkout, tree_size(stage.venv) + _CHECKOUT_GROWTH, "the new environment")


def require_room_to_stop(stage: Stage) -> None:
    """The disk may have filled up while the cutover waited."""
    require_space(stage.checkout, _CHECKOUT_GROWTH, "the cutover")


def require_rollback_possible(stage: Stage, *, restoring_database: bool) -> None:
    """Reads now what a rollback will read, while a fault in it costs no downtime."""
    if not layout_of(stage).can_swap_back():
        is_first_move = stage.build and stage.build.by_pm and not is_pms(stage.install.python)
        again = f"go back with `hermes-belay upgrade run --to {carrying.short(stage.carry.base)}`"
        raise NeedsOperator(
            f"the old environment of upgrade {stage.folder.name} is gone, or its Python is; "
            + (f"restore {stage.parking} from a backup" if is_first_move else again)
        )
    carrying.head_of(stage.checkout)  # if git cannot read the checkout at all, this says why
    if not Git(stage.checkout).commit_id(stage.carry.old_head):
        old = carrying.short(stage.carry.old_head)
        raise NeedsOperator(
            f"git does not find the old commit {old} in {stage.checkout}; fetch it from a backup"
        )
    _require_room_to_roll_back(stage, restoring_database=restoring_database)
    for profile in stage.install.profiles:
        ConfigEdit(profile.config_path)
        if (rehearsal := (stage.rehearsals or {}).get(profile.name)) and rehearsal.changes:
            require_writable(profile.config_path)
        try:
            read_routes(profile.home)
        except NeedsOperator as error:
            if not restoring_database:
                raise NeedsOperator(f"{error}; if it is corrupt, add --restore-database") from None


def _require_room_to_roll_back(stage: Stage, *, restoring_database: bool) -> None:
    """With every gateway down there is nothing to lose by trying, so no margin is asked for."""
    profiles = stage.install.profiles
    copies = [Snapshot(stage, profile).database for profile in profiles if restoring_database]
    if restoring_database and not any(copy.exists() for copy in copies):
        raise NeedsOperator(f"{stage.folder} has no snapshot of {STATE_DB}; leave out --restore-database")
    is_up = any(running_gateway(profile.home) for profile in profiles)
    margin = RESERVE_MEGABYTES * MEGABYTE if is_up else 0
    require_space(
        stage.install.home, sum(map(size_of, copies)) + margin - size_of(stage.reserve), "the rollback"
    )
    if is_up and stage.checkout.stat().st_dev != stage.folder.stat().st_dev:
        require_space(stage.checkout, _CHECKOUT_GROWTH, "the old code")
