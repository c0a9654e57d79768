"""Writes a `state.db` row by row, for sizes and damage that a real gateway cannot be made to write."""

import itertools
import json
import random
import sqlite3
from contextlib import closing, contextmanager

START = 1_780_000_000.0
_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS schema_version (version INTEGER);
INSERT INTO schema_version VALUES (16);
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, source TEXT, model_config TEXT,
    parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT, api_call_count INTEGER,
    user_id TEXT, model TEXT, input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER,
    cache_write_tokens INTEGER, estimated_cost_usd REAL, cost_status TEXT);
CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT,
    tool_call_id TEXT, tool_calls TEXT, timestamp REAL);
CREATE INDEX IF NOT EXISTS by_session ON messages (session_id, timestamp);
"""
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] So far. --- respond below, not the summary above ---"
EXHAUSTION = "You've reached the maximum number of tool-calling iterations allowed."


class Writer:
    def __init__(self, db):
        self.db = db
        self.now = START
        self._ids = itertools.count()

    def session(self, name, *, platform="slack", calls=0, parent=None, parent_ended_by=None, config=None):
        self.now += 1
        self.db.execute(
            "UPDATE sessions SET ended_at = ?, end_reason = ? WHERE id = ? AND ? IS NOT NULL",
            (self.now, parent_ended_by, parent, parent_ended_by),
        )
        columns = "id, source, model_config, parent_session_id, started_at, api_call_count"
        row = (name, platform, json.dumps(config), parent, self.now, calls)
        self.db.execute(f"INSERT INTO sessions ({columns}) VALUES (?, ?, ?, ?, ?, ?)", row)
        self.name = name

    def used(self, **columns):
        """Sets more columns of the session, such as its tokens."""
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self.db.execute(f"UPDATE sessions SET {assignments} WHERE id = ?", [*columns.values(), self.name])

    def row(self, role, content, call_id=None, calls=None):
        self.now += 1
        row = (self.name, role, content, call_id, calls, self.now)
        columns = "session_id, role, content, tool_call_id, tool_calls, timestamp"
        self.db.execute(f"INSERT INTO messages ({columns}) VALUES (?, ?, ?, ?, ?, ?)", row)

    def step(self, *uses, call_id=None, prefix=None):
        """Each use is a tool, its arguments and its result. Steps with one `prefix` have the same ids."""
        prefix = prefix or f"call_{next(self._ids):024}"
        ids = [call_id or f"{prefix}_{number}" for number in range(len(uses))]
        calls = [
            {"id": name, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
            for name, (tool, arguments, _) in zip(ids, uses, strict=True)
        ]
        self.row("assistant", "", calls=json.dumps(calls))
        for name, (_, _, result) in zip(ids, uses, strict=True):
            self.row("tool", json.dumps(result), name)

    def turn(self, steps, *, request="Please do this.", text="a line"):
        self.row("user", request)
        for number in range(steps - 1):
            self.step(("read_file", {"path": f"src/{number}.py"}, {"content": f"{self.now} {text}"}))
        self.row("assistant", "Done.")


@contextmanager
def writing(home):
    home.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.executescript(_TABLES)
        yield Writer(db)


def busy_bot(home, times=1):
    """815 sessions (or a multiple) with a mean near 29 calls: 41 reach 100, 13 reach 140 and 6 reach 150."""
    rng = random.Random(815)
    lengths = [
        *[150] * 6,
        *[144] * 7,
        *[115] * 28,
        *(min(int(rng.expovariate(1 / 24)) + 1, 99) for _ in range(774)),
    ]
    with writing(home) as writer:
        for number, calls in enumerate(rng.sample(lengths * times, 815 * times)):
            writer.session(f"session-{number}", calls=calls)
            writer.turn(calls, text="x = compute(y)\n" * 100)
            writer.now += 3000


def wasteful_bot(home, runs=559):
    """A job that fails every minute takes 73% of the steps; ten long turns take most of the rest."""
    with writing(home) as writer:
        for number in range(10):
            writer.session(f"thread-{number}", calls=41)
            writer.used(
                user_id=f"U{number % 2}",
                input_tokens=50_000,
                estimated_cost_usd=0.5 + number % 2,
                cost_status="estimated",
            )
            writer.turn(41)
            writer.now += 86_400
        for number in range(runs):
            writer.session(f"cron_3f2a9c_20260601_{number:06}", platform="cron", calls=2)
            writer.used(
                input_tokens=9000, output_tokens=1000, estimated_cost_usd=0.02, cost_status="estimated"
            )
            writer.row("user", "Check the inbox.")
            error = {"exit_code": 1, "output": f"10:{number % 60:02}:00 login failed"}
            writer.step(("terminal", {"command": "python inbox.py"}, error))
            writer.row("assistant", "I could not log in.")
    (home / "cron").mkdir()
    (home / "cron/jobs.json").write_text(json.dumps({"jobs": [{"id": "3f2a9c", "name": "Inbox watch"}]}))


def quiet_bot(home):
    """A job that runs every five minutes takes a third of the steps, and is silent in 877 of 890 runs."""
    with writing(home) as writer:
        for number in range(89):
            writer.session(f"thread-{number}", calls=40)
            writer.turn(40)
        for number in range(890):
            writer.now += 295
            writer.session(f"cron_3f2a9c_20260601_{number:06}", platform="cron", calls=2)
            writer.used(input_tokens=9000, estimated_cost_usd=0.02, cost_status="estimated")
            writer.row("user", "Check the inbox.")
            writer.step(("terminal", {"command": "python inbox.py"}, {"exit_code": 0, "output": ""}))
            writer.row(
                "assistant", "I could stay [SILENT], but there is mail." if number < 13 else "[SILENT]"
            )
    (home / "cron").mkdir(exist_ok=True)
    (home / "cron/jobs.json").write_text(json.dumps({"jobs": [{"id": "3f2a9c"}]}))
