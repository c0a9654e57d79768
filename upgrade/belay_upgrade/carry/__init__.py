"""Carries an install's own commits to another Hermes release, in a separate clone."""

from belay_upgrade.carry.commits import Commit, short
from belay_upgrade.carry.drifting import drift
from belay_upgrade.carry.our_patches import BundledPatch, applied_patches, bundled_patches
from belay_upgrade.carry.own_tests import OwnTestFile, write_own_tests
from belay_upgrade.carry.patching import Applied, Exported, apply_series, export_series
from belay_upgrade.carry.production import head_of
from belay_upgrade.carry.record import load
from belay_upgrade.carry.recorded import Carried, carried
from belay_upgrade.carry.result import (
    CarriedCommit,
    Carry,
    Collision,
    Origin,
    Request,
    Status,
)
from belay_upgrade.carry.run import plan, resume, start
from belay_upgrade.carry.series import read_series, series_dir
from belay_upgrade.carry.switch import forget, require_unchanged, switch_back, switch_to

__all__ = [
    "Applied",
    "BundledPatch",
    "Carried",
    "CarriedCommit",
    "Carry",
    "Collision",
    "Commit",
    "Exported",
    "Origin",
    "OwnTestFile",
    "Request",
    "Status",
    "applied_patches",
    "apply_series",
    "bundled_patches",
    "carried",
    "drift",
    "export_series",
    "forget",
    "head_of",
    "load",
    "plan",
    "read_series",
    "require_unchanged",
    "resume",
    "series_dir",
    "short",
    "start",
    "switch_back",
    "switch_to",
    "write_own_tests",
]
