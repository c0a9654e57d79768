"""The store's format, and what happens when many use it."""

import errno
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from hermes_belay.host.money.ledger import Ledger
from hermes_belay.host.registry import Requests
from hermes_belay.host.request import LiveRequest
from hermes_belay.policy.lifecycle import Stage, State
from hermes_belay.store import checkpoints, names, posts, requests, retention
from hermes_belay.store.paths import cancel_path, create_private, database_path
from hermes_belay.store.reader import reading
from hermes_belay.store.requests import RequestRow
from hermes_belay.store.schema import migrate
from hermes_belay.store.writer import Store, Unavailable, upsert


def open_store(home):
    return Store(home, lambda _: None)


def a_request(store, name="r", age=0):
    then = time.time() - age
    request = LiveRequest(store, RequestRow(name, "default", "slack", "s", "key", then, then, "{}"))
    assert request.commit()
    return request


def test_fifty_threads_in_two_processes_lose_no_count(tmp_path):
    """Each connection stands for a process."""
    first = a_request(open_store(tmp_path))
    copies = [first, LiveRequest(open_store(tmp_path), first.row)]

    def spend(number):
        for _ in range(20):
            copies[number % 2].charge(model_calls=1, tokens=3)
            copies[number % 2].sync()

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(spend, range(50)))
    for request in (*copies, first):
        request.commit()
    assert (first.row.model_calls, first.row.tokens) == (1000, 3000)


def test_half_an_emoji_spoils_no_write(tmp_path):
    store = open_store(tmp_path)
    request = a_request(store)
    request.defer(posts.save, posts.Post("p", "r", "Nice \ud83d work", 1.0))
    request.set_session("\ud83d")
    assert request.commit()
    assert [post.text for post in store.commit(posts.owed_by, "default", 2.0)] == ["Nice ? work"]


def test_what_was_counted_while_the_store_was_locked_is_written_afterwards(tmp_path):
    request = a_request(open_store(tmp_path))
    with closing(sqlite3.connect(database_path(tmp_path), isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        request.charge(model_calls=7)
        assert not request.commit()
    assert request.commit()
    with reading(tmp_path) as db:
        assert requests.find(db, "r").model_calls == 7


def test_another_programs_database_is_left_alone(tmp_path):
    database_path(tmp_path).parent.mkdir()
    with closing(sqlite3.connect(database_path(tmp_path))) as db:
        db.execute("CREATE TABLE theirs (x)")
    before = database_path(tmp_path).read_bytes()
    with pytest.raises(Unavailable, match="another program"):
        open_store(tmp_path).commit(requests.where, "1")
    assert database_path(tmp_path).read_bytes() == before


def test_an_older_plugin_goes_on_with_a_newer_store(tmp_path):
    store = open_store(tmp_path)
    a_request(store)
    store.commit(
        lambda db: db.execute("ALTER TABLE requests ADD COLUMN later TEXT").execute(
            "PRAGMA user_version = 99"
        )
    )
    a_request(open_store(tmp_path), "second")
    assert store.commit(lambda db: db.execute("PRAGMA user_version").fetchone()[0]) == 99


def test_format_1_opens_whole(tmp_path):
    """`belay-1.sql` is a dump of a store that a real gateway wrote. It is never to be edited."""
    database_path(tmp_path).parent.mkdir()
    with closing(sqlite3.connect(database_path(tmp_path))) as db:
        db.executescript(Path(__file__).with_name("belay-1.sql").read_text())
    store = open_store(tmp_path)
    [request] = store.commit(requests.where, "1")
    assert (request.model_calls, request.phases) == (4, 2)
    assert store.commit(checkpoints.of_request, request.id)[0].remaining == ("the second half",)
    assert store.commit(posts.owed_by, "default", time.time()) == []
    a_request(store)


def test_format_2_opens_whole_and_its_open_requests_know_what_is_due(tmp_path):
    """`belay-2.sql` is a dump too, taken after a crash. It is never to be edited."""
    database_path(tmp_path).parent.mkdir()
    with closing(sqlite3.connect(database_path(tmp_path))) as db:
        db.executescript(Path(__file__).with_name("belay-2.sql").read_text())
        [(nonce,)] = db.execute("SELECT nonce FROM continuations WHERE state = 'asked'")
    store = open_store(tmp_path)
    found = Requests(store, Ledger(store))
    stored = [found.of(row) for row in store.commit(requests.where, "1 ORDER BY started_at")]
    assert [each.state.stage for each in stored] == [Stage.DONE, Stage.WAITING, Stage.ASKED, Stage.NEXT_PHASE]
    assert found.by_nonce(nonce) is stored[2]
    assert [(each.brief.plan, each.brief.milestones) for each in stored[1:]] == [(["the second half"], 1)] * 3


def test_old_requests_are_pruned_with_all_that_hangs_on_them(tmp_path):
    store = open_store(tmp_path)
    for name in ("old", "new"):
        store.commit(posts.save, posts.Post(name, a_request(store, name).id, "Hello.", 1.0))
    store.commit(lambda db: db.execute("UPDATE requests SET updated_at = 5 WHERE id = 'old'"))
    for name in ("Old", "New"):
        store.commit(names.save, "default", "slack", name, name)
    store.commit(lambda db: db.execute("UPDATE names SET at = -1e6 WHERE id = 'Old'"))
    store.commit(retention.prune, tmp_path, "another profile", 10)
    assert len(store.commit(requests.where, "1")) == 2
    store.commit(retention.prune, tmp_path, "default", 10)
    assert [each.request_id for each in store.commit(posts.owed_by, "default", 2.0)] == ["new"]
    assert store.commit(names.read) == {"slack:New": "New"}


def test_every_upsert_names_the_key_of_its_table():
    """SQLite before 3.35, as in Debian 11 and RHEL 9, takes no other kind."""
    with closing(sqlite3.connect(":memory:")) as db:
        migrate(db)
        statements = []
        db.set_trace_callback(statements.append)
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if table == "continuations":  # only an older plugin writes it
                continue
            columns = dict(db.execute("SELECT name, pk FROM pragma_table_info(?)", [table]))
            upsert(db, table, dict.fromkeys(columns, 1))
            assert f"ON CONFLICT ({', '.join(filter(columns.get, columns))})" in statements[-1]


def test_a_cancel_folder_that_cannot_be_read_cancels_nothing(tmp_path, monkeypatch):
    """As when root has made it. Every step looks there, so an error would switch the rules off."""
    store = open_store(tmp_path)
    request = a_request(store)
    create_private(cancel_path(tmp_path, request.id))
    assert request.is_cancelled

    def refusing(call):
        def refuse(path, *arguments, **options):
            if "cancel" in Path(path).parts:
                raise PermissionError(errno.EACCES, "Permission denied")
            return call(path, *arguments, **options)

        return refuse

    for name in ("stat", "lstat", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))

    assert not request.is_cancelled
    store.commit(retention.prune, tmp_path, "default", time.time() + 1)
    assert store.commit(requests.where, "1") == []


def test_a_request_that_another_process_has_ended_stays_ended(tmp_path):
    here = a_request(open_store(tmp_path))
    there = LiveRequest(open_store(tmp_path), here.row)
    there.enter(State(Stage.ENDED, "request_budget"))
    there.commit()
    here.enter(State(Stage.DONE))
    here.commit()
    assert (here.row.status, here.row.end_reason) == ("ended", "request_budget")


@pytest.mark.parametrize("is_ended_there", [False, True])
def test_reading_the_others_share_writes_nothing_and_gives_the_same_total(tmp_path, is_ended_there):
    here = a_request(store := open_store(tmp_path))
    there = LiveRequest(open_store(tmp_path), here.row)
    there.charge(model_calls=5, tokens=50)
    there.enter(State(Stage.ENDED, "request_budget")) if is_ended_there else there.set_session("another")
    there.commit()
    here.charge(model_calls=2, tool_calls=1)
    here.enter(State(Stage.WAITING))
    changes = store.commit(lambda db: db.total_changes)

    here.read_others()
    here.read_others()

    assert store.commit(lambda db: db.total_changes) == changes
    read = here.row
    assert (read.model_calls, read.tool_calls, read.tokens) == (7, 1, 50)
    assert read.status == ("ended" if is_ended_there else "waiting")
    assert here.commit()
    assert here.row == read._replace(updated_at=here.row.updated_at)
