"""Rehearses the upgrade of one profile: its threads, its config and its session database."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from belay_upgrade.config import ConfigEdit, read_config
from belay_upgrade.config.files import require_writable
from belay_upgrade.config.reading import leaves
from belay_upgrade.install import Profile
from belay_upgrade.losses import Loss
from belay_upgrade.rehearsal.changes import WRITTEN_BY_THE_GATEWAY, Change, apply
from belay_upgrade.rehearsal.database import rehearse_database
from belay_upgrade.rehearsal.defaults import ChangedDefault, plan_config
from belay_upgrade.threads import Scheme, Teams
from belay_upgrade.threads.routes import plan_rekeying

WAY_BACK = "way-back"


@dataclass(frozen=True)
class Rehearsal:
    config_digest: str
    defaults: list[ChangedDefault]
    changes: list[Change]
    teams: Teams
    routes: int
    rekeyed: int
    messages: int
    notes: list[str]
    losses: list[Loss] = field(default_factory=list)

    @property
    def is_one_way(self) -> bool:
        return any(loss.name == WAY_BACK for loss in self.losses)


def rehearse(
    profile: Profile,
    old_python: Path,
    new_python: Path,
    *,
    scheme: Scheme,
    teams: Teams,
    accepted: Collection[str],
    scratch: Path,
) -> Rehearsal:
    digest = config_digest(profile)
    threads = plan_rekeying(profile, scheme, teams)
    config = plan_config(profile, old_python, new_python, accepted)
    edit = ConfigEdit(profile.config_path)
    apply(config.changes, edit)
    if edit.changed:
        require_writable(profile.config_path)
    database = rehearse_database(profile, old_python, new_python, scratch)
    cost = "so any rollback puts back the database from before the cutover, and the bot forgets all since"
    one_way = [Loss(WAY_BACK, f"{database.no_way_back}, {cost}")] if database.no_way_back else []
    return Rehearsal(
        digest,
        config.defaults,
        config.changes,
        teams,
        len(threads.routes),
        threads.moved,
        database.messages,
        config.notes,
        config.losses + one_way,
    )


def config_digest(profile: Profile) -> str:
    """The digest covers the settings alone: neither comments nor the gateway's own flags change it."""
    settings = leaves(read_config(profile.config_path))
    lines = sorted(repr(item) for item in settings if item[0][0] != WRITTEN_BY_THE_GATEWAY)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
