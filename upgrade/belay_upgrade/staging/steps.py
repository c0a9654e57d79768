"""The steps of staging. Each is skipped if its result still holds, so any of them can be cut short."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from belay_upgrade import carry as carrying
from belay_upgrade.carry.checkout import some
from belay_upgrade.database import STATE_DB, size_of
from belay_upgrade.disk import MEGABYTE, require_space, tree_size
from belay_upgrade.environment.build import changes_only_modules
from belay_upgrade.environment.bytecode import compile_sources, install_bytecode
from belay_upgrade.environment.hand_edits import carry_hand_edits, find_hand_edits
from belay_upgrade.environment.inventory import versions
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.git import Git, encode
from belay_upgrade.install import Install, find_install, run_snippet
from belay_upgrade.install.pm_records import is_pms
from belay_upgrade.install.snippet import SnippetFailed
from belay_upgrade.layouts import layout_of
from belay_upgrade.losses import is_accepted
from belay_upgrade.programs import ProgramFailed
from belay_upgrade.progress import Progress
from belay_upgrade.rehearsal import rehearse
from belay_upgrade.rehearsal.defaults import LEAVES_THE_BRANCH
from belay_upgrade.rehearsal.profile import WAY_BACK, config_digest
from belay_upgrade.staging.stage import Build, Choices, Run, Stage
from belay_upgrade.survey import require_names
from belay_upgrade.threads import Scheme, find_teams, scheme_of

_CLONE_BYTES = 500 * MEGABYTE
_THEN = "production is untouched; fix the cause, then run `hermes-belay upgrade continue`"
_IMPORTS = "import gateway.run, hermes_constants, slack_bolt; result = hermes_constants.__file__"


class DoesNotImport(NeedsOperator):
    def __init__(self, clone: Path, cause: str) -> None:
        super().__init__(f"the Hermes in {clone} does not import ({cause}); {_THEN}")
        self.cause = cause


def start_staging(
    install: Install, request: carrying.Request, choices: Choices, progress: Progress, run: Run | None = None
) -> Stage:
    """Returns early at a conflict, which `stage.carry` then holds."""
    largest_database = max(size_of(profile.home / STATE_DB) for profile in install.profiles)
    needed = _CLONE_BYTES + tree_size(install.python.parent.parent) + largest_database
    require_space(install.home, needed, "staging")
    stage = Stage.create(install, request, choices, run)
    try:
        carrying.start(stage.checkout, install.home, request, stage.folder, progress)
    finally:
        if carrying.load(stage.folder) is None:
            stage.remove()
    return finish_staging(stage, progress)


def continue_staging(
    stage: Stage, drop: Sequence[str], choices: Choices, progress: Progress, picks: Sequence[str] = ()
) -> Stage:
    if stage.choices | choices != stage.choices:
        earlier, stage.choices = stage.choices, stage.choices | choices
        if replace(earlier, accepted_losses=()) != replace(stage.choices, accepted_losses=()):
            stage.rehearsals = None
        stage.save()
    if stage.carry.complete:
        carrying.require_unchanged(stage.carry)
    carrying.resume(stage.folder, progress, drop=drop, picks=picks)
    return finish_staging(stage, progress)


def require_nothing_lost(stage: Stage) -> None:
    if stage.unaccepted_losses == [WAY_BACK]:
        raise NeedsOperator(
            "a rollback from this release would make the bot forget all that was said after the cutover; "
            f"to accept that, run `hermes-belay upgrade continue --accept-loss {WAY_BACK}`"
        )
    if names := stage.unaccepted_losses:
        raise NeedsOperator(
            f"the upgrade would lose what you set up by hand ({some(names)}); undo or replace each, "
            f"or accept its loss, as in `hermes-belay upgrade continue --accept-loss {shlex.quote(names[0])}`"
        )


def changes_in_live_venv(stage: Stage) -> list[str]:
    """The packages and files that are not as the build found them. One that was given up may change."""
    assert stage.build
    if outdated := layout_of(stage).outdated():
        return outdated
    packages = {name for name, _ in versions(stage.live_venv).items() ^ stage.build.live_packages.items()}
    files = {edit.name for edit in set(find_hand_edits(stage.live_venv)) ^ set(stage.build.hand_edits)}
    return sorted(
        packages or (name for name in files if not is_accepted(name, stage.choices.accepted_losses))
    )


def _environment_still_fits(stage: Stage) -> bool:
    build = stage.build
    if build is None or not stage.python.exists() or changes_in_live_venv(stage):
        return False
    if any(is_accepted(edit.name, stage.choices.accepted_losses) for edit in build.carried_edits):
        return False
    head = stage.carry.head
    return build.commit == head or changes_only_modules(Git(stage.clone), build.commit, head)


def _is_rehearsed(stage: Stage) -> bool:
    rehearsed = {name: rehearsal.config_digest for name, rehearsal in (stage.rehearsals or {}).items()}
    return rehearsed == {profile.name: config_digest(profile) for profile in stage.install.profiles}


def finish_staging(stage: Stage, progress: Progress) -> Stage:
    if not stage.carry.complete:
        return stage
    _write_diffs(stage)
    earlier = stage.build if _environment_still_fits(stage) else None
    if not (earlier and earlier.commit == stage.carry.head):
        stage.build = stage.rehearsals = None
        stage.save()
        stage.build = _recompile(stage, earlier, progress) if earlier else _build(stage, progress)
        stage.save()
    if not _is_rehearsed(stage):
        _rehearse(stage, progress)
    return stage


def _write_diffs(stage: Stage) -> None:
    carry = stage.carry
    parts = [
        "\n".join([f"{commit.label} {carrying.short(commit.sha)} {commit.subject}", *commit.how, commit.diff])
        for commit in carry.adapted
    ]
    parts.append(f"Your commits before and after (git range-diff):\n{carry.range_diff}\n")
    stage.diffs.write_bytes(encode("\n".join(parts)))


def _rehearse(stage: Stage, progress: Progress) -> None:
    assert stage.build
    require_names(stage.install, stage.python, stage.carry.to_version)
    rehearsals = {}
    for profile in stage.install.profiles:
        progress(f"Rehearsing the migration on a copy of profile {profile.name}")
        rehearsals[profile.name] = rehearse(
            profile,
            stage.install.python,
            stage.python,
            scheme=stage.build.new_scheme,
            teams=find_teams(profile, stage.choices.slack_teams),
            accepted=[*stage.choices.accepted_defaults, *[LEAVES_THE_BRANCH] * (not stage.carry.commits)],
            scratch=stage.folder / "rehearsal",
        )
    changed = {default.key for rehearsal in rehearsals.values() for default in rehearsal.defaults}
    if unknown := set(stage.choices.accepted_defaults) - changed:
        note = f"--accept-default {', '.join(sorted(unknown))} had no effect: no such default changes."
        next(iter(rehearsals.values())).notes.append(note)
    stage.rehearsals = rehearsals
    stage.save()


def _build(stage: Stage, progress: Progress) -> Build:
    if is_pms(stage.install.python):  # Hermes selects a new venv whenever it installs something
        stage.install = find_install(stage.install.home, stage.checkout)
    layout, packages = layout_of(stage), versions(stage.live_venv)
    try:
        notes = layout.build(progress)
    except ProgramFailed as failure:
        raise NeedsOperator(f"the environment did not build ({failure}); {_THEN}") from None
    edits, given_up = find_hand_edits(stage.live_venv), stage.choices.accepted_losses
    losses = carry_hand_edits(edits, stage.live_venv, stage.venv, stage.saved_edits, given_up)
    try:
        assets = layout.build_assets(progress)
    except ProgramFailed as failure:
        raise NeedsOperator(
            f"npm failed ({failure}); {_THEN}, with --skip-node to keep the old ones"
        ) from None
    progress("Compiling both releases, so that either starts fast")
    compile_sources(stage.checkout, stage.live_venv, stage.bytecode("old"))
    new_scheme = _compile_and_import(stage)
    old_scheme = scheme_of(stage.install.python)
    by_pm = is_pms(stage.python)
    return Build(stage.carry.head, packages, assets, old_scheme, new_scheme, notes, edits, losses, by_pm)


def _recompile(stage: Stage, earlier: Build, progress: Progress) -> Build:
    progress("Compiling the changed code; its environment stays as it was built")
    return replace(earlier, commit=stage.carry.head, new_scheme=_compile_and_import(stage))


def _compile_and_import(stage: Stage) -> Scheme:
    clone = stage.clone
    try:
        layout_of(stage).follow_commit()
    except ProgramFailed as failure:
        raise NeedsOperator(f"hermes-belay does not know this release's pm ({failure}); {_THEN}") from None
    compile_sources(clone, stage.venv, stage.bytecode("new"))
    install_bytecode(stage.bytecode("new"), clone, stage.venv)
    try:
        if Path(run_snippet(stage.python, _IMPORTS)).parent.resolve() != clone.resolve():
            raise NeedsOperator(f"{stage.python} imports another Hermes than the staged one; {_THEN}")
        return scheme_of(stage.python)
    except SnippetFailed as failure:
        raise DoesNotImport(clone, failure.cause) from None
