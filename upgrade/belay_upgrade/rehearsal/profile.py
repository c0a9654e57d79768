"""Rehearses the upgrade of one profile: its threads, its config and its session database."""

import hashlib
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from belay_upgrade.config import ConfigEdit, read_config
from belay_upgrade.config.files import require_writable
from belay_upgrade.config.reading import leaves
from belay_upgrade.database import STATE_DB, back_up, message_mark
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Profile, run_snippet
from belay_upgrade.install.snippet import SnippetFailed
from belay_upgrade.losses import Loss
from belay_upgrade.rehearsal.changes import WRITTEN_BY_THE_GATEWAY, Change, apply
from belay_upgrade.rehearsal.defaults import ChangedDefault, plan_config
from belay_upgrade.threads import Scheme, Teams
from belay_upgrade.threads.routes import plan_rekeying

_OPEN_AND_READ = """
from hermes_state import SessionDB
database = SessionDB()
for session in database.search_sessions(limit=20):
    database.get_messages_as_conversation(session["id"])
database.close()
result = None
"""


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
    messages = rehearse_database(profile, old_python, new_python, scratch)
    return Rehearsal(
        digest,
        config.defaults,
        config.changes,
        teams,
        len(threads.routes),
        threads.moved,
        messages,
        config.notes,
        config.losses,
    )


def config_digest(profile: Profile) -> str:
    """The digest covers the settings alone: neither comments nor the gateway's own flags change it."""
    settings = leaves(read_config(profile.config_path))
    lines = sorted(repr(item) for item in settings if item[0][0] != WRITTEN_BY_THE_GATEWAY)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def rehearse_database(profile: Profile, old_python: Path, new_python: Path, scratch: Path) -> int:
    """Returns the number of messages. The copy holds transcripts, so it does not outlive the call."""
    if not (profile.home / STATE_DB).exists():
        return 0
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(mode=0o700)
    try:
        (scratch / ".env").touch()
        back_up(profile.home / STATE_DB, scratch / STATE_DB)
        mark = message_mark(scratch / STATE_DB)
        for python, who in ((new_python, "the new Hermes"), (old_python, "after that, the old Hermes")):
            if fault := _fault(python, scratch, mark):
                raise NeedsOperator(
                    f"on a copy of {profile.home / STATE_DB}, {who} {fault}; production is untouched, "
                    "and `hermes-belay upgrade abort` drops this stage"
                )
        return mark[0]
    finally:
        shutil.rmtree(scratch)


def _fault(python: Path, home: Path, mark: tuple[int, int]) -> str | None:
    try:
        run_snippet(python, _OPEN_AND_READ, hermes_home=home)
    except SnippetFailed as failure:
        return f"failed ({failure.cause})"
    left = message_mark(home / STATE_DB)[0]
    return f"kept only {left} of {mark[0]} messages" if left < mark[0] else None
