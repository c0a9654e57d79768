"""Puts the plugin into a Hermes home, and takes it out again."""

from belay_upgrade.enable.change import Outcome, Plan
from belay_upgrade.enable.planning import chosen_profiles, plan_disable, plan_enable

__all__ = ["Outcome", "Plan", "chosen_profiles", "plan_disable", "plan_enable"]
