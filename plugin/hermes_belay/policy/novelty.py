"""Whether a call brought anything that the request did not have, and if not, why it was made."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import filterfalse
from typing import NamedTuple

from .calls import Call, Kind, digest, words_of
from .emptiness import Outcome
from .results import Result
from .targets import SERIES, Targets

_REMEMBERED = 512
_COMPARED_CALLS = 32
_RECEIPT_CHARACTERS = 600
_BARE_WORDS = 2
_LOWEST_SERIAL = 20
_DIGITS = re.compile(r"(\d{1,20})")
_LAUNCHED = re.compile(
    r"\b(?:job|request|started|queued|submitted|scheduled|launched|triggered|created|placed|sent)\b", re.I
)
_HOW_FAR = re.compile(r"progress|percent|%|step|running|\d ?(?:of|/) ?\d", re.I)
_SEARCH_IN_CODE = re.compile(r"(?<![a-z])(?<!re\.)search[_( ]|\bselect |\([\"'](?:grep|rg) ", re.I)
_PAGING_KEYS = ("page", "offset")


class Variation(StrEnum):
    """How a call differs from the nearest of those before it."""

    FIRST = "first"
    NONE = "none"
    LISTED = "listed"
    """By a target that the user named or an earlier result listed."""
    SERIES = "series"
    """By a date, number, id or place."""
    REWORDED = "reworded"


@dataclass(frozen=True)
class Observation:
    call: Call
    result: Result
    pair: str
    """Stands for the call together with its result."""
    is_new: bool
    """This call has not had this result before."""
    is_news: bool
    """It is progress, or an error that no call had met."""
    is_progress: bool
    """It made a change that had not been made, or found something that no call had."""
    variation: Variation = Variation.FIRST
    is_duplicate: bool = False
    """It sent or started the same thing once more."""
    is_search: bool = False
    """By its name, or because it says that it found nothing."""
    expected: int = 0
    """How many like it the request gives reason to expect."""


class _Run(NamedTuple):
    """One call, made several times in a row."""

    signature: str
    first_text: str
    last_text: str = ""
    repeats: int = 0

    def after(self, call: Call, result: Result) -> "_Run":
        if call.signature == self.signature:
            return self._replace(last_text=result.text, repeats=self.repeats + 1)
        return _Run(call.signature, result.text)

    @property
    def is_serial(self) -> bool:
        """Each repeat has started one more thing: "job 41", "job 42". A tally begins lower than an id."""
        is_bare = len(self.last_text.split()) == 1 and self.last_text[0].isdigit()
        if not (is_bare or _LAUNCHED.search(self.last_text)) or _HOW_FAR.search(self.last_text):
            return False
        old, new = _DIGITS.split(self.first_text), _DIGITS.split(self.last_text)
        pairs = zip(map(int, old[1::2]), map(int, new[1::2]), strict=False)
        return old[::2] == new[::2] and any(a >= _LOWEST_SERIAL and b == a + self.repeats for a, b in pairs)


class Novelty:
    def __init__(self, remembered: Iterable[str] = ()) -> None:
        self._seen = dict.fromkeys(remembered)
        self._calls: deque[Call] = deque(maxlen=_COMPARED_CALLS)
        self._since_change: deque[str] = deque(maxlen=_COMPARED_CALLS)
        self._run = _Run("", "")
        self._targets = Targets()

    @property
    def remembered(self) -> list[str]:
        return list(self._seen)

    def begin(self, asked: str, earlier: Sequence[str]) -> None:
        self._targets = Targets(asked)
        for text in earlier:
            self._targets.add(text)

    def observe(self, call: Call, result: Result) -> Observation:
        pair = digest(call.signature + result.digest)
        is_new, new_ids = self._note(pair), self._note(digest(pair + result.ids))
        new_answer = all([self._note(result.answer), self._note("=" + result.content)])
        was_made = call.signature in self._since_change
        failed, is_search = result.outcome == Outcome.ERROR, _is_search(call, result)
        self._run = self._run.after(call, result)
        got_receipt = _may_be_a_receipt(call, result) and (self._run.is_serial if is_new else new_ids)
        is_duplicate = was_made and not failed and (call.creates or got_receipt)
        if result.is_answered is not None:
            is_progress = result.is_answered
        elif failed or is_duplicate or call.kind == Kind.BOOKKEEPING:
            is_progress = False
        else:
            changed = call.may_mutate and not is_search and self._has_changed_something(call, result)
            is_progress = is_new and (changed or (new_answer and result.outcome == Outcome.FOUND))
        is_news = is_progress or (new_answer and failed)
        variation = Variation.FIRST if is_progress else self._variation(call)
        if variation == Variation.REWORDED and call.kind == Kind.READ and call.code and not call.waits:
            is_search |= not result.text  # as `git log -S` is one
        expected = self._expected(call, result, variation)
        self._calls.append(call)
        if is_progress and call.may_mutate:
            self._since_change.clear()
        if not failed:
            self._since_change.append(call.signature)
        if is_progress:
            self._targets.add(result.text)
        return Observation(
            call, result, pair, is_new, is_news, is_progress, variation, is_duplicate, is_search, expected
        )

    def _has_changed_something(self, call: Call, result: Result) -> bool:
        """A brief result may stand for a change, unless data was asked for or old words were shuffled."""
        if call.writes or not result.is_brief or len(words_of(result.text)) <= _BARE_WORDS:
            return call.writes or result.is_brief
        earlier = (each.terms for each in self._calls if each.means == call.means)
        return not call.wants_data and bool(not call.code or call.terms.difference(*earlier))

    def _variation(self, call: Call) -> Variation:
        alike = [other for other in self._calls if other.means == call.means]
        if not alike:
            return Variation.FIRST
        nearest = min(reversed(alike), key=lambda other: len(other.terms ^ call.terms))
        if nearest.terms == call.terms:
            return Variation.NONE
        if call.kind == Kind.BOOKKEEPING:
            return Variation.REWORDED
        # One target takes the place of another. Words that are only added or dropped are a rewording.
        for other in (nearest, alike[-1]):
            added = call.terms - other.terms
            added = frozenset(filterfalse(str.isdigit, added)) or added  # as in "checking 3 of 16"
            if added and other.terms - call.terms and all(word in self._targets for word in added):
                return Variation.LISTED
        return (
            Variation.SERIES if call.wording in (nearest.wording, alike[-1].wording) else Variation.REWORDED
        )

    def _expected(self, call: Call, result: Result, variation: Variation) -> int:
        if variation == Variation.SERIES:
            return self._series_length(call, result)
        return max(self._targets.repeats, self._targets.names * (variation == Variation.REWORDED))

    def _series_length(self, call: Call, result: Result) -> int:
        """Numbered things may well answer alike, if briefly. Pages past the end are no series at all."""
        before = next(other for other in reversed(self._calls) if other.means == call.means)
        changed = [str(key) for key, value in call.arguments.items() if before.arguments.get(key) != value]
        if all(key.startswith(_PAGING_KEYS) for key in changed):
            return 0
        is_numbered = any(len(term) == 1 or not term.isalpha() for term in call.terms ^ before.terms)
        is_plain = result.outcome == Outcome.EMPTY or (result.outcome == Outcome.FOUND and result.is_brief)
        return self._targets.series or SERIES * (is_numbered and is_plain)

    def _note(self, key: str) -> bool:
        is_new = key not in self._seen
        self._seen.pop(key, None)
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return is_new


def _may_be_a_receipt(call: Call, result: Result) -> bool:
    """The id that a click returns mostly names a page or a screenshot."""
    is_short = call.may_mutate and len(result.text) <= _RECEIPT_CHARACTERS
    return is_short and (not call.is_a_click or bool(_LAUNCHED.search(result.text)))


def _is_search(call: Call, result: Result) -> bool:
    if call.writes or call.kind in (Kind.BOOKKEEPING, Kind.PAGING) or result.is_answered is not None:
        return False
    is_silent = result.outcome == Outcome.EMPTY and "true" not in result.text.lower()  # as in `"ok": true`
    is_silent_script = is_silent and _SEARCH_IN_CODE.search(call.code) and "write" not in call.code
    return call.kind == Kind.SEARCH or result.says_nothing_found or bool(is_silent_script)
