"""The steps of staging. Each is skipped if its result still holds, so any of them can be cut short."""

from collections.abc import Sequence

from belay_upgrade import carry as carrying
from belay_upgrade.database import STATE_DB, size_of
from belay_upgrade.disk import MEGABYTE, require_space, tree_size
from belay_upgrade.environment.inventory import versions
from belay_upgrade.install import Install
from belay_upgrade.progress import Progress
from belay_upgrade.rehearsal import rehearse
from belay_upgrade.rehearsal.profile import config_digest
from belay_upgrade.staging.building import build
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.threads import find_teams

_CLONE_BYTES = 500 * MEGABYTE


def start_staging(install: Install, request: carrying.Request, choices: Choices, progress: Progress) -> Stage:
    """Returns early at a conflict, which `stage.carry` then holds."""
    largest_database = max(size_of(profile.home / STATE_DB) for profile in install.profiles)
    needed = _CLONE_BYTES + tree_size(install.python.parent.parent) + largest_database
    require_space(install.home, needed, "staging")
    stage = Stage.create(install, choices)
    try:
        carrying.start(stage.checkout, install.home, request, stage.folder, progress)
    finally:
        if carrying.load(stage.folder) is None:
            stage.remove()
    return _finish(stage, progress)


def continue_staging(stage: Stage, drop: Sequence[str], choices: Choices, progress: Progress) -> Stage:
    if stage.choices | choices != stage.choices:
        stage.choices, stage.rehearsals = stage.choices | choices, None
        stage.save()
    if stage.carry.complete:
        carrying.require_unchanged(stage.carry)
    carrying.resume(stage.folder, progress, drop=tuple(drop))
    return _finish(stage, progress)


def is_built(stage: Stage) -> bool:
    return (
        stage.build is not None
        and stage.build.commit == stage.carry.head
        and stage.build.live_packages == versions(stage.live_venv)
    )


def is_rehearsed(stage: Stage) -> bool:
    rehearsed = {name: rehearsal.config_digest for name, rehearsal in (stage.rehearsals or {}).items()}
    return rehearsed == {profile.name: config_digest(profile) for profile in stage.install.profiles}


def _finish(stage: Stage, progress: Progress) -> Stage:
    if not stage.carry.complete:
        return stage
    if not is_built(stage):
        stage.build = stage.rehearsals = None
        stage.save()
        stage.build = build(stage, progress)
        stage.save()
    if not is_rehearsed(stage):
        _rehearse(stage, progress)
    return stage


def _rehearse(stage: Stage, progress: Progress) -> None:
    assert stage.build
    rehearsals = {}
    for profile in stage.install.profiles:
        progress(f"Rehearsing the migration on a copy of profile {profile.name}")
        rehearsals[profile.name] = rehearse(
            profile,
            stage.install.python,
            stage.python,
            scheme=stage.build.new_scheme,
            teams=find_teams(profile, stage.choices.slack_teams),
            accepted=stage.choices.accepted_defaults,
            scratch=stage.folder / "rehearsal",
        )
    changed = {default.key for rehearsal in rehearsals.values() for default in rehearsal.defaults}
    if unknown := set(stage.choices.accepted_defaults) - changed:
        note = f"--accept-default {', '.join(sorted(unknown))} had no effect: no such default changes."
        next(iter(rehearsals.values())).notes.append(note)
    stage.rehearsals = rehearsals
    stage.save()
