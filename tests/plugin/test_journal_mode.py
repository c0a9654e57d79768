import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import hermes_belay
from belay_upgrade.install import run_snippet
from hermes_belay.store.journal_mode import open_for_reading, set_journal_mode

# One SQLite is at hand, so its version is changed to stand for builds with and without the WAL-reset bug.
MODES = """
import pathlib, sqlite3, sys
folder, plugins, version = argument
sqlite3.sqlite_version_info = tuple(version)
sys.path.insert(0, plugins)
from hermes_belay.store.journal_mode import set_journal_mode
from hermes_state import SessionDB, apply_wal_with_fallback
SessionDB(pathlib.Path(folder, "state.db"))
for name in ("new.db", "old.db"):
    db = sqlite3.connect(f"{folder}/{name}")
    set_journal_mode(db, apply_wal_with_fallback)
    db.execute("CREATE TABLE more (x)")
result = [
    sqlite3.connect(f"{folder}/{name}").execute("PRAGMA journal_mode").fetchone()[0]
    for name in ("state.db", "new.db", "old.db")
]
"""
KILLED_IN_A_COMMIT = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.executemany("INSERT INTO t VALUES (?)", [["x" * 4000]] * 100)
os.kill(os.getpid(), 9)
"""


def writer(path, mode):
    db = sqlite3.connect(path, timeout=0, isolation_level=None)
    db.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE t (x); INSERT INTO t VALUES (1), (2), (3)")
    return closing(db)


@pytest.mark.parametrize(
    ("sqlite", "setting", "from_0_19_1"),
    [([3, 51, 3], "wal", "wal"), ([3, 50, 4], "wal", "delete"), ([3, 51, 3], "delete", "delete")],
)
def test_a_new_store_gets_the_mode_of_state_db_and_one_in_wal_keeps_it(
    hermes, tmp_path, sqlite, setting, from_0_19_1
):
    (tmp_path / "config.yaml").write_text(f"database: {{journal_mode: {setting}}}")
    argument = [str(tmp_path), str(Path(hermes_belay.__file__).parents[1]), sqlite]

    with writer(tmp_path / "old.db", "wal"):
        modes = run_snippet(hermes.python, MODES, argument, hermes_home=tmp_path)

    expected = from_0_19_1 if hermes.at_least("0.19.1") else "wal"
    assert modes == [expected, expected, "wal"]


@pytest.mark.parametrize(("mode", "synchronous"), [("wal", 1), ("delete", 2)])
def test_without_a_chooser_the_mode_stays_and_commits_are_safe(tmp_path, mode, synchronous):
    with writer(tmp_path / "db", mode) as db:
        set_journal_mode(db, None)

        assert db.execute("PRAGMA synchronous").fetchone() == (synchronous,)
        with closing(sqlite3.connect(tmp_path / "db")) as other:
            assert other.execute("PRAGMA journal_mode").fetchone() == (mode,)


def test_the_journal_that_stays_between_commits_is_small_and_undoes_nothing(tmp_path):
    with writer(tmp_path / "db", "delete") as db:
        set_journal_mode(db, None)
        db.execute("UPDATE t SET x = zeroblob(1000000)")
        db.execute("UPDATE t SET x = 7")

    assert 0 < (tmp_path / "db-journal").stat().st_size < 200_000
    with closing(open_for_reading(tmp_path / "db", 0)) as reader:
        assert reader.execute("SELECT sum(x) FROM t").fetchone() == (21,)


def test_writing_goes_on_when_an_older_plugin_switches_to_wal(tmp_path):
    with writer(tmp_path / "db", "delete") as db, closing(sqlite3.connect(tmp_path / "db")) as older:
        set_journal_mode(db, None)
        assert older.execute("PRAGMA journal_mode = WAL").fetchone() == ("wal",)

        db.execute("INSERT INTO t VALUES (4)")

        assert older.execute("SELECT count(*) FROM t").fetchone() == (4,)


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_slow_reader_does_not_block_the_plugin(tmp_path, mode):
    with writer(tmp_path / "db", mode) as db, closing(open_for_reading(tmp_path / "db", 0)) as reader:
        rows = reader.execute("SELECT x FROM t")
        assert next(rows) == (1,)

        db.execute("DELETE FROM t")

        assert list(rows) == [(2,), (3,)]


def test_a_reader_gives_up_on_a_locked_store(tmp_path):
    with writer(tmp_path / "db", "delete") as db:
        db.execute("BEGIN EXCLUSIVE")

        with pytest.raises(sqlite3.OperationalError, match="locked"):
            open_for_reading(tmp_path / "db", 0)


def test_a_store_can_be_read_after_a_crash_in_a_commit(tmp_path):
    with writer(tmp_path / "db", "delete"):
        killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_COMMIT, tmp_path / "db"])
    assert (killed.returncode, (tmp_path / "db-journal").exists()) == (-signal.SIGKILL, True)

    with closing(open_for_reading(tmp_path / "db", 0)) as reader:
        assert reader.execute("SELECT count(*) FROM t").fetchone() == (3,)
