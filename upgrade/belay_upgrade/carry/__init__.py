"""Carries an install's own commits to another Hermes release, in a separate clone."""

from belay_upgrade.carry.base import Carried, carried
from belay_upgrade.carry.checkout import head_of
from belay_upgrade.carry.deploy import drift, forget, require_unchanged, switch_back, switch_to
from belay_upgrade.carry.latest import LATEST, is_ahead, newest_release
from belay_upgrade.carry.model import (
    CarriedCommit,
    Carry,
    Collision,
    Origin,
    Request,
    Status,
    load,
)
from belay_upgrade.carry.own_tests import OwnTestFile, write_own_tests
from belay_upgrade.carry.patches import (
    Applied,
    BundledPatch,
    Exported,
    applied_patches,
    apply_series,
    bundled_patches,
    export_series,
)
from belay_upgrade.carry.releases import Release
from belay_upgrade.carry.run import plan, resume, start
from belay_upgrade.carry.series import read_series, series_dir
from belay_upgrade.git import Commit, short

__all__ = [
    "LATEST",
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
    "Release",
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
    "is_ahead",
    "load",
    "newest_release",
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
