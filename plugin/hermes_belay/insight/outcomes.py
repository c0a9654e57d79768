"""Gives every stored request its outcome, and counts them without reading each into Python."""

import json
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ..policy.outcome import (
    ATTENTION_SECONDS,
    ExitReason,
    RequestOutcome,
    RequestStatus,
    Standing,
    Why,
    is_trouble,
    standing_of,
)
from ..store.liveness import is_alive
from ..store.paths import cancel_path
from .processes import loaded_plugins
from .selection import EVERYTHING, REQUESTS_NAMED, Selection

ALL, ATTENTION, AT_WORK = "", "attention", "at_work"
"""A list of requests is one of these, or that of an outcome."""

# A released plugin stores no `why`, so it is read from the request's last turn of its own.
_WHY_OF_LAST_TURN = f"""(
    SELECT CASE
        WHEN exit_reason = '{ExitReason.ANSWERED}' AND 'report_not_found' = (
            SELECT tool FROM tool_calls WHERE turn_id = turns.id AND tool NOT IN ('checkpoint', 'todo')
              AND (outcome = 'found' OR tool = 'report_not_found') ORDER BY number DESC LIMIT 1
        ) THEN '{ExitReason.NOT_FOUND}'
        WHEN exit_reason IN ('yielded', 'question', 'checkpoint', 'reserve') AND status = 'done' AND (
            SELECT remaining != '[]' OR question != '' OR author = 'plugin' FROM checkpoints
            WHERE turn_id = turns.id ORDER BY rowid DESC LIMIT 1
        ) THEN CASE platform WHEN 'kanban' THEN '{Why.BLOCKED}' ELSE '{Why.REPLACED}' END
        ELSE exit_reason END
    FROM turns WHERE request_id = requests.id AND platform = requests.platform
      AND exit_reason IS NOT '{ExitReason.SUPPRESSED}' ORDER BY started_at DESC LIMIT 1
)"""
# The turn that answers a message in mid-work is also at work on the job.
_OPEN_TURNS = """
SELECT request_id, (SELECT successor FROM requests WHERE id = request_id), process_id
FROM turns WHERE ended_at IS NULL
"""
_WHY = f"CAST(coalesce(end_reason, why, {_WHY_OF_LAST_TURN}, '') AS TEXT)"
# The plus keeps SQLite from reading the whole table through the index of times.
_IS_VALID = "typeof(id) = 'text' AND started_at BETWEEN 0 AND 1e11 AND +updated_at BETWEEN 0 AND 1e11"
_FACTS = f"""
SELECT rowid, id, CAST(profile AS TEXT), CAST(platform AS TEXT), updated_at, status,
    waiting_since IS NOT NULL, {_WHY}, CAST(successor AS TEXT), sequel IS NOT NULL
FROM requests WHERE {{}} AND {_IS_VALID} AND id NOT GLOB '*[^ -~]*'
"""
_IN = "IN (SELECT value FROM json_each(?))"
# Most requests stand as their status and reason say, and those that are alike are taken together.
_IS_SPECIAL = f"(successor IS NOT NULL OR sequel IS NOT NULL OR status = 'continuing' OR id {_IN})"
_ALIKE = f"""
SELECT status, {_WHY}, (updated_at >= ?) + 2 * (updated_at >= ?), count(*), group_concat(rowid)
FROM requests WHERE {_IS_VALID} AND NOT {_IS_SPECIAL} AND {{}} GROUP BY 1, 2, 3
"""
_ORDERS = {"latest": "started_at DESC", "longest": "model_calls + 0 DESC, started_at DESC"}


class Where(NamedTuple):
    """A condition on the table of requests."""

    sql: str = "1"
    values: Sequence[object] = ()

    def also(self, sql: str, *values: object) -> "Where":
        return Where(f"{self.sql} AND {sql}", [*self.values, *values])


class Found(NamedTuple):
    row: int
    id: str
    profile: str
    platform: str
    updated_at: float
    standing: Standing
    successor: str | None
    needs_attention: bool
    carrier: str
    """The request whose outcome it has: itself, or its last successor."""


class Tally:
    """Knows which requests are on which list."""

    def __init__(self, where: Where) -> None:
        self.counts: Counter[str] = Counter()
        self._where = where
        self._rows: dict[str | None, list[str]] = defaultdict(list)

    def add(self, rows: str, count: int, lists: Sequence[str]) -> None:
        """`rows` are row ids with commas between them."""
        for name in lists:
            self.counts[name] += count
            self._rows[name].append(rows)

    def leave_out(self, rows: str) -> None:
        self._rows[None].append(rows)

    def where(self, name: str) -> Where:
        if name == ALL:
            return self._where.also(f"rowid NOT {_IN}", f"[{','.join(self._rows[None])}]")
        return Where(f"rowid {_IN}", [f"[{','.join(self._rows[name])}]"])


class Outcomes:
    def __init__(self, db: sqlite3.Connection, root_home: Path) -> None:
        self._db = db
        db.text_factory = partial(str, errors="replace")
        open_turns = db.execute(_OPEN_TURNS).fetchall()
        lives = cache(partial(is_alive, root_home))
        self.running_turns = Counter(
            name for *names, process in open_turns if lives(str(process)) for name in filter(None, names)
        )
        self._served = {process.profile for process in loaded_plugins(db, root_home)}
        self._cancelled: set[str] = set()
        with suppress(OSError):
            self._cancelled = {file.name for file in cancel_path(root_home, "any").parent.iterdir()}
        self._standing = cache(standing_of)

    def selected(self, selection: Selection = EVERYTHING, profiles: Collection[str] = ()) -> list[Found]:
        """The newest comes first. A request that is still open belongs to every period that reaches now."""
        found = self._following(self._where(where_of(selection, profiles)))
        return [each for each in found if each.updated_at >= selection.since or each.standing.outcome.is_open]

    def tally(self, where: Where, since: float = EVERYTHING.since) -> Tally:
        """Counts what `selected` would list."""
        tally, special = Tally(where), json.dumps([*self.running_turns, *self._cancelled])
        times = since, time.time() - ATTENTION_SECONDS
        groups = self._db.execute(_ALIKE.format(where.sql), [*times, special, *where.values])
        for status, why, age, count, rows in groups:
            is_recent, is_in_period = divmod(age, 2)
            outcome = self._standing(status, why, is_alive=False).outcome
            if is_in_period or outcome.is_open:
                lists = [ALL, outcome, *[ATTENTION] * _needs_attention(status, outcome, is_recent=is_recent)]
                tally.add(rows, count, lists)
            else:
                tally.leave_out(rows)
        for each in self._following(self._where(where.also(_IS_SPECIAL, special))):
            outcome = each.standing.outcome
            if each.updated_at >= since or outcome.is_open:
                is_at_work = outcome == RequestOutcome.RUNNING and not each.successor
                lists = [ALL, outcome, *[ATTENTION] * each.needs_attention, *[AT_WORK] * is_at_work]
                tally.add(str(each.row), 1, lists)
            else:
                tally.leave_out(str(each.row))
        return tally

    def rows(self, where: Where, order: str = "latest", count: int = -1, start: int = 0) -> list[int]:
        query = f"""
            SELECT rowid FROM requests WHERE {_IS_VALID} AND {where.sql}
            ORDER BY {_ORDERS.get(order, _ORDERS["latest"])} LIMIT ? OFFSET ?
        """
        return [row for (row,) in self._db.execute(query, [*where.values, count, start])]

    def in_rows(self, rows: Sequence[int]) -> list[Found]:
        found = {each.row: each for each in self._following(self._where(among(rows)))}
        return [found[row] for row in rows if row in found]

    def of(self, request_id: str) -> Found | None:
        return next(iter(self._following(self._where(Where("id = ?", [request_id])))), None)

    def _where(self, where: Where) -> list[Found]:
        found, recently = [], time.time() - ATTENTION_SECONDS
        rows = self._db.execute(f"{_FACTS.format(where.sql)} ORDER BY started_at DESC", where.values)
        for row, name, profile, platform, updated_at, status, waits, why, successor, has_sequel in rows:
            is_running = name in self.running_turns
            standing = self._standing(
                status,
                why,
                is_alive=is_running or (status == RequestStatus.CONTINUING and profile in self._served),
                awaits_person=is_running and waits,
                is_cancelled=name in self._cancelled,
            )
            needs_attention = not (successor or has_sequel) and _needs_attention(
                status, standing.outcome, is_recent=updated_at >= recently
            )
            found.append(
                Found(row, name, profile, platform, updated_at, standing, successor, needs_attention, name)
            )
        return found

    def _following(self, requests: list[Found]) -> list[Found]:
        """A request whose work another one carries has that one's outcome."""
        known, latest = {each.id: each for each in requests}, requests
        while missing := {each.successor for each in latest if each.successor} - known.keys():
            latest = self._where(Where(f"id {_IN}", [json.dumps([*missing])]))
            known |= {each.id: each for each in latest}

        def followed(request: Found) -> Found:
            last, seen = request, {request.id}
            while last.successor in known and last.successor not in seen:
                seen.add(last.successor)
                last = known[last.successor]
            return request._replace(standing=last.standing, carrier=last.id)

        return [followed(each) if each.successor else each for each in requests]


def where_of(selection: Selection = EVERYTHING, profiles: Collection[str] = ()) -> Where:
    wanted: list[tuple[str, object]] = [
        (
            "(updated_at >= ? OR status IN ('running', 'continuing', 'waiting'))",
            selection.since if selection.since > EVERYTHING.since else None,
        ),
        ("started_at < ?", selection.until if selection.until < EVERYTHING.until else None),
        ("id IN (SELECT request_id FROM turns WHERE platform = ?)", selection.platform),
        (f"id IN ({REQUESTS_NAMED})", selection.session),
        (f"profile {_IN}", json.dumps([*profiles]) if profiles else None),
    ]
    given = {condition: value for condition, value in wanted if value is not None}
    return Where(" AND ".join(given) or "1", [*given.values()])


def among(rows: Sequence[int]) -> Where:
    return Where(f"rowid {_IN}", [json.dumps(rows)])


def _needs_attention(status: str, outcome: RequestOutcome, *, is_recent: bool) -> bool:
    return outcome == RequestOutcome.WAITING or bool(is_recent and is_trouble(status, outcome))
