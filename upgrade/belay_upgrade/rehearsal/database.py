"""Has both releases work on a copy of the session database, to learn whether there is a way back."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.database import STATE_DB, back_up, has_table, message_mark, opened
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Profile, run_snippet
from belay_upgrade.install.snippet import SnippetFailed

_READ_AND_WRITE = """
from hermes_state import SessionDB
database = SessionDB()
for session in argument["read"]:
    database.get_messages_as_conversation(session)
database.create_session(argument["write"], "slack")
database.append_message(argument["write"], "user", "Is anybody there?")
result = len(database.get_messages_as_conversation(argument["write"]))
database.close()
"""
_NEWEST_SESSIONS = "SELECT id FROM sessions ORDER BY rowid DESC LIMIT 20"
# Only a running gateway fills this table, so the old release gets by on the copy. Once it has rows, a release
# without it cannot delete those sessions, and Hermes's own updater refuses to go back to one.
_LEDGER = "session_admissions"


@dataclass(frozen=True)
class DatabaseTrial:
    messages: int
    no_way_back: str | None = None
    """This says why the old release cannot go on with the database once the new one has used it."""


def rehearse_database(profile: Profile, old_python: Path, new_python: Path, scratch: Path) -> DatabaseTrial:
    """The copy holds transcripts, so it does not outlive the call."""
    if not (profile.home / STATE_DB).exists():
        return DatabaseTrial(0)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(mode=0o700)
    try:
        (scratch / ".env").touch()
        back_up(profile.home / STATE_DB, copy := scratch / STATE_DB)
        messages = message_mark(copy)[0]
        if fault := _fault(new_python, scratch, "belay-new"):
            raise NeedsOperator(
                f"on a copy of {profile.home / STATE_DB}, the new Hermes {fault}; production is untouched, "
                "and `hermes-belay upgrade abort` drops this stage"
            )
        if fault := _fault(old_python, scratch, "belay-old"):
            return DatabaseTrial(messages, f"on a migrated copy of {STATE_DB}, the old Hermes {fault}")
        if _has_ledger(copy) and not _makes_ledger(old_python, scratch / "empty"):
            return DatabaseTrial(messages, f"the old Hermes does not know the table {_LEDGER} in {STATE_DB}")
        return DatabaseTrial(messages)
    finally:
        shutil.rmtree(scratch)


def _fault(python: Path, home: Path, session: str) -> str | None:
    before = message_mark(home / STATE_DB)[0]
    with opened(home / STATE_DB) as database:
        newest = database.execute(_NEWEST_SESSIONS).fetchall() if has_table(database, "sessions") else []
    question = {"read": [row[0] for row in newest], "write": session}
    try:
        if not run_snippet(python, _READ_AND_WRITE, question, hermes_home=home):
            return "did not keep a new message"
    except SnippetFailed as failure:
        return f"failed ({failure.cause})"
    left = message_mark(home / STATE_DB)[0] - 1
    return f"kept only {left} of {before} messages" if left < before else None


def _makes_ledger(python: Path, home: Path) -> bool:
    """An earlier rollback may have left the table in production's database, so that proves nothing."""
    home.mkdir()
    (home / ".env").touch()
    run_snippet(python, _READ_AND_WRITE, {"read": [], "write": "belay"}, hermes_home=home)
    return _has_ledger(home / STATE_DB)


def _has_ledger(file: Path) -> bool:
    with opened(file) as database:
        return has_table(database, _LEDGER)
