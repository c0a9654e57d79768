"""Proves on a copy that the new Hermes can take over the conversations, and the old one take them back."""

import shutil
from pathlib import Path

from belay_upgrade.database import STATE_DB, back_up, message_mark
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Profile, run_snippet
from belay_upgrade.install.snippet import SnippetFailed

_OPEN_AND_READ = """
from hermes_state import SessionDB
database = SessionDB()
for session in database.search_sessions(limit=20):
    database.get_messages_as_conversation(session["id"])
database.close()
result = None
"""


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
