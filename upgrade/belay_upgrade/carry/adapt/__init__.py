"""Goes on where git's merge stops. What it cannot place beyond doubt stays a conflict."""

from belay_upgrade.carry.adapt.merge import adapt

__all__ = ["adapt"]
