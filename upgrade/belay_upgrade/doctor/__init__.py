"""Checks an install, its config and the plugin against what an unattended bot needs."""

from belay_upgrade.doctor.examine import Report, examine, plan_fixes

__all__ = ["Report", "examine", "plan_fixes"]
