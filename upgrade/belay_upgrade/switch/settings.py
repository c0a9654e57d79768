"""Writes the rehearsed edits into a profile's config, and takes them out again."""

from belay_upgrade.config import ConfigEdit, write_atomically
from belay_upgrade.rehearsal import Change
from belay_upgrade.rehearsal.changes import apply, differences, take_back
from belay_upgrade.rehearsal.profile import WRITTEN_BY_THE_GATEWAY
from belay_upgrade.switch.snapshot import Snapshot


def edit_config(snapshot: Snapshot, changes: list[Change]) -> None:
    config = ConfigEdit(snapshot.profile.config_path)
    apply(changes, config)
    config.save()


def unedit_config(snapshot: Snapshot, changes: list[Change]) -> list[str]:
    """Returns the keys that were changed after the cutover. Those changes are kept."""
    path = snapshot.profile.config_path
    config, as_written = ConfigEdit(path), ConfigEdit(snapshot.config)
    original = as_written.data
    apply(changes, as_written)
    if snapshot.config.exists() and config.content == as_written.content:
        write_atomically(path, snapshot.config.read_bytes())
        return []
    take_back(changes, config)
    config.save()
    kept = differences(original, config.data) if snapshot.config.exists() else []
    return [change.name for change in kept if change.key[0] != WRITTEN_BY_THE_GATEWAY]
