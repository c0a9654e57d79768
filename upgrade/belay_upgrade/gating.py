"""Puts an install through the gate: its stage against what is live, or what is live against itself."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from belay_regression.gate import CarriedTests, GatePlan, OtherProfile, Verdict, run_gate
from belay_regression.gate.plan import check_waivers
from belay_upgrade import carry as carrying
from belay_upgrade.config import ConfigEdit, read_config
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Install, Profile, changing, running_gateway
from belay_upgrade.progress import Progress
from belay_upgrade.rehearsal.changes import apply
from belay_upgrade.staging.commits import offer_scenarios, release_files, traced_commits
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.staging.steps import continue_staging
from belay_upgrade.staging.verdict import (
    BoundVerdict,
    binding_of,
    load_verdict,
    other_plugins,
    plugin_code,
    plugin_under_test,
    save_verdict,
    scenarios_digest,
    standing_verdict,
)
from belay_upgrade.threads import rekey_between
from belay_upgrade.upgrades import Upgrades


def gate_stage(
    install: Install,
    progress: Progress,
    adjust: Callable[[GatePlan], GatePlan] = lambda plan: plan,
    *,
    reuse_pass: bool = False,
) -> Verdict:
    """Brings the stage up to date first. Only the verdict of a complete run allows a cutover.

    Nothing is played to add waivers to a verdict that still holds, nor, with `reuse_pass`, to repeat a pass.
    """
    with changing(install.home):
        upgrades = Upgrades(install.home)
        upgrades.require_at_rest()
        if upgrades.pending is None:
            progress("Nothing is staged, so the live Hermes goes through the gate as it is")
            return run_gate(adjust(live_plan(install)), progress)
        stage = _brought_up_to_date(upgrades.pending, progress)
        return _gate(stage, adjust(_staged_plan(stage)), progress, reuse_pass=reuse_pass)


def _gate(stage: Stage, plan: GatePlan, progress: Progress, *, reuse_pass: bool) -> Verdict:
    now = BoundVerdict(False, {}, binding_of(stage), scenarios_digest(plan.scenario_dir))
    earlier = standing_verdict(stage)
    full = earlier if earlier and earlier.complete else None
    then = (full and load_verdict(stage)) or now
    is_same_run = not (plan.only or plan.fresh) and then.own_scenarios == now.own_scenarios
    if full and is_same_run and (plan.waivers or (reuse_pass and full.passed)):
        check_waivers(plan.waivers, full.names)
        progress("Nothing has changed since the last gate, so its results stand")
        verdict = full.waiving(plan.waivers)
    else:
        verdict = run_gate(plan, progress)
    if verdict.complete:
        verdict = offer_scenarios(stage, verdict)
        save_verdict(stage, now.about(verdict))
    elif not verdict.passed:
        kept = full.corrected_by(verdict) if full else verdict
        save_verdict(stage, then.about(kept))
        if full and full.passed:
            fate = "still stands" if kept.passed else "is withdrawn, since this run shows it to be wrong"
            progress(f"The pass of the last full gate {fate}")
    return verdict


def current_plan(install: Install) -> GatePlan:
    """What `gate_stage` would run, as things stand. It takes no lock and stages nothing."""
    stage = Upgrades(install.home).pending
    return _staged_plan(stage) if stage and stage.rehearsals else live_plan(install)


def _brought_up_to_date(stage: Stage, progress: Progress) -> Stage:
    if not stage.carry.conflict:
        continue_staging(stage, (), Choices(), progress)
    if stage.carry.conflict:
        raise NeedsOperator("the stage has a conflict; resolve it, then run `hermes-belay upgrade continue`")
    return stage


def live_plan(install: Install) -> GatePlan:
    return _plan(install, lambda profile: read_config(profile.config_path))


def _staged_plan(stage: Stage) -> GatePlan:
    def after_cutover(profile: Profile) -> Mapping[str, Any]:
        edited = ConfigEdit(profile.config_path)
        if rehearsal := (stage.rehearsals or {}).get(profile.name):
            apply(rehearsal.changes, edited)
        return edited.data

    commits, tests = traced_commits(stage.carry), carried_tests(stage)
    plan = _plan(stage.install, after_cutover)
    return replace(
        plan,
        candidate=stage.python,
        carried_tests=tests,
        commits=commits,
        kept_results=stage.folder / "baseline-results",
        checkouts={**plan.checkouts, stage.python: stage.clone},
        release_files=release_files(stage.carry),
    )


def _plan(install: Install, new_config: Callable[[Profile], Mapping[str, Any]]) -> GatePlan:
    """The main profile is the first with a running gateway. Profiles that are alike in a sandbox run once."""
    from belay_regression.gate.harmless import api_mode_of, harmless  # Loads aiohttp, which is slow.

    distinct: list[OtherProfile] = []
    seen = []
    for profile in sorted(install.profiles, key=lambda profile: not running_gateway(profile.home)):
        configs, plugins = (new_config(profile), read_config(profile.config_path)), other_plugins(profile)
        setup = [(harmless(c), api_mode_of(c)) for c in configs], [(p.name, plugin_code(p)) for p in plugins]
        if setup not in seen:
            seen.append(setup)
            distinct.append(OtherProfile(profile.name, *configs, plugins))
    main, scenarios = distinct[0], install.belay_dir / "scenarios"
    return GatePlan(
        candidate=install.python,
        baseline=install.python,
        plugin=plugin_under_test(install),
        config=main.config,
        baseline_config=main.baseline_config,
        other_plugins=main.other_plugins,
        scenario_dir=scenarios if scenarios.is_dir() else None,
        rekey=rekey_between,
        other_profiles=distinct[1:],
        checkouts={install.python: install.checkout} if install.checkout else {},
    )


def carried_tests(stage: Stage) -> list[CarriedTests]:
    files = carrying.write_own_tests(stage.carry, stage.folder / "own-tests")
    by_commit = groupby(files, lambda file: f"{carrying.short(file.sha)} {file.subject}")
    return [_of_one_commit(label, list(group)) for label, group in by_commit]


def _of_one_commit(label: str, files: list[carrying.OwnTestFile]) -> CarriedTests:
    before: list[Path] = [file.baseline for file in files if file.baseline]
    names = [name for file in files for name in file.names]
    return CarriedTests(label, before, [file.candidate for file in files], names)
