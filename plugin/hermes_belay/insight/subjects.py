"""Looks up in Hermes's `state.db` what a request asked and searched for. Our store has no such text."""

import html
import json
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from .. import markers, opening
from ..errors import BadInput
from ..policy.arguments import NeedsFixing, read_not_found
from ..policy.calls import REPORT_NOT_FOUND, Kind, read_call
from ..policy.emptiness import Outcome
from ..policy.results import read_result
from ..redaction import redacted
from ..store.paths import profile_home
from .history.entries import plain_text, read_entries
from .history.reader import opened

_TITLE_CHARACTERS = 140
_MOST_SEARCHES = 50
_NEAR_SECONDS, _ANY_TIME = 600, 1e11
_NEAREST_MESSAGES = """
SELECT content FROM messages WHERE session_id = :session AND role = 'user'
  AND timestamp BETWEEN :at - :near AND :at + :near ORDER BY abs(timestamp - :at) LIMIT 200
"""
_ROWS = """
SELECT id, role, CASE role WHEN 'tool' THEN tool_call_id ELSE content END, tool_calls, timestamp
FROM messages WHERE session_id IN (SELECT value FROM json_each(?)) AND timestamp BETWEEN ? AND ? ORDER BY id
"""
_NOT_A_PERSON = (*markers.SUMMARY_OPENINGS, *markers.NUDGES, "[belay: ", "[Continuing toward")
_SLACK_TOKEN = re.compile(r"<([@#!]?)([^<>|\s]+)(?:\|([^<>]+))?>")
_BARE_MENTION = re.compile(r"(?<![<\w])@[UW][A-Z\d]{8,}\b")  # as Hermes 0.19.1 writes them
_SLACK_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_MENTION = re.compile(r"<[@#!][^<>]*>|@\S+")
_MOST_REPEATED_LINES = 20


class Subject(NamedTuple):
    words: str = ""
    """What the person wrote, redacted and on one line."""
    sender: str | None = None
    """It is only guessed, for a request that an earlier version recorded."""

    @property
    def title(self) -> str | None:
        return _shortened(self.words) or None


class Asked(NamedTuple):
    """What the store knows of a request's first message."""

    profile: str
    platform: str
    session_id: str
    at: float
    fingerprint: str | None = None
    is_shared: bool = False
    """In a thread that people share, Hermes writes the sender's name before a message."""


class Subjects:
    """Use it in a `with` block. History that is missing or damaged gives no text, and no error."""

    def __init__(self, root_home: Path, names: Mapping[str, str]) -> None:
        self._root_home = root_home
        self._names = names
        self._opened = ExitStack()
        self._histories: dict[str, sqlite3.Connection | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def of(self, asked: Asked) -> Subject:
        words, sender = (self._recorded(asked), None) if asked.fingerprint else self._guessed(asked)
        if file := opening.FILE.match(words):
            return Subject(redacted(f"A message with the file {file['name']}"), sender)
        if words.startswith("[The user sent"):  # a description whose end we could not find
            return Subject("A message with an attachment", sender)
        words = self._as_slack_shows(redacted(words)) if asked.platform == "slack" else words
        return Subject(" ".join(redacted(words).split()), sender)

    def sessions_with(self, profile: str, terms: Sequence[str]) -> list[str]:
        """In these a message has one of the terms, which are in lower case. It may be in a file's text."""
        forms = {*terms, *(html.escape(term, quote=False) for term in terms)}

        def has_term(text: str) -> bool:
            return any(map(text.casefold().__contains__, forms))

        query = "SELECT session_id, content FROM messages WHERE role = 'user'"
        found = set()
        for session, content in self._rows(profile, query, ()):
            text = _text(content)
            if has_term(text) and has_term(markers.without_context(text)):
                found.add(str(session))
        return [*found]

    def not_found(self, profile: str, sessions: Sequence[str], since: float, until: float) -> dict[str, Any]:
        """Gives the searches that brought nothing, those that were refused, and what the model said."""
        entries, _ = read_entries([*self._rows(profile, _ROWS, (json.dumps(sessions), since, until))])
        sought: list[str] = []
        claimed: list[str] = []
        searches: dict[str, dict[str, Any]] = {}
        refused: dict[str, dict[str, Any]] = {}
        for entry in entries:
            results = dict(entry.result_rows)
            for asked in entry.calls:
                call = read_call(asked.name, asked.arguments)
                if call.tool == REPORT_NOT_FOUND:
                    with suppress(NeedsFixing):
                        attempts, looking_for = read_not_found(call.arguments, redacted)
                        claimed += attempts
                        sought += [_shortened(looking_for)] * bool(looking_for)
                elif call.kind == Kind.SEARCH and asked.id in results:
                    query = "SELECT CAST(content AS TEXT) FROM messages WHERE id = ?"
                    text = "".join(each or "" for (each,) in self._rows(profile, query, (results[asked.id],)))
                    search = {"tool": call.tool, "query": redacted(call.query)}
                    # A compression copies calls, with their ids.
                    key = f"{asked.id} {call.signature}"
                    if markers.REFUSAL.match(text):
                        refused.setdefault(key, search)
                    elif (outcome := read_result(call, text).outcome) != Outcome.FOUND:
                        searches.setdefault(key, search | {"failed": outcome == Outcome.ERROR})
        return {
            "looking_for": list(dict.fromkeys(sought)),
            "searches": [*searches.values()][-_MOST_SEARCHES:],
            "refused": [*refused.values()][-_MOST_SEARCHES:],
            "attempts": list(dict.fromkeys(claimed))[-_MOST_SEARCHES:],
        }

    def _recorded(self, asked: Asked) -> str:
        """A compression writes messages anew, so one may be far from its time."""
        for near in (_NEAR_SECONDS, _ANY_TIME):
            for message in self._messages(asked, near):
                with suppress(ValueError, AttributeError):
                    if (words := opening.recognised(message, asked.fingerprint or "")) is not None:
                        return words
        return ""

    def _guessed(self, asked: Asked) -> tuple[str, str | None]:
        for message in self._messages(asked, _NEAR_SECONDS):
            words, sender = opening.words_in(message, opening.ANY_SENDER if asked.is_shared else None)
            if message and not (message.startswith(_NOT_A_PERSON) or words.startswith(_NOT_A_PERSON)):
                return words, sender
        query = "SELECT CAST(title AS TEXT) FROM sessions WHERE id = ?"
        return "".join(
            title or "" for (title,) in self._rows(asked.profile, query, (asked.session_id,))
        ), None

    def _messages(self, asked: Asked, near: float) -> Iterator[str]:
        place = {"session": asked.session_id, "at": asked.at, "near": near}
        return (_text(content) for (content,) in self._rows(asked.profile, _NEAREST_MESSAGES, place))

    def _as_slack_shows(self, text: str) -> str:
        def shown(token: re.Match[str]) -> str:
            sign, target, label = token.groups()
            name = label or self._names.get(f"slack:{target}", target)
            return sign.replace("!", "@") + name.lstrip("@#") if sign else name

        text = _SLACK_TOKEN.sub(shown, _BARE_MENTION.sub(r"<\g<0>>", _without_copy(text)))
        return re.sub("|".join(_SLACK_ESCAPES), lambda escape: _SLACK_ESCAPES[escape[0]], text)

    def _rows(self, profile: str, query: str, values: Any) -> Iterator[Any]:
        with suppress(BadInput, sqlite3.Error, OSError, ValueError):
            if profile not in self._histories:
                self._histories[profile] = None
                path = profile_home(self._root_home, profile) / "state.db"
                self._histories[profile] = self._opened.enter_context(opened(path))
            if history := self._histories[profile]:
                yield from history.execute(query, values)


def _text(content: object) -> str:
    with suppress(TypeError, ValueError, RecursionError):
        return plain_text(content)
    return ""


def _without_copy(text: str) -> str:
    """Slack sends a message twice, as text and as blocks. If they differ in any sign, Hermes keeps both."""

    def words(part: Sequence[str]) -> set[str]:
        return set(re.findall(r"[^\W_]+", _MENTION.sub(" ", " ".join(part)))) - {"amp", "lt", "gt"}

    lines = text.split("\n")
    for count in range(1, min(len(lines), _MOST_REPEATED_LINES)):
        if words(lines[:count]) == words(lines[count:]):
            return "\n".join(lines[:count])
    return text


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _TITLE_CHARACTERS else f"{text[: _TITLE_CHARACTERS - 1]}…"
