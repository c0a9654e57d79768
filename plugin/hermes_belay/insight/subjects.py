"""Looks up in Hermes's `state.db` what a request asked and searched for. Our store has no such text."""

import json
import re
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from .. import markers
from ..errors import BadInput
from ..policy.calls import REPORT_NOT_FOUND, Kind, read_call
from ..policy.emptiness import Outcome
from ..policy.results import read_result
from ..redaction import redacted
from .history.entries import plain_text, read_entries
from .history.reader import opened

_TITLE_CHARACTERS = 140
_MOST_SEARCHES = 50
_NEAR_SECONDS = 600
_NEAREST_MESSAGES = """
SELECT content FROM messages WHERE session_id = :session AND role = 'user'
  AND timestamp BETWEEN :at - :near AND :at + :near ORDER BY abs(timestamp - :at) LIMIT 5
"""
_ROWS = """
SELECT id, role, CASE role WHEN 'tool' THEN tool_call_id ELSE content END, tool_calls, timestamp
FROM messages WHERE session_id IN (SELECT value FROM json_each(?)) AND timestamp BETWEEN ? AND ? ORDER BY id
"""
_NOT_A_PERSON = (*markers.SUMMARY_OPENINGS, *markers.NUDGES, "[belay: ", "[Continuing toward")
_NOTES = re.compile(r"\s*\[(?:IMPORTANT|System|SYSTEM|The user )(?:[^\[\]]|\[[^\[\]]*\])*\]")
_ATTACHED = re.compile(r"\[Content of (?P<name>[^\n]{1,300})\]:\n|\n--- Attached Context ---")
_MOST_PREFIXES = 16
_SENDER = re.compile(r"\s*\[([^\]\n]{1,120})\] ")
_SLACK_LINK = re.compile(r"<(?:[^<>|\s]+\|)?([^<>]+)>")


class Subject(NamedTuple):
    title: str | None = None
    sender: str | None = None


class Subjects:
    """Use it in a `with` block. History that is missing or damaged gives no text, and no error."""

    def __init__(self, root_home: Path) -> None:
        self._root_home = root_home
        self._opened = ExitStack()
        self._histories: dict[str, sqlite3.Connection | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def of(self, profile: str, session_id: str, started_at: float, sender: str | None = None) -> Subject:
        """Hermes stores a turn's opening message as the turn begins."""
        place = {"session": session_id, "at": started_at, "near": _NEAR_SECONDS}
        for (content,) in self._rows(profile, _NEAREST_MESSAGES, place):
            with suppress(TypeError, ValueError, RecursionError):
                text = plain_text(content)
                subject = subject_of(text, sender)
                # The gateway puts a sender's name before automatic messages too.
                if not (text.startswith(_NOT_A_PERSON) or (subject.title or "").startswith(_NOT_A_PERSON)):
                    return subject
        titles = self._rows(profile, "SELECT CAST(title AS TEXT) FROM sessions WHERE id = ?", (session_id,))
        return Subject(_shortened(titles[0][0] or "") or None if titles else None, sender)

    def not_found(self, profile: str, sessions: Sequence[str], since: float, until: float) -> dict[str, Any]:
        """Gives what the model said it was looking for, and the searches that found nothing or failed."""
        entries, _ = read_entries(self._rows(profile, _ROWS, (json.dumps(sessions), since, until)))
        sought: list[str] = []
        searches: dict[tuple[str, str], Outcome] = {}
        for entry in entries:
            results = dict(entry.result_rows)
            for asked in entry.calls:
                call = read_call(asked.name, asked.arguments)
                if call.tool == REPORT_NOT_FOUND and call.arguments.get("looking_for"):
                    sought.append(_shortened(str(call.arguments["looking_for"])))
                elif call.kind == Kind.SEARCH and asked.id in results:
                    query = "SELECT CAST(content AS TEXT) FROM messages WHERE id = ?"
                    for (text,) in self._rows(profile, query, (results[asked.id],)):
                        searches.setdefault((call.tool, call.query), read_result(call, text or "").outcome)
        fruitless = [
            {"tool": tool, "query": redacted(query), "failed": outcome == Outcome.ERROR}
            for (tool, query), outcome in searches.items()
            if outcome != Outcome.FOUND
        ]
        return {"looking_for": list(dict.fromkeys(sought)), "searches": fruitless[-_MOST_SEARCHES:]}

    def _rows(self, profile: str, query: str, values: Any) -> list[Any]:
        with suppress(BadInput, sqlite3.Error, OSError, ValueError):
            if profile not in self._histories:
                self._histories[profile] = None
                folder = self._root_home / "profiles" / Path(profile).name
                home = self._root_home if profile in ("default", "custom") else folder
                self._histories[profile] = self._opened.enter_context(opened(home / "state.db"))
            if history := self._histories[profile]:
                return history.execute(query, values).fetchall()
        return []


def subject_of(message: str, sender: str | None = None) -> Subject:
    """`sender` is the name that the gateway gave, if it is known."""
    # A file's text stands before the person's words, and nothing marks its end.
    attached = _ATTACHED.search(message)
    message = message[: attached.start()] if attached else message
    for _ in range(_MOST_PREFIXES):
        if before := markers.CONTEXT.match(message) or _NOTES.match(message):
            message = message[before.end() :]
        elif (named := _SENDER.match(message)) and (not sender or named[1].startswith(sender)):
            sender, message = sender or named[1].partition(" | ")[0], message[named.end() :]
    if message.lstrip().startswith("[The user sent"):  # a description whose end we could not find
        return Subject("A message with an attachment", sender)
    words = _SLACK_LINK.sub(r"\1", redacted(message)[:2000]).strip()
    if not words and attached and attached["name"]:
        words = f"A message with the file {attached['name']}"
    return Subject(_shortened(words) or None, sender)


def _shortened(text: str) -> str:
    text = " ".join(redacted(text).split())
    return text if len(text) <= _TITLE_CHARACTERS else f"{text[: _TITLE_CHARACTERS - 1]}…"
