"""What there is to work through: the targets and counts that the request and earlier results name."""

import re
from collections import deque
from itertools import groupby

from .calls import words_of

SERIES = 40
"""How many calls a series of numbered things may take, unless the request counts more."""
_SPARE = 5
_LONGEST_SERIES = 400
_SHORTEST_LIST = 4
_ITEM_WORDS = 4
_LISTINGS = 64
_LISTED_WORDS = 20_000
_READ_CHARACTERS = 20_000
_SEPARATOR = re.compile(r'[\n\t,;|"]|\\t|: |  ')
_LINE_NUMBER = re.compile(r'(?:^|\\n|"content": ") {0,6}\d+[|\t]', re.M)
_NAME = re.compile(r"(?<![\w./-])(?=[a-zA-Z]{0,40}(?:[\d_/]|[.-]\w|[a-z][A-Z]))[\w./-]+|`\w{1,60}`")
_PROSE = re.compile(r"[.?!](?: |$)|\b(?:the|an?|and|or|of|to|in|on|for|is|are|was|with|not?)\b", re.I)
_UP_TO = r" ?(?:[-\u2013]|\.\.+|to|through) ?[a-z-]{0,30}"
_COUNT = re.compile(rf"(?:\d{_UP_TO}|\b(?:the|these|those|all) )(\d+)")
_RANGE = re.compile(rf"(?<!\d)(\d{{1,9}}){_UP_TO}(\d{{1,9}})")
_COPIES = re.compile(
    r"\b(?:launch|start|submit|spawn|create|make|generate|give me|drop|delete|remove|undo) "
    r"(?:the )?(?:last )?(\w{1,6}) (?:[a-z]+ )?[a-z]+s\b"
)
_NUMBER_WORDS = "four five six seven eight nine ten eleven twelve".split()


class Targets:
    def __init__(self, asked: str = "") -> None:
        self._asked = asked = asked[-_READ_CHARACTERS:].lower()
        self._named = set(words_of(asked))
        self._unread: deque[str] = deque(maxlen=_LISTINGS)
        self._listed: set[str] = set()
        times = [n + _SPARE for n in numbers_in(asked, r" ?(?:times|x)\b")]
        self.repeats = max([*times, *numbers_in(" ".join(_COPIES.findall(asked)))], default=0)
        """How often the request wants one and the same call."""
        most = _highest_count(asked)
        self.series = max(SERIES, most + _SPARE) if most > 5 or self._named & {"each", "every", "all"} else 0
        """How many dates, numbers or places it is about."""
        self.names = _longest_list(asked)
        """How many calls its list may take. The model may spell an item its own way: "jsmith", "AAPL"."""

    def add(self, text: str) -> None:
        self._unread.append(text[:_READ_CHARACTERS])

    def __contains__(self, word: str) -> bool:
        if word in self._named or (not word.isascii() and word in self._asked):  # some scripts have no spaces
            return True
        while self._unread:  # read only now, since most work never needs it
            if len(self._listed) > _LISTED_WORDS:
                self._listed.clear()
            self._listed.update(_items_in(self._unread.popleft()))
        return word in self._listed


def numbers_in(text: str, followed_by: str = "") -> list[int]:
    """The numbers that could be a count of calls."""
    found = re.findall(
        rf"((?<![\d.:])\d{{1,3}}(?![.:]?\d)|\b(?:{'|'.join(_NUMBER_WORDS)})\b){followed_by}", text
    )
    numbers = [int(each) if each.isdigit() else _NUMBER_WORDS.index(each) + 4 for each in found]
    return [number for number in numbers if number <= _LONGEST_SERIES]


def _highest_count(text: str) -> int:
    """Such as "30 logs", "all 30" or "web1 to web20". A number on its own may be a ticket's."""
    counts = numbers_in(text, r" [^\W\d]") + numbers_in(" ".join(_COUNT.findall(text)))
    spans = (int(last) - int(first) + 1 for first, last in _RANGE.findall(text))
    return max([*counts, *(span for span in spans if span <= _LONGEST_SERIES)], default=0)


def _longest_list(text: str) -> int:
    """It has some to spare, since a list's first and last item often stand in a sentence."""
    parts = filter(str.strip, re.split(r"[,;\n]", text))
    runs = groupby(parts, key=lambda part: len(part.split()) <= _ITEM_WORDS)
    longest = max((len(list(run)) for is_short, run in runs if is_short), default=0)
    return min(longest + _SPARE, _LONGEST_SERIES) if longest >= _SHORTEST_LIST else 0


def _items_in(text: str) -> list[str]:
    """The words of short lines, cells and values, and whatever looks like a name. Prose lists nothing."""
    text = _LINE_NUMBER.sub("\n", text).replace("\\n", "\n")
    return words_of(" ".join([*filter(_is_no_prose, _SEPARATOR.split(text)), *_NAME.findall(text)]))


def _is_no_prose(text: str) -> bool:
    return text.strip().count(" ") < _ITEM_WORDS or (text.islower() and not _PROSE.search(text))
