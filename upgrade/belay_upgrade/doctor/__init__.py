"""Checks an install, its config and the plugin against what an unattended bot needs."""

from belay_upgrade.doctor.examine import Report, examine
from belay_upgrade.doctor.finding import Finding, Passed, Severity
from belay_upgrade.doctor.fixing import plan_fixes

__all__ = ["Finding", "Passed", "Report", "Severity", "examine", "plan_fixes"]
