"""The database is written by each Hermes's own code, as its gateway does for a compaction and `!retry`."""

import pytest

from belay_upgrade.database import STATE_DB, opened
from belay_upgrade.install import run_snippet
from belay_upgrade.threads.archive import hand_history_back, keep_history

OPEN = "from hermes_state import SessionDB\ndb, result = SessionDB(), None\n"
COMPACT = """
for session in ("retried", "deleted"):
    db.create_session(session, "slack")
    for number in range(12):
        db.append_message(session, "user", f"question {number}")
        db.append_message(session, "assistant", f"aardvark {number}")
    db.archive_and_compact(session, [{"role": "user", "content": "summary", "api_content": "as it was sent"}])
    db.append_message(session, "user", "last question")
    db.append_message(session, "assistant", "last answer")
"""
RETRY = """
db.replace_messages("retried", db.get_messages_as_conversation("retried")[:-2])
db.append_message("retried", "user", "last question")
db.append_message("retried", "assistant", "better answer")
"""


@pytest.fixture
def run(tmp_path):
    return lambda hermes, code: run_snippet(hermes.python, OPEN + code, hermes_home=tmp_path)


def query(home, statement):
    with opened(home / STATE_DB) as database:
        return database.execute(statement).fetchall()


def test_a_retry_on_the_old_release_loses_only_the_retried_answer(old_hermes, new_hermes, run, tmp_path):
    rows = "SELECT role, content, active, compacted FROM messages WHERE session_id = 'retried' ORDER BY id"
    run(new_hermes, COMPACT)
    before, schema = query(tmp_path, rows), query(tmp_path, "SELECT name FROM sqlite_master")

    keep_history(tmp_path)
    run(old_hermes, RETRY)
    keep_history(tmp_path)  # as when a later cutover fails
    run(old_hermes, RETRY + "db.delete_session('deleted')")

    assert query(tmp_path, rows) == [*before[:-1], ("assistant", "better answer", 1, 0)]
    for table in ("messages", "belay_rewritten_messages"):
        assert query(tmp_path, f"SELECT * FROM {table} WHERE session_id = 'deleted'") == []

    hand_history_back(tmp_path)

    assert query(tmp_path, "SELECT api_content FROM messages WHERE content = 'summary'") == [
        ("as it was sent",)
    ]
    assert run(new_hermes, "result = len(db.search_messages('aardvark', limit=99))") == 12
    assert [name for (name,) in query(tmp_path, "SELECT name FROM sqlite_master") if "belay" in name] == []
    assert set(schema) <= set(query(tmp_path, "SELECT name FROM sqlite_master"))
