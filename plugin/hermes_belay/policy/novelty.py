"""Whether a call brought anything that the request did not have, and if not, why it was made."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import filterfalse, groupby
from typing import NamedTuple

from .calls import Call, Kind, digest, words_of
from .emptiness import Outcome
from .results import Result

_REMEMBERED = 512
_COMPARED_CALLS = 32
_LISTINGS = 64
_LISTED_WORDS = 20_000
_READ_CHARACTERS = 20_000
_RECEIPT_CHARACTERS = 600
_ITEM_WORDS = 4
_SHORTEST_LIST = 4
_BARE_WORDS = 2
_LOWEST_SERIAL = 20
_SERIES = 40
_SPARE = 5
_LONGEST_SERIES = 400
_SEPARATOR = re.compile(r'[\n\t,;|"]|\\t|: |  ')
_LINE_NUMBER = re.compile(r'(?:^|\\n|"content": ") {0,6}\d+[|\t]', re.M)
_NAME = re.compile(r"(?<![\w./-])(?=[a-zA-Z]{0,40}(?:[\d_/]|[.-]\w|[a-z][A-Z]))[\w./-]+|`\w{1,60}`")
_COUNT = re.compile(r"(?:\d ?(?:[-\u2013]|\.\.+|to|through) ?[a-z-]{0,30}|\b(?:the|these|those|all) )(\d+)")
_RANGE = re.compile(r"(?<!\d)(\d{1,9}) ?(?:[-\u2013]|\.\.+|to|through) ?[a-z-]{0,30}(\d{1,9})")
_PROSE = re.compile(r"[.?!](?: |$)|\b(?:the|an?|and|or|of|to|in|on|for|is|are|was|with|not?)\b", re.I)
_COPIES = re.compile(
    r"\b(?:launch|start|submit|spawn|create|make|generate|give me|drop|delete|remove|undo) "
    r"(?:the )?(?:last )?(\w{1,6}) (?:[a-z]+ )?[a-z]+s\b"
)
_DIGITS = re.compile(r"(\d{1,20})")
_LAUNCHED = re.compile(
    r"\b(?:job|request|started|queued|submitted|scheduled|launched|triggered|created|placed|sent)\b", re.I
)
_HOW_FAR = re.compile(r"progress|percent|%|step|running|\d ?(?:of|/) ?\d", re.I)
_NUMBER_WORDS = "four five six seven eight nine ten eleven twelve".split()
_SEARCH_IN_CODE = re.compile(r"(?<![a-z.])search[_( ]|\bselect |\([\"'](?:grep|rg) ", re.I)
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
        if not _LAUNCHED.search(self.last_text) or _HOW_FAR.search(self.last_text):
            return False
        old, new = _DIGITS.split(self.first_text), _DIGITS.split(self.last_text)
        pairs = zip(map(int, old[1::2]), map(int, new[1::2]), strict=False)
        return old[::2] == new[::2] and any(a >= _LOWEST_SERIAL and b == a + self.repeats for a, b in pairs)


class Novelty:
    def __init__(self, remembered: Iterable[str] = ()) -> None:
        self._seen = dict.fromkeys(remembered)
        self._calls: deque[Call] = deque(maxlen=_COMPARED_CALLS)
        self._unread: deque[str] = deque(maxlen=_LISTINGS)
        self._listed: set[str] = set()
        self._since_change: deque[str] = deque(maxlen=_COMPARED_CALLS)
        self._run = _Run("", "")
        self.begin("", ())

    @property
    def remembered(self) -> list[str]:
        return list(self._seen)

    def begin(self, asked: str, earlier: Sequence[str]) -> None:
        self._asked = asked[-_READ_CHARACTERS:].lower()
        self._named = set(words_of(self._asked))
        self._items = _longest_list(self._asked)
        self._unread.extend(text[:_READ_CHARACTERS] for text in earlier)
        self._times = max((n + _SPARE for n in numbers_in(self._asked, r" ?(?:times|x)\b")), default=0)
        self._times = max([self._times, *numbers_in(" ".join(_COPIES.findall(self._asked)))])
        # "30 logs", "all 30" and "web1 to web20" count things; a number on its own may be a ticket's.
        counts = numbers_in(self._asked, r" [^\W\d]") + numbers_in(" ".join(_COUNT.findall(self._asked)))
        spans = [int(last) - int(first) + 1 for first, last in _RANGE.findall(self._asked)]
        most = max([*counts, *(span for span in spans if span <= _LONGEST_SERIES)], default=0)
        is_for_many = most > 5 or self._named & {"each", "every", "all"}
        self._series = max(_SERIES, most + _SPARE) if is_for_many else 0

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
        expected = self._series_length(call, result) if variation == Variation.SERIES else self._times
        if variation == Variation.REWORDED:  # it may be a listed name in another form: "jsmith", "AAPL"
            expected = max(expected, self._items)
        self._calls.append(call)
        if is_progress and call.may_mutate:
            self._since_change.clear()
        if not failed:
            self._since_change.append(call.signature)
        if is_progress:
            self._unread.append(result.text)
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
            if added and other.terms - call.terms and all(map(self._is_listed, added)):
                return Variation.LISTED
        return (
            Variation.SERIES if call.wording in (nearest.wording, alike[-1].wording) else Variation.REWORDED
        )

    def _series_length(self, call: Call, result: Result) -> int:
        """Numbered things may well answer alike, if briefly. Pages past the end are no series at all."""
        before = next(other for other in reversed(self._calls) if other.means == call.means)
        changed = [str(key) for key, value in call.arguments.items() if before.arguments.get(key) != value]
        if all(key.startswith(_PAGING_KEYS) for key in changed):
            return 0
        is_numbered = any(len(term) == 1 or not term.isalpha() for term in call.terms ^ before.terms)
        is_plain = result.outcome == Outcome.EMPTY or (result.outcome == Outcome.FOUND and result.is_brief)
        return self._series or _SERIES * (is_numbered and is_plain)

    def _is_listed(self, word: str) -> bool:
        if word in self._named or (not word.isascii() and word in self._asked):  # some scripts have no spaces
            return True
        while self._unread:  # read only now, since most work never needs it
            if len(self._listed) > _LISTED_WORDS:
                self._listed.clear()
            self._listed.update(_items_in(self._unread.popleft()))
        return word in self._listed

    def _note(self, key: str) -> bool:
        is_new = key not in self._seen
        self._seen.pop(key, None)
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return is_new


def numbers_in(text: str, followed_by: str = "") -> list[int]:
    """The numbers that could be a count of calls."""
    found = re.findall(
        rf"((?<![\d.:])\d{{1,3}}(?![.:]?\d)|\b(?:{'|'.join(_NUMBER_WORDS)})\b){followed_by}", text
    )
    numbers = [int(each) if each.isdigit() else _NUMBER_WORDS.index(each) + 4 for each in found]
    return [number for number in numbers if number <= _LONGEST_SERIES]


def _longest_list(text: str) -> int:
    """How many calls the text's longest list may take. Its first and last item often stand in a sentence."""
    parts = filter(str.strip, re.split(r"[,;\n]", text))
    runs = groupby(parts, key=lambda part: len(part.split()) <= _ITEM_WORDS)
    longest = max((len(list(run)) for is_short, run in runs if is_short), default=0)
    return min(longest + _SPARE, _LONGEST_SERIES) if longest >= _SHORTEST_LIST else 0


def _items_in(text: str) -> list[str]:
    """The words of short lines, cells and values, and whatever looks like a name. Prose lists nothing."""
    text = _LINE_NUMBER.sub("\n", text).replace("\\n", "\n")
    items = [item for item in _SEPARATOR.split(text) if _is_an_item_or_several(item)]
    return words_of(" ".join([*items, *_NAME.findall(text)]))


def _may_be_a_receipt(call: Call, result: Result) -> bool:
    """The id that a click returns mostly names a page or a screenshot."""
    is_short = call.may_mutate and len(result.text) <= _RECEIPT_CHARACTERS
    return is_short and (not call.is_a_click or bool(_LAUNCHED.search(result.text)))


def _is_an_item_or_several(text: str) -> bool:
    return text.strip().count(" ") < _ITEM_WORDS or (text.islower() and not _PROSE.search(text))


def _is_search(call: Call, result: Result) -> bool:
    if call.writes or call.kind in (Kind.BOOKKEEPING, Kind.PAGING) or result.is_answered is not None:
        return False
    is_silent = result.outcome == Outcome.EMPTY and "true" not in result.text.lower()  # as in `"ok": true`
    is_silent_script = is_silent and _SEARCH_IN_CODE.search(call.code) and "write" not in call.code
    return call.kind == Kind.SEARCH or result.says_nothing_found or bool(is_silent_script)
