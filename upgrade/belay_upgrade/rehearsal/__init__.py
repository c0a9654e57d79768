"""Tries the new Hermes on copies of each profile, to learn what the cutover has to change."""

from belay_upgrade.rehearsal.profile import Rehearsal, rehearse

__all__ = ["Rehearsal", "rehearse"]
