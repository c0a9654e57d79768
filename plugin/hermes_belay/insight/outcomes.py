"""Gives every stored request its outcome, in one pass over the store."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ..policy.outcome import ExitReason, RequestOutcome, RequestStatus, Standing, Why, standing_of
from ..store.liveness import is_alive
from ..store.paths import cancel_path
from .processes import loaded_plugins
from .selection import EVERYTHING, REQUESTS_NAMED, Selection

ATTENTION_SECONDS = 7 * 86_400
_TROUBLES = (RequestOutcome.FAILED, RequestOutcome.INTERRUPTED, RequestOutcome.ENDED)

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
_FACTS = f"""
SELECT id, CAST(profile AS TEXT), CAST(platform AS TEXT), updated_at, CAST(model_calls AS INTEGER), status,
    waiting_since IS NOT NULL, CAST(coalesce(end_reason, why, {_WHY_OF_LAST_TURN}, '') AS TEXT),
    CAST(successor AS TEXT)
FROM requests WHERE typeof(id) = 'text' AND id NOT GLOB '*[^ -~]*'
    AND started_at BETWEEN 0 AND 1e11 AND updated_at BETWEEN 0 AND 1e11
"""


class Found(NamedTuple):
    id: str
    profile: str
    platform: str
    updated_at: float
    model_calls: int
    standing: Standing
    successor: str | None

    def needs_attention(self, now: float) -> bool:
        outcome = self.standing.outcome
        is_recent_trouble = outcome in _TROUBLES and now - self.updated_at < ATTENTION_SECONDS
        return not self.successor and (outcome == RequestOutcome.WAITING or is_recent_trouble)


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
        of_turns = "id IN (SELECT request_id FROM turns WHERE {} = ?)"
        wanted: list[tuple[str, object]] = [
            (
                "(updated_at >= ? OR status IN ('running', 'continuing', 'waiting'))",
                selection.since if selection.since > EVERYTHING.since else None,
            ),
            ("started_at < ?", selection.until if selection.until < EVERYTHING.until else None),
            (of_turns.format("platform"), selection.platform),
            (f"id IN ({REQUESTS_NAMED})", selection.session),
            ("profile IN (SELECT value FROM json_each(?))", json.dumps([*profiles]) if profiles else None),
        ]
        given = {condition: value for condition, value in wanted if value is not None}
        found = self._where(" AND ".join(given) or "1", *given.values())
        found = [
            each for each in found if each.updated_at >= selection.since or each.standing.outcome.is_open
        ]
        return [self._following(each) if each.successor else each for each in found]

    def of(self, request_id: str) -> Found | None:
        return next(map(self._following, self._where("id = ?", request_id)), None)

    def _where(self, condition: str, *values: object) -> list[Found]:
        found = []
        rows = self._db.execute(f"{_FACTS} AND {condition} ORDER BY started_at DESC", values)
        for name, profile, platform, updated_at, model_calls, status, waits, why, successor in rows:
            is_running = name in self.running_turns
            standing = self._standing(
                status,
                why,
                is_alive=is_running or (status == RequestStatus.CONTINUING and profile in self._served),
                awaits_person=is_running and waits,
                is_cancelled=name in self._cancelled,
            )
            found.append(Found(name, profile, platform, updated_at, model_calls, standing, successor))
        return found

    def _following(self, request: Found) -> Found:
        """A request whose work a later one took over has that one's outcome."""
        last, seen = request, {request.id}
        while last.successor and last.successor not in seen:
            seen.add(last.successor)
            last = next(iter(self._where("id = ?", last.successor)), last)
        return request._replace(standing=last.standing)
