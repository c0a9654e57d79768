"""Reads the arguments of our tools as models really send them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from .emptiness import decoded
from .saved_state import Checkpoint, Choice

Redact = Callable[[str], str]

MOST_ITEMS = 30
_ITEM_CHARACTERS = 300
_TEXT_CHARACTERS = 1500
_LINK_CHARACTERS = 2000
_DEEPEST = 4
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)])\s+")
_PLACEHOLDER = re.compile(r"(none|null|nothing|n/?a|no|false|-)?\.?", re.I)


class NeedsFixing(Exception):
    """Its message tells the model what to send instead."""


def read_checkpoint(arguments: object, redact: Redact = str) -> Checkpoint:
    given = _fields(arguments, "decision")
    decision = _text(given.get("decision"), str).strip("\"'. ").lower()
    if decision not in set(Choice):
        raise NeedsFixing("decision must be finish, delegate or yield")
    next_step, question = _text(given.get("next_step"), redact), _text(given.get("question"), redact)
    if "remaining" not in given and not (next_step or question):
        raise NeedsFixing("remaining is required: a list of what is still to do, empty if nothing is")
    done, remaining = listed(given.get("done"), redact), listed(given.get("remaining", next_step), redact)
    if not (done or remaining or question):
        raise NeedsFixing("done and remaining are both empty: list what has been done and what is left")
    if decision == Choice.DELEGATE and not next_step:
        raise NeedsFixing("delegate needs next_step: the one deliverable that the worker is to produce")
    evidence = listed(given.get("evidence"), redact)
    return Checkpoint(Choice(decision), done, remaining, evidence, next_step, question)


def read_not_found(arguments: object, redact: Redact = str) -> tuple[tuple[str, ...], str]:
    """The attempts, and what was looked for."""
    given = _fields(arguments, "attempts")
    return listed(given.get("attempts"), redact), _text(given.get("looking_for"), redact)[:_ITEM_CHARACTERS]


def listed(value: object, redact: Redact = str) -> tuple[str, ...]:
    return capped(item for item in _redacted_items(value, redact) if not _PLACEHOLDER.fullmatch(item))


def capped(items: Iterable[str]) -> tuple[str, ...]:
    kept = list(dict.fromkeys(_shortened(item, _ITEM_CHARACTERS) for item in items))
    if len(kept) > MOST_ITEMS:
        kept[MOST_ITEMS - 1 :] = [f"and {len(kept) - MOST_ITEMS + 1} more"]
    return tuple(kept)


def _fields(arguments: object, expected: str) -> Mapping[str, Any]:
    arguments = decoded(arguments.strip()) if isinstance(arguments, str) else arguments
    if not isinstance(arguments, Mapping):
        return {expected: arguments}
    fields = {
        str(key).strip().lower().replace("nextstep", "next_step"): each for key, each in arguments.items()
    }
    # Some models send the whole object as the value of one argument.
    for value in fields.values() if len(fields) == 1 else ():
        inner = decoded(value.strip()) if isinstance(value, str) else value
        if isinstance(inner, Mapping) and expected in inner:
            return {str(key): each for key, each in inner.items()}
    return fields


def _redacted_items(value: object, redact: Redact, depth: int = 0) -> list[str]:
    """A private key is recognised only whole, and some other secrets only on a line of their own."""
    whole = redact("\n".join(_items(value, redact, depth)))
    return [redact(line) for line in whole.split("\n")]


def _items(value: object, redact: Redact, depth: int) -> Iterator[str]:
    if depth > _DEEPEST or value is None:
        return
    if isinstance(value, str) and (inner := decoded(value.strip())) != value.strip():
        yield from _items(inner, redact, depth + 1)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _items(each, redact, depth + 1)
    elif isinstance(value, Mapping):
        fields = ((key, ", ".join(_redacted_items(each, redact, depth + 1))) for key, each in value.items())
        yield "; ".join(_field(key, text, redact) for key, text in fields)
    else:
        for line in str(value).splitlines():
            bullet = _BULLET.match(line)
            yield " ".join(line[bullet.end() if bullet else 0 :].split())


def _field(key: object, text: str, redact: Redact) -> str:
    """Hermes 0.17.0 knows a secret by its name only in JSON."""
    as_json = f'"{key}": "{text}"'
    return redact(f"{key}: {text if redact(as_json) == as_json else '***'}")


def _text(value: object, redact: Redact) -> str:
    text = " ".join(filter(None, _redacted_items(value, redact)))
    return "" if _PLACEHOLDER.fullmatch(text) else _shortened(text, _TEXT_CHARACTERS)


def _shortened(text: str, characters: int) -> str:
    text = text.encode(errors="replace").decode()  # half of a surrogate pair can be neither stored nor sent
    if len(text) <= characters:
        return text
    # A link that is cut leads nowhere, so the one that lies across the limit is kept whole.
    start = text.rfind(" ", 0, characters) + 1
    word = text[start:].partition(" ")[0]
    if "://" in word and len(word) <= _LINK_CHARACTERS:
        return text if start + len(word) == len(text) else f"{text[:start]}{word} …"
    return text[: characters - 1] + "…"
