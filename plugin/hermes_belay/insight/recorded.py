"""Reads turns as the plugin recorded them."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..policy.cost import Cost
from ..policy.outcome import ExitReason
from ..store.liveness import is_alive
from .figures import RUNNING, SeenCall, Turn, read_steps
from .selection import EVERYTHING, REQUESTS_NAMED, Selection
from .spread import Spread

# The plus keeps SQLite from reading the whole table through the index of times.
_IS_VALID = """steps BETWEEN 0 AND 1e6 AND +started_at BETWEEN 0 AND 1e11
AND ifnull(allowance, 0) BETWEEN 0 AND 1e15 AND typeof(request_id) = 'text'"""
_TURNS = f"SELECT rowid, *, {_IS_VALID} AS valid FROM turns"
_CALLS = """
SELECT step, tool, mutating, arguments_hash, result_hash, outcome FROM tool_calls
WHERE turn_id = ? AND NOT nested ORDER BY number
"""
_CHECKPOINTS = "SELECT * FROM checkpoints WHERE turn_id = ? ORDER BY at"
_STEP_TIMES = "SELECT started_at FROM steps WHERE turn_id = ? ORDER BY step"
_KINDS_OF_CALL = ("priced", "included", "unpriced")
_CHECKPOINT_LISTS = ("done", "remaining", "evidence")


class Recorded:
    """Reads the selected turns of an open store."""

    def __init__(
        self,
        db: sqlite3.Connection,
        root_home: Path,
        selection: Selection = EVERYTHING,
        profiles: Collection[str] = (),
    ) -> None:
        self.db = db
        db.text_factory = partial(str, errors="replace")  # or one bad byte would fail the whole query
        self.is_alive = cache(partial(is_alive, root_home))
        self._malformed: set[object] = set()
        self._where, self._values = _conditions(selection, profiles)

    @property
    def malformed_rows(self) -> int:
        """Only the rows that have been asked for are counted."""
        return len(self._malformed)

    def select(self, columns: str, rest: str = "", *values: object) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM turns WHERE {self._where} AND {_IS_VALID} {rest}"
        return self.db.execute(query, [*self._values, *values])

    def select_with_requests(self, columns: str, rest: str = "") -> sqlite3.Cursor:
        """A column is one of `turn` or of `request`."""
        turns = f"SELECT * FROM turns WHERE {self._where} AND {_IS_VALID}"
        joined = f"({turns}) AS turn LEFT JOIN requests AS request ON request.id = request_id"
        return self.db.execute(f"SELECT {columns} FROM {joined} {rest}", self._values)

    def spread(self) -> Spread:
        spread = Spread()
        owner_if_open = "CASE WHEN exit_reason IS NULL THEN process_id END"
        hour = f"CAST((started_at + {spread.offset}) / 3600 AS INTEGER)"
        exits = self.select(f"{hour}, exit_reason, {owner_if_open}, count(*)", "GROUP BY 1, 2, 3")
        for at, reason, process_id, count in exits:
            spread.add_exits(at, str(reason or self.exit_of_open(process_id)), count)
        invalid = f"CASE WHEN {_IS_VALID} THEN NULL ELSE rowid END"
        query = (
            f"SELECT steps, allowance, {invalid}, count(*) FROM turns WHERE {self._where} GROUP BY 1, 2, 3"
        )
        for steps, allowance, row_id, count in self.db.execute(query, self._values):
            if row_id is None:
                spread.add_lengths(steps, allowance, count)
            else:
                self._malformed.add(row_id)
        return spread

    def latest(self, limit: int, *, longest: bool = False) -> Iterator[Turn]:
        """No query stays open while the caller prints, so a pager that waits holds no lock."""
        order = "steps DESC, started_at DESC" if longest else "started_at DESC"
        query = f"SELECT rowid FROM turns WHERE {self._where} ORDER BY {order} LIMIT ?"
        for row_id in [each for (each,) in self.db.execute(query, [*self._values, limit or -1])]:
            yield from self._turns(self.db.execute(f"{_TURNS} WHERE rowid = ?", (row_id,)).fetchall())

    def running(self) -> list[Turn]:
        rows = self.select("rowid, *, 1 AS valid", "AND ended_at IS NULL").fetchall()
        return list(self._turns(row for row in rows if self.is_alive(row["process_id"])))

    def of_request(self, request_id: str, limit: int) -> list[Turn]:
        """Returns all turns of a request, selected or not: a child has another platform than its parent."""
        query = f"{_TURNS} WHERE request_id = ? ORDER BY started_at LIMIT ?"
        return list(self._turns(self.db.execute(query, (request_id, limit))))

    def alerts(self, limit: int) -> list[dict[str, Any]]:
        """Returns the alerts, newest first."""
        turn = f"SELECT request_id FROM turns WHERE turns.id = turn_id AND {self._where}"
        query = f"""
            SELECT at + 0 AS at, name, detail, ({turn}) AS request_id FROM events
            WHERE kind = 'alert' AND request_id IS NOT NULL ORDER BY id DESC LIMIT ?
        """
        return [dict(row) for row in self.db.execute(query, [*self._values, limit]) if _fits_json(row)]

    def alerts_of(self, request_id: str) -> list[str]:
        query = """
            SELECT CAST(detail AS TEXT) FROM events JOIN turns ON turns.id = turn_id
            WHERE request_id = ? AND kind = 'alert' AND detail IS NOT NULL ORDER BY events.id
        """
        return [detail for (detail,) in self.db.execute(query, (request_id,))]

    def exit_of_open(self, process_id: str) -> str:
        """Nobody is left to close the turn of a process that was killed."""
        return RUNNING if self.is_alive(str(process_id)) else ExitReason.KILLED

    def _turns(self, rows: Any) -> Iterator[Turn]:
        for row in rows:
            try:
                if not (row["valid"] and _fits_json(row)):
                    raise ValueError(row["id"])
                yield self._turn(row)
            except (TypeError, ValueError, AttributeError):
                self._malformed.add(row["rowid"])

    def _turn(self, row: sqlite3.Row) -> Turn:
        events = self._rows_of(row, "SELECT * FROM events WHERE turn_id = ? ORDER BY id")
        by_tool = {str(tool): int(count) for tool, count in json.loads(row["calls_by_tool"]).items()}
        texts = ("id", "request_id", "profile", "platform", "session_id", "mode")
        counts = ("steps", "max_streak", "tool_calls", "batches", "compressions", "tokens", "provider_errors")
        plain: dict[str, Any] = {name: str(row[name]) for name in texts} | {n: int(row[n]) for n in counts}
        return Turn(
            **plain,
            started_at=row["started_at"],
            seconds=round(max((row["ended_at"] or row["updated_at"]) - row["started_at"], 0), 3),
            exit_reason=str(row["exit_reason"] or self.exit_of_open(row["process_id"])),
            allowance=row["allowance"],
            calls_by_tool=dict(sorted(by_tool.items(), key=lambda item: -item[1])),
            single_call_batches=row["batches"] - row["parallel_batches"],
            cost=Cost(float(row["dollars"]), *(int(row[f"{kind}_calls"]) for kind in _KINDS_OF_CALL)),
            parent_turn_id=row["parent_turn_id"],
            started_by=row["cause"],
            model_seconds=round(row["model_seconds"], 3),
            tool_seconds=round(row["tool_seconds"], 3),
            checkpoints=[_checkpoint(each) for each in self._rows_of(row, _CHECKPOINTS)],
            compressed_after=[event["step"] for event in events if event["kind"] == "compression"],
            provider_statuses=[*dict.fromkeys(filter(None, map(_status, events)))],
            interventions=[_intervention(event) for event in events if event["kind"] == "intervention"],
            trail=read_steps(int(row["steps"]), (SeenCall(*call) for call in self._rows_of(row, _CALLS))),
            step_times=[float(at) for (at,) in self._rows_of(row, _STEP_TIMES)],
        )

    def _rows_of(self, turn: sqlite3.Row, query: str) -> list[sqlite3.Row]:
        rows = self.db.execute(query, (turn["id"],)).fetchall()
        if not all(map(_fits_json, rows)):
            raise ValueError(turn["id"])
        return rows


def _fits_json(row: sqlite3.Row) -> bool:
    """SQLite takes any value in any column, also values that JSON cannot hold."""
    return not any(isinstance(value, bytes) or value in (math.inf, -math.inf) for value in row)


def _conditions(selection: Selection, profiles: Collection[str]) -> tuple[str, list[object]]:
    in_session = f"request_id IN ({REQUESTS_NAMED})"
    wanted: list[tuple[str, object]] = [
        ("started_at >= ?", selection.since if selection.since > EVERYTHING.since else None),
        ("started_at < ?", selection.until if selection.until < EVERYTHING.until else None),
        ("platform = ?", selection.platform),
        (in_session, selection.session),
        ("profile IN (SELECT value FROM json_each(?))", json.dumps([*profiles]) if profiles else None),
    ]
    given = {condition: value for condition, value in wanted if value is not None}
    return " AND ".join(given) or "1", list(given.values())


def _checkpoint(row: sqlite3.Row) -> dict[str, Any]:
    plain = {name: row[name] for name in ("step", "at", "decision", "author", "next_step", "question")}
    return plain | {name: [*map(str, json.loads(row[name]))] for name in _CHECKPOINT_LISTS}


def _status(event: sqlite3.Row) -> int | None:
    is_known = event["kind"] == "provider_error" and str(event["detail"]).isdecimal()
    return int(event["detail"]) if is_known else None


def _intervention(row: sqlite3.Row) -> dict[str, Any]:
    return {
        "step": row["step"],
        "rule": row["name"],
        "action": row["action"],
        "applied": bool(row["applied"]),
    }
