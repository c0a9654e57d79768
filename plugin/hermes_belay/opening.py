"""Finds a person's own words in the message that opens a request, and finds them again in Hermes's history.

Hermes puts a thread's past, notes, the sender's name and the text of files around them. The store gets no
words, only a fingerprint of them and of their place.
"""

import hashlib
import re
from collections.abc import Collection

from . import markers

ANY_SENDER = r"[^\]\n]{1,120}"
FILE = re.compile(r"\[Content of (?P<name>[^\n]{1,300})\]:")
_ATTACHED = re.compile(rf"{FILE.pattern}\n|\n--- Attached Context ---")
_NOTE = re.compile(r"\s*\[(?:IMPORTANT: |System note: |SYSTEM: |The user )(?:[^\[\]]|\[[^\[\]]*\])*\]")
_MOST_PREFIXES = 16
_LONGEST = 2000


def sender_named(name: str) -> str:
    """The result is a pattern for what Hermes writes in brackets before that person's messages."""
    return rf"{re.escape(name)}(?: \| Slack user <@\w+>)?"


def words_in(message: str, sender: str | None, files: Collection[str] = ()) -> tuple[str, str | None]:
    """Returns a part of the message, and the name that stood before it.

    `sender` is a pattern for that name, if there may be one. `files` are the texts of attached files: they
    stand before the words, and nothing marks their end. Without them, the part is the first file's heading.
    """
    attached = _ATTACHED.search(message)
    words, name = message[: attached.start()] if attached else message, None
    for _ in range(_MOST_PREFIXES):
        if not (before := markers.CONTEXT.match(words) or _NOTE.match(words)):
            break
        words = words[before.end() :]
    if sender and (named := re.match(rf"\s*\[({sender})\](?: |$)", words)):
        words, name = words[named.end() :], named[1].partition(" | ")[0]
    if not words.strip() and attached and attached["name"]:
        words = _after_files(message[attached.start() :], files).strip() or attached[0]
    return words.strip()[:_LONGEST], name


def _after_files(text: str, files: Collection[str]) -> str:
    while heading := FILE.match(text):
        text = text[heading.end() + 1 :]
        if not (fitting := [each for each in files if f"{text}\n\n".startswith(f"{each}\n\n")]):
            return ""
        text = text[max(map(len, fitting)) :].lstrip()
    return text.partition("\n--- Attached Context ---")[0]


def fingerprint(message: str, words: str) -> str:
    """Hermes may store a message with another beginning or end, so the place is counted from both."""
    start = message.rindex(words)
    return f"{start} {len(message) - start} {len(words)} {_digest(words)}"


def recognised(stored: str, fingerprint: str) -> str | None:
    """Returns the words, if this is their message. A malformed fingerprint raises ValueError."""
    *place, digest = fingerprint.split()
    from_start, from_end, length = map(int, place)
    parts = (stored[start : start + length] for start in (from_start, len(stored) - from_end))
    return next((part for part in parts if _digest(part) == digest), None)


def _digest(words: str) -> str:
    return hashlib.sha256(words.encode(errors="replace")).hexdigest()[:16]
