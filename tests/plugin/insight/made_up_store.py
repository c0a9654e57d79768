"""Writes a `belay.db` row by row, for sizes and dates that a test cannot wait for."""

import itertools
import json
import os
import random
import sqlite3
import time
import zlib
from collections import Counter
from contextlib import ExitStack, closing, contextmanager

from tests.plugin.insight import made_up_history

from hermes_belay import __version__, opening
from hermes_belay.store import names
from hermes_belay.store.liveness import LifeSign
from hermes_belay.store.paths import create_private, database_path
from hermes_belay.store.schema import migrate

_BLANKS = {"TEXT": "", "INTEGER": 0, "REAL": 0}
_STATUSES = {None: "running", "question": "waiting", "interrupted": "interrupted"}
_STATUSES |= dict.fromkeys(("request_budget", "dead_end", "no_progress", "not_found", "cancelled"), "ended")
_TOOLS = ["terminal"] * 4 + ["read_file"] * 3 + ["patch", "patch", "web_search"]


class Writer:
    def __init__(self, db, home, held):
        self.db, self._home, self._held = db, home, held
        self._ids = itertools.count()
        self._required = {}
        self.rng = random.Random(7)

    def insert(self, table, **values):
        if table not in self._required:
            columns = self.db.execute(f"PRAGMA table_info({table})")
            self._required[table] = {name: _BLANKS[kind] for _, name, kind, needed, *_ in columns if needed}
        values = self._required[table] | values
        marks = ", ".join("?" * len(values))
        self.db.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()])

    def living_process(self, **values):
        defaults = {"profile": "default", "plugin_version": __version__, "probes": "{}", "reachable": "{}"}
        self.insert("processes", id="alive", **(defaults | values))
        sign = LifeSign(self._home, "alive")
        sign.show(self._required["processes"] | defaults | values | {"id": "alive"})
        self._held.callback(os.close, sign._descriptor)

    def turn(self, steps, exit_reason="answered", *, at=None, outcomes=None, pace=6.0, **values):
        """With `outcomes`, a function of the step, its steps and calls are written too."""
        name, at = f"turn-{next(self._ids)}", at or time.time() - 60 - steps * pace
        request = values.setdefault("request_id", f"request-{name}")
        batches = steps - (exit_reason in ("answered", "yielded"))
        tools, ended = (
            self._steps(name, steps, batches, at, pace, outcomes) if outcomes else ({}, at + steps * pace)
        )
        defaults = {
            "profile": "default",
            "platform": "slack",
            "session_id": f"session-{name}",
            "mode": "enforce",
            "cause": "message",
            "allowance": 150,
            "max_streak": min(batches, 40),
            "tokens": steps * 21_000,
            "batches": batches,
            "parallel_batches": batches // 7,
            "tool_calls": batches + batches // 7,
            "calls_by_tool": json.dumps(tools),
        }
        times = {"started_at": at, "updated_at": ended, "ended_at": exit_reason and ended}
        self.insert("turns", id=name, steps=steps, exit_reason=exit_reason, **times, **(defaults | values))
        self._count_in_request(request, defaults | values, steps, exit_reason, at, ended)
        self.last = {"turn_id": name, "request_id": request, "at": ended}
        return self

    def _count_in_request(self, request, turn, steps, exit_reason, at, ended):
        """As a released plugin would: it stores no `why`."""
        if not self.db.execute("SELECT 1 FROM requests WHERE id = ?", (request,)).fetchone():
            place = {name: turn[name] for name in ("profile", "platform", "session_id")}
            self.insert("requests", id=request, started_at=at, limits='{"max_model_calls": 600}', **place)
        self.db.execute(
            "UPDATE requests SET model_calls = model_calls + ?, tool_calls = tool_calls + ?, "
            "tokens = tokens + ?, phases = phases + ?, updated_at = max(updated_at, ?) WHERE id = ?",
            (steps, turn["tool_calls"], turn["tokens"], turn["platform"] != "subagent", ended, request),
        )
        if turn["platform"] != "subagent":
            status = _STATUSES.get(exit_reason, "done")
            self.request(request, status=status, end_reason=exit_reason if status == "ended" else None)

    def request(self, name=None, **values):
        """Changes a request; by default, that of the last turn."""
        changes = ", ".join(f"{column} = ?" for column in values)
        update = f"UPDATE requests SET {changes} WHERE id = ?"
        self.db.execute(update, [*values.values(), name or self.last["request_id"]])
        return self

    def name(self, id, name):
        names.save(self.db, "default", "slack", id, name)

    def asked_in(self, chat, user):
        origin = {"platform": "slack", "chat_id": chat, "thread_id": "1780000000.000100", "user_id": user}
        return self.request(origin=json.dumps(origin))

    def asked(self, words, person="Alice", channel="#general", *turn, before="", **values):
        """A request as today's plugin records it, with its message in Hermes's history."""
        number = next(self._ids)
        self.turn(*turn or [2], **{"at": time.time() - 9000 + number} | values)
        return self.began_with(words, person, channel, before)

    def began_with(self, words, person="Alice", channel="#general", before="", request=None):
        self.last["request_id"] = request = request or self.last["request_id"]
        query = "SELECT session_id, started_at FROM requests WHERE id = ?"
        message = f"[{person}] {before}{words}"
        with made_up_history.writing(self._home) as history:
            session, history.now = self.db.execute(query, (request,)).fetchone()
            history.session(session)
            history.row("user", message)
        chat, user = f"C{zlib.crc32(channel.encode())}", f"U{zlib.crc32(person.encode())}"
        self.name(chat, channel)
        self.name(user, person)
        return self.asked_in(chat, user).request(opening=opening.fingerprint(message, words))

    def checkpoint(self, step, decision, done, remaining, evidence=(), question=""):
        lists = {"done": json.dumps(done), "remaining": json.dumps(remaining)}
        lists |= {"evidence": json.dumps(evidence), "question": question}
        self.insert(
            "checkpoints", id=str(next(self._ids)), step=step, decision=decision, **self.last, **lists
        )
        return self

    def event(self, step, kind, name="", action=None, detail=None):
        place = {"turn_id": self.last["turn_id"], "at": self.last["at"], "step": step}
        self.insert("events", **place, kind=kind, name=name, action=action, detail=detail, applied=1)
        return self

    def _steps(self, name, steps, batches, at, pace, outcomes):
        tools = Counter()
        for step in range(1, steps + 1):
            self.insert("steps", turn_id=name, step=step, started_at=at)
            if step <= batches:
                outcome = outcomes(step)
                tool = "search_slack" if outcome == "empty" else self.rng.choice(_TOOLS)
                hashes = {"arguments_hash": str(step), "result_hash": str(step), "outcome": outcome}
                self.insert("tool_calls", turn_id=name, number=step, step=step, tool=tool, **hashes)
                tools[tool] += 1
            at += pace * self.rng.uniform(0.3, 1.7)
        return tools, at

    def mostly_fine(self, _step):
        return self.rng.choices(["found", "error"], [9, 1])[0]


@contextmanager
def writing(home):
    """A process that it calls living stays so until the block ends; each write is visible at once."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.yaml").touch()
    create_private(database_path(home))
    with closing(sqlite3.connect(database_path(home), isolation_level=None)) as db, ExitStack() as held:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        migrate(db)
        yield Writer(db, home, held)


def busy_month(writer, turns):
    rng, now = writer.rng, time.time()
    rare = ["yielded", "question", "not_found", "dead_end", "interrupted", "provider_error"]
    writer.db.execute("BEGIN")
    for number in range(turns):
        steps = min(int(rng.lognormvariate(2.2, 1.1)) + 1, rng.randint(100, 147))
        reason = "yielded" if steps > 100 else rng.choices(["answered", *rare], [86, 4, 3, 2, 1, 3, 1])[0]
        at = now - 3600 - (turns - number) / turns * 30 * 86_400
        is_shown = steps > 100 or number > turns - 30
        writer.turn(steps, reason, at=at, outcomes=writer.mostly_fine if is_shown else None)
    writer.db.execute("COMMIT")


def showcase(writer):
    """One request in three phases with two children, a dead end, and two turns under way."""
    fine, start = writer.mostly_fine, time.time() - 5 * 3600
    request = {"request_id": "launch", "session_id": "20260730_091502_7f3a1c", "outcomes": fine}
    child = {**request, "cause": "subagent", "platform": "subagent", "allowance": 50}
    writer.turn(62, "yielded", at=start, **request).event(41, "intervention", "checkpoint", "advise")
    writer.checkpoint(41, "finish", ["market research"], ["two reports", "app", "deployment"])
    writer.checkpoint(61, "yield", ["research", "both reports"], ["app", "deployment", "screenshot"])
    writer.turn(108, "yielded", at=writer.last["at"] + 2, cause="phase", compressions=1, **request)
    writer.event(66, "compression")
    for step, left in ((41, "API routes"), (82, "tests")):
        writer.event(step, "intervention", "checkpoint", "advise").checkpoint(step, "finish", [], [left])
    writer.checkpoint(107, "yield", ["app builds, tests pass"], ["deployment", "screenshot"])
    writer.event(105, "alert", "allowance_70", detail="A slack turn has used 105 of its 150 steps.")
    ended = writer.last["at"]
    writer.turn(31, at=start + 450, **child)
    writer.turn(
        14,
        "not_found",
        at=start + 455,
        **(child | {"outcomes": lambda step: "empty" if step > 4 else "found"}),
    )
    writer.event(8, "intervention", "dead_end", "advise").event(10, "intervention", "dead_end", "refuse")
    writer.turn(27, at=ended + 2, cause="phase", **request)
    writer.living_process()
    writer.turn(112, None, process_id="alive", outcomes=fine)
    writer.event(105, "alert", "allowance_70", detail="A slack turn has used 105 of its 150 steps.")
    writer.turn(12, None, process_id="alive", outcomes=lambda step: "empty", platform="cron")
