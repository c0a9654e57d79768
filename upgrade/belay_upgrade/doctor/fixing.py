"""The config changes that the findings ask for."""

from pathlib import Path

from belay_upgrade.config import ConfigEdit, lookup
from belay_upgrade.doctor.examine import Report
from belay_upgrade.enable import Plan
from belay_upgrade.enable.change import ProfileChange
from belay_upgrade.install import Profile, find_profiles


def plan_fixes(home: Path, report: Report) -> Plan:
    changes = (_fixing(profile, report) for profile in find_profiles(home) if _wanted(profile, report))
    return Plan(home, list(changes))


def _wanted(profile: Profile, report: Report) -> dict[str, object]:
    findings = (finding for finding in report.findings if finding.profile == profile.name)
    return {key: value for finding in findings for key, value in finding.changes.items()}


def _fixing(profile: Profile, report: Report) -> ProfileChange:
    config, notes = ConfigEdit(profile.config_path), []
    for key, value in _wanted(profile, report).items():
        if "${" in str(lookup(config.data, key)):
            notes.append(f"{key} comes from a variable and is left alone; change it where that is set")
        else:
            config.set(key, value)
    return ProfileChange(profile, config, notes=notes)
