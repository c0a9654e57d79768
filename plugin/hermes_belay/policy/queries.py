"""Tells a reworded search from the same search over new dates, ids or paths."""

import re
from collections.abc import Mapping
from itertools import groupby

from .calls import QUERY_KEYS, Call, digest

_PLACE_KEY = re.compile(
    r"(^|_)(ids?|date|day|time|path|dir|directory|folder|file|channel|page|offset|cursor|since|until|before"
    r"|after|from|to|start|end|url|repo|oldest|latest|workdir|cwd)(_|$)"
)
_SIZE_KEYS = {"limit", "count", "max_results", "num_results", "top_k", "k", "n", "size", "timeout", "context"}
_DATE_WORD = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?(ember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?|(mon|tues|wednes|thurs|fri|satur|sun)day"
)
_IDENTIFIER = re.compile(r"[\d/@#]|\w\.[a-z]{1,4}$")
_STEM_LETTERS = 5
_LONGEST_QUERY = 400


def text_of(call: Call) -> str:
    """The query as a person would quote it."""
    if call.words:
        return " ".join(call.words)[:_LONGEST_QUERY]
    named = [call.arguments[key] for key in QUERY_KEYS if call.arguments.get(key)]
    values = named or [value for value in call.arguments.values() if isinstance(value, str | list)]
    return " ".join(map(str, values))[:_LONGEST_QUERY]


def identity(call: Call) -> str:
    """Equal for calls that ask the same thing in the same place."""
    return digest([call.means, [(key, _words(value)) for key, value in sorted(_asked(call).items())]])


def skeleton(call: Call) -> str:
    """Equal for calls that differ only in dates, ids and paths."""
    masked = [
        "*" if _IDENTIFIER.search(word) or _DATE_WORD.fullmatch(word) else word
        for key, value in sorted(_asked(call).items())
        if not _PLACE_KEY.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower())
        for word in _words(value)
    ]
    return digest([call.means, [word for word, _ in groupby(masked)]])


def are_similar(first: str, second: str) -> bool:
    ours, theirs = _stems(first), _stems(second)
    return bool(ours & theirs) and len(ours & theirs) * 2 >= min(len(ours), len(theirs))


def _asked(call: Call) -> Mapping[str, object]:
    if not call.words:
        return {str(key): value for key, value in call.arguments.items() if key not in _SIZE_KEYS}
    # In `grep PATTERN PLACE...` and `find PLACE -name PATTERN`, all but the pattern is where to look.
    plain = [word for word in call.words if not word.startswith("-")] or [""]
    pattern = plain[-1] if call.means.endswith("(find)") else plain[0]
    return {"pattern": pattern, "path": [*call.words, call.arguments.get("workdir")]}


def _words(value: object) -> list[str]:
    return [word.strip("\"'.,;()[]{}?") for word in str(value)[:_LONGEST_QUERY].lower().split()]


def _stems(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in re.findall(r"\w{2,}", text.lower())}
