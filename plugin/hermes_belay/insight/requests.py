"""Describes requests, for `hermes-belay requests` and the dashboard."""

import math
import re
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

from ..errors import BadInput
from ..policy.cost import UNPRICED
from ..policy.failure import job_of
from ..policy.outcome import ExitReason, RequestOutcome, RequestStatus
from ..store import checkpoints, names, requests
from ..store.paths import cancel_path, create_private, is_cancelled, profile_home
from ..store.requests import RequestRow
from ..wording import outcomes
from . import search
from .outcomes import Found, Outcomes, Where, where_of
from .spending import job_titles
from .stored_values import as_object
from .subjects import Asked, Subject, Subjects

_AT_ONCE = 200
_USED = ("model_calls", "tool_calls", "tokens", "subagents", "phases")
_TOTALS = ("steps", "tool_calls", "tokens", "compressions")
_TURNS = f"""
SELECT count(*) AS turns, {", ".join(f"total({name}) AS {name}" for name in _TOTALS)}
FROM turns WHERE request_id = ?
"""
_SESSIONS = "SELECT DISTINCT CAST(session_id AS TEXT) FROM turns WHERE request_id = ?"
_REPORTED_NOT_FOUND = """
SELECT 1 FROM turns WHERE request_id = ? AND (
    exit_reason IN ('not_found', 'dead_end')
    OR EXISTS (SELECT 1 FROM events WHERE turn_id = turns.id AND kind = 'not_found')
)
"""
_LAST_AT = "SELECT max(updated_at + 0) FROM turns WHERE request_id = ?"
_FIRST_SESSION = "SELECT CAST(session_id AS TEXT) FROM turns WHERE request_id = ? ORDER BY started_at LIMIT 1"
_TAKEN_UP_BY = """
SELECT CAST(id AS TEXT) FROM (
    SELECT id, successor, sequel FROM requests WHERE session_key = :key AND started_at < :at
    ORDER BY started_at DESC LIMIT 100
) WHERE :id IN (successor, sequel)
"""
# A message in mid-work has a turn of its own, in which the job may fail.
_LAST_PROVIDER_ERROR = """
SELECT CAST(detail AS TEXT), CAST(name AS TEXT) FROM events JOIN turns ON turns.id = turn_id
WHERE kind = 'provider_error' AND exit_reason = 'provider_error' AND request_id IN (
    SELECT :id UNION
    SELECT id FROM requests WHERE session_key = :key AND session_key != '' AND successor = :id
) ORDER BY events.id DESC LIMIT 1
"""
_SLACK_PLACE = re.compile(r"[A-Z\d]+/p\d*")


class Requests:
    """Use it in a `with` block."""

    def __init__(self, db: sqlite3.Connection, root_home: Path) -> None:
        self.outcomes = Outcomes(db, root_home)
        self._db = db
        self._root_home = root_home
        self._names = names.read(db)
        self._subjects = Subjects(root_home, self._names)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._subjects.__exit__()

    def listed(
        self,
        profiles: Collection[str],
        limit: int,
        *,
        closed_too: bool,
        only: Collection[str] = (),
        typed: str = "",
    ) -> list[dict[str, Any]]:
        """`only` names outcomes, and `typed` is a search."""

        def is_wanted(request: Found) -> bool:
            if only:
                return request.standing.outcome in only
            is_open = request.standing.outcome.is_open and not request.successor
            return closed_too or is_open or request.id in self.outcomes.running_turns

        rows = self.matching(where_of(profiles=profiles), typed)
        batches = iter(lambda: [*islice(rows, _AT_ONCE)], [])
        found = (each for batch in batches for each in self.outcomes.in_rows(batch))
        return [self.summary(self._row(each.id)) for each in islice(filter(is_wanted, found), limit or None)]

    def matching(self, where: Where, typed: str) -> Iterator[int]:
        """Yields rows, the newest first. Only what is shown is searched, so no secret or file's text is."""
        terms = search.terms_of(typed)
        for term in terms:
            sql, values = search.narrowing(self._db, self._subjects, self._names, self._job_names, term)
            where = where.also(sql, *values)
        for number in self.outcomes.rows(where):
            text = (
                "".join(map(self._searched, requests.where(self._db, "rowid = ?", number))) if terms else ""
            )
            if all(term in text for term in terms):
                yield number

    def named(self, beginning: str) -> RequestRow:
        name = beginning.strip().lower()
        found = requests.where(self._db, "id = ?", beginning)
        found = found or requests.where(self._db, "instr(id, ?) = 1 LIMIT 2", name)
        if not found or not name:
            raise BadInput(
                f"no request's id begins with {beginning!r}; `hermes-belay requests list --all` has them"
            )
        if len(found) > 1:
            raise BadInput(f"several requests' ids begin with {beginning!r}; give more of the id")
        return found[0]

    def headline(self, request: Found) -> dict[str, Any]:
        """Says what the request was about, who asked, and how it stands."""
        row = self._row(request.id)
        totals = self._db.execute(_TURNS, (row.id,)).fetchone()
        origin, subject = _origin(row), self._subject(row)
        return {
            "id": row.id,
            "profile": request.profile,
            "platform": request.platform,
            "session_id": str(row.session_id),
            "started_at": row.started_at,
            "outcome": request.standing.outcome,
            "outcome_text": outcomes.WORDS[request.standing.outcome],
            "reason": self._reason(request, row),
            "needs_attention": request.needs_attention,
            **self._links(row),
            "title": subject.title,
            **self._who_and_where(row, subject),
            "thread_url": _thread_url(origin),
            **_cost_of(row),
            "totals": {name: int(_finite(totals[name])) for name in ("turns", *_TOTALS)},
        }

    def summary(self, row: RequestRow) -> dict[str, Any]:
        if not (request := self.outcomes.of(row.id)):
            raise BadInput(f"the stored row of request {row.id} is malformed")
        running = self.outcomes.running_turns[row.id]
        status = RequestStatus.RUNNING if running and row.status != RequestStatus.ENDED else str(row.status)
        if status == RequestStatus.RUNNING and not running:  # its process has died
            status = RequestStatus.INTERRUPTED
        is_open = request.standing.outcome.is_open and not request.successor
        log = profile_home(self._root_home, request.profile) / "logs" / "errors.log"
        minutes, saved = 0.0, []
        with suppress(TypeError, ValueError):  # one malformed value must not hide the request
            minutes = _finite(row.seconds_at(time.time() if is_open else row.updated_at) / 60)
            saved = checkpoints.of_request(self._db, row.id)
        return {
            **self.headline(request),
            "origin": as_object(row.origin) or None,
            "status": status,
            "end_reason": row.end_reason,
            "cancelled": is_cancelled(self._root_home, row.id),
            "running_turns": running,
            "used": {name: getattr(row, name) for name in _USED}
            | {"minutes": round(minutes, 2), "cost": _cost_of(row)["cost"]},
            "limits": as_object(row.limits),
            "checkpoints": list(map(asdict, saved)),
            "not_found": self._not_found(row, request),
            "log": str(log) if request.standing.outcome == RequestOutcome.FAILED else None,
        }

    def cancel(self, row: RequestRow) -> None:
        create_private(cancel_path(self._root_home, row.id))
        self.outcomes = Outcomes(self._db, self._root_home)

    def _row(self, request_id: str) -> RequestRow:
        if not (row := requests.find(self._db, request_id)):
            raise BadInput(f"request {request_id} has just been pruned; try again")
        return row

    @cached_property
    def _job_names(self) -> dict[str, str]:
        homes = [self._root_home, *self._root_home.glob("profiles/*")]
        return {job: name for home in homes for job, name in job_titles(home).items()}

    def _subject(self, row: RequestRow) -> Subject:
        """A cron run's message is mostly Hermes's, so the job's name says more."""
        (session,) = self._db.execute(_FIRST_SESSION, (row.id,)).fetchone() or (row.session_id,)
        if row.platform == "cron" and (name := self._job_names.get(job_of(str(session)))):
            return Subject(name)
        is_shared = bool(row.origin) and ":dm:" not in str(row.session_key)
        place = str(row.profile), str(row.platform), str(session), row.started_at
        return self._subjects.of(Asked(*place, row.opening, is_shared))

    def _who_and_where(self, row: RequestRow, subject: Subject) -> dict[str, str | None]:
        person, chat = (_origin(row).get(name) for name in ("user_id", "chat_id"))
        return {
            "asked_by": self._names.get(f"{row.platform}:{person}") or subject.sender or person,
            "channel": self._names.get(f"{row.platform}:{chat}") or chat,
        }

    def _searched(self, row: RequestRow) -> str:
        subject, origin = self._subject(row), _origin(row)
        ids = row.id, row.platform, origin.get("user_id"), origin.get("chat_id")
        texts = subject.words, *self._who_and_where(row, subject).values(), *ids
        return " ".join(str(text) for text in texts if text).casefold()

    def _links(self, row: RequestRow) -> dict[str, Any]:
        """A successor that began earlier is the job that was under way when this message came."""
        other = requests.find(self._db, str(row.successor or row.sequel or ""))
        is_job = bool(other and isinstance(other.started_at, float) and other.started_at < row.started_at)
        place = {"id": row.id, "key": row.session_key, "at": row.started_at}
        earlier = self._db.execute(_TAKEN_UP_BY, place).fetchone()
        linked = {
            "part_of": other if is_job else None,
            "continued_in": None if is_job else other,
            "continues": earlier and requests.find(self._db, earlier[0]),
        }
        titles = {str(each.id): self._subject(each).title for each in linked.values() if each}
        return {name: each and str(each.id) for name, each in linked.items()} | {"linked_titles": titles}

    def _reason(self, request: Found, row: RequestRow) -> str:
        if request.standing != (RequestOutcome.FAILED, ExitReason.PROVIDER_ERROR):
            return outcomes.reason(request.standing)
        error = self._db.execute(_LAST_PROVIDER_ERROR, {"id": request.carrier, "key": row.session_key})
        return outcomes.provider_error(*(error.fetchone() or ("", "")))

    def _not_found(self, row: RequestRow, request: Found) -> dict[str, Any] | None:
        is_not_found = request.standing.outcome == RequestOutcome.NOT_FOUND and not request.successor
        if not (is_not_found or self._db.execute(_REPORTED_NOT_FOUND, (row.id,)).fetchone()):
            return None
        sessions = [str(row.session_id), *(name for (name,) in self._db.execute(_SESSIONS, (row.id,)))]
        (until,) = self._db.execute(_LAST_AT, (row.id,)).fetchone()
        return self._subjects.not_found(request.profile, sessions, row.started_at, until or row.updated_at)


def _origin(row: RequestRow) -> dict[str, str]:
    return {name: str(value) for name, value in as_object(row.origin).items() if value}


def _cost_of(row: RequestRow) -> dict[str, Any]:
    cost = row.cost if isinstance(row.dollars, float | int) and math.isfinite(row.dollars) else UNPRICED
    return {**cost.as_json(), "cost_text": str(cost)}


def _thread_url(origin: dict[str, str]) -> str | None:
    place = f"{origin.get('chat_id')}/p{origin.get('thread_id', '').replace('.', '')}"
    is_slack = origin.get("platform") == "slack" and _SLACK_PLACE.fullmatch(place)
    return f"https://slack.com/archives/{place.removesuffix('/p')}" if is_slack else None


def _finite(number: float | None) -> float:
    return number if number and math.isfinite(number) else 0
