"""What the gate is told about an install and its stage."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from belay_regression.gate import CarriedTests, GatePlan, OtherProfile
from belay_upgrade import carry as carrying
from belay_upgrade.config import ConfigEdit, read_config
from belay_upgrade.install import Install, Profile, running_gateway
from belay_upgrade.rehearsal.changes import apply
from belay_upgrade.staging.commits import release_files, traced_commits
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.verdict import (
    other_plugins,
    plugin_code,
    plugin_under_test,
)
from belay_upgrade.threads import rekey_between


def live_plan(install: Install) -> GatePlan:
    return _plan(install, lambda profile: read_config(profile.config_path))


def staged_plan(stage: Stage) -> GatePlan:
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
