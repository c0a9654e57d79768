"""Finds requests by what was asked, by whom and where."""

import json
import sqlite3
from collections.abc import Mapping

from .subjects import Subjects

MOST_MATCHES = 500
_MOST_TERMS = 8
_FROM = "CASE WHEN json_valid(origin) THEN platform || ':' || json_extract(origin, '$.{}') END"
_PERSON, _CHANNEL = _FROM.format("user_id"), _FROM.format("chat_id")
_MAY_MATCH = f"""(
    id IN (SELECT request_id FROM turns WHERE session_id IN (SELECT value FROM json_each(?)))
    OR EXISTS (SELECT 1 FROM json_each(?) WHERE value IN ({_PERSON}, {_CHANNEL}))
    OR EXISTS (SELECT 1 FROM json_each(?) WHERE instr(session_id, 'cron_' || value || '_') = 1)
    OR instr(lower(id || ' ' || platform || ifnull(({_PERSON}) || ({_CHANNEL}), '')), ?)
)"""


def terms_of(typed: str) -> list[str]:
    """A request must have each. Slack writes @ before a person, and people put quotes around words."""
    words = (word.strip('"“”„').removeprefix("@") for word in typed.casefold().split())
    return [word.encode(errors="replace").decode() for word in words if word][:_MOST_TERMS]


def narrowing(
    db: sqlite3.Connection, subjects: Subjects, names: Mapping[str, str], jobs: Mapping[str, str], term: str
) -> tuple[str, list[object]]:
    """Returns a condition that lets through all requests with the term, and few others."""
    profiles = [str(name) for (name,) in db.execute("SELECT DISTINCT profile FROM requests")]
    named = [key for key, name in names.items() if term in name.casefold()]
    # A message names a person or a channel by its id.
    in_history = [term, *(key.partition(":")[2].casefold() for key in named)]
    sessions = [each for profile in profiles for each in subjects.sessions_with(profile, in_history)]
    cron_jobs = [job for job, name in jobs.items() if term in name.casefold()]
    return _MAY_MATCH, [json.dumps(sessions), json.dumps(named), json.dumps(cron_jobs), term]
