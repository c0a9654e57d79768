"""Runs every check, and plans the config changes that the findings ask for."""

import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from belay_upgrade.config import ConfigEdit, lookup
from belay_upgrade.config.splicing import inline
from belay_upgrade.doctor.checks import OF_EACH_PROFILE, OF_THE_INSTALL
from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import CheckedProfile, Hermes, NeedsHermes
from belay_upgrade.enable import Plan, chosen_profiles
from belay_upgrade.enable.change import ProfileChange
from belay_upgrade.errors import cause_and_way_out
from belay_upgrade.install import find_install, find_profiles, root_home
from belay_upgrade.install.discovery import NoHermes
from belay_upgrade.upgrades import Upgrades
from hermes_belay.errors import BadInput as UnreadableStore
from hermes_belay.insight.processes import LoadedPlugin, loaded_plugins
from hermes_belay.store.paths import database_path, lock_path
from hermes_belay.store.reader import reading

T = TypeVar("T")


@dataclass
class Report:
    hermes_version: str
    findings: list[Finding] = field(default_factory=list)
    """The gravest finding comes first."""
    passed: list[Passed] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The checks that needed a Hermes, where none was found."""

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == Severity.ERROR for finding in self.findings)

    def check(self, bot: CheckedProfile) -> None:
        for check in OF_EACH_PROFILE:
            self.run(check, bot, bot.profile.name)

    def run(self, check: Callable[[T], Results], subject: T, profile: str | None = None) -> None:
        try:
            self.add(check(subject), profile)
        except NeedsHermes:
            if (name := check.__name__.replace("_", " ")) not in self.skipped:
                self.skipped.append(name)

    def add(self, results: Results, profile: str | None = None) -> None:
        for result in results:
            if isinstance(result, Passed):
                self.passed.append(replace(result, profile=profile))
            else:
                spelt_out = ", ".join(f"{key}: {inline(value)}" for key, value in result.changes.items())
                self.findings.append(replace(result, profile=profile, fix=result.fix or f"Set {spelt_out}."))
        self.findings.sort(key=lambda finding: list(Severity).index(finding.severity))


def examine(
    home: Path, profile_names: Sequence[str] = (), checkout: Path | None = None, python: Path | None = None
) -> Report:
    profiles = chosen_profiles(home, profile_names)
    Upgrades(home).require_at_rest()  # half way through a switch there may be no Hermes to ask
    try:
        install = find_install(home, checkout, python)
    except NoHermes:
        if checkout:
            raise
        install = None
    report = Report("")
    processes = _processes(root_home(home), report)
    hermes = Hermes(install, processes[-1].hermes_version if processes else "")
    report.hermes_version = hermes.version or "not found"
    for install_check in OF_THE_INSTALL:
        report.run(install_check, hermes)
    for profile in profiles:
        report.check(CheckedProfile(hermes, profile, processes))
    if report.skipped:
        message = f"No Hermes was found here, so these checks were skipped: {', '.join(report.skipped)}."
        fix = "Run this where Hermes is installed, such as in its container, or name it with --python."
        why = "They need Hermes's code, or its defaults for what config.yaml leaves unset."
        report.add(iter([Finding("skipped", Severity.INFO, message, why, fix)]))
    return report


def _processes(root: Path, report: Report) -> list[LoadedPlugin] | None:
    why = "Without its store the plugin continues no phase, and keeps its records in memory only."
    try:
        with reading(root) as db:
            processes = loaded_plugins(db, root)
    except UnreadableStore as error:
        problem, way_out = cause_and_way_out(str(error))
        report.findings.append(Finding("store", Severity.ERROR, f"{problem}.", why, way_out))
        return loaded_plugins(None, root) or None
    path = database_path(root)
    if not processes and (folder := _unwritable_folder(root)):
        message = f"The plugin cannot write in {folder}, so it cannot show that it runs."
        fix = "Make the folder writable for the gateway's user. The plugin then catches up by itself."
        report.findings.append(
            Finding("store", Severity.ERROR, message, f"{why} Its limits still hold.", fix)
        )
        return None
    trouble = next((each.store_trouble for each in processes if each.store_trouble), None)
    if not trouble and path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        trouble = "the file is read-only"
    if trouble:
        fix = "Free its lock or disk, or mend its permissions. The plugin then catches up by itself."
        message = f"The plugin cannot write {path}: {trouble}."
        report.findings.append(Finding("store", Severity.ERROR, message, why, fix))
    return processes


def _unwritable_folder(root: Path) -> Path | None:
    """It is judged for the home's owner, since this command may run as another user."""
    signs = lock_path(root, "any").parent
    folder = next(each for each in (signs, signs.parent, root) if os.path.lexists(each))
    owner = root.stat().st_uid
    for each in dict.fromkeys((signs.parent if folder == signs else folder, folder)):
        facts = each.stat()
        right = stat.S_IWUSR if facts.st_uid == owner or not owner else stat.S_IWGRP | stat.S_IWOTH
        if not facts.st_mode & right or os.statvfs(each).f_flag & os.ST_RDONLY:
            return each
    return None


def plan_fixes(home: Path, report: Report) -> Plan:
    changes = []
    for profile in find_profiles(home):
        findings = (finding for finding in report.findings if finding.profile == profile.name)
        if wanted := {key: value for finding in findings for key, value in finding.changes.items()}:
            config, notes = ConfigEdit(profile.config_path), []
            for key, value in wanted.items():
                if "${" in str(lookup(config.data, key)):
                    notes.append(
                        f"{key} comes from a variable and is left alone; change it where that is set"
                    )
                else:
                    config.set(key, value)
            changes.append(ProfileChange(profile, config, notes=notes))
    return Plan(home, changes)
