"""Reads one value as people type it. Each reader raises ValueError with what it expected."""

import math
import re
from collections.abc import Callable
from enum import StrEnum
from typing import TypeVar

Choice = TypeVar("Choice", bound=StrEnum)

_OFF = {"off", "no", "false", "none", "never", "unlimited", "disabled"}
_ON = {"on", "yes", "true"}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:(?:[,'\u2019\s]\d{3})+|(?:\.\d{3}){2,})")
_LARGEST = 10**15
_DOLLAR_SIGN = re.compile(r"^(?:us ?)?\$ ?|^usd ?| ?(?:\$|usd|(?:us )?dollars?)$")
_GROUPED = re.compile(r"([1-9]\d{0,2}(?:([,.'\u2019\s])\d{3})(?:\2\d{3})*)(?!\2)[.,](\d\d?)")
_CHEAPEST_PRICE = 0.0005
_MULTIPLES = {
    "k": 10**3,
    "thousand": 10**3,
    "m": 10**6,
    "mio": 10**6,
    "million": 10**6,
    "b": 10**9,
    "bn": 10**9,
    "billion": 10**9,
}
_MULTIPLE = re.compile(rf"(\d.*?) ?({'|'.join(_MULTIPLES)})")
_COUNTED = re.compile(r"(?<=[\w.]) +(?:(?:model |tool )?calls?|tokens?|steps?|phases?|subagents?)$")
_SECONDS_IN = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("w week weeks", 7 * 86_400),
    )
    for name in names.split()
}
_SPAN = re.compile(r"(\d[\d.,]*) ?([a-z]+) ?")


def amount(value: object) -> float:
    text = _folded(value)
    if text in _OFF:
        return 0
    try:
        number = float(re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        number = math.nan
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError("a number whose point cannot be taken for a thousands separator")
    if not 0 <= number <= _LARGEST:
        raise ValueError("a number, 0 or more")
    return int(number) if number.is_integer() else number


def _multiplied(value: object) -> float:
    """Reads `60k` and `1.5 million` too."""
    if not (found := _MULTIPLE.fullmatch(_folded(value))):
        return amount(value)
    return amount(round(amount(_with_point(found[1])) * _MULTIPLES[found[2]], 6))


def duration(unit: str) -> Callable[[object], float]:
    """A plain number is so many of `unit`. In a count of days, `3m` could be months, so it is refused."""

    def read(value: object) -> float:
        spans = _SPAN.findall(text := _folded(value))
        try:
            if not spans or _SPAN.sub("", text) or any(name not in _SECONDS_IN for _, name in spans):
                return amount(value)
            if unit == "days" and any(name == "m" for _, name in spans):
                raise ValueError
            seconds = sum(amount(_with_point(number)) * _SECONDS_IN[name] for number, name in spans)
            return amount(seconds / _SECONDS_IN[unit])
        except ValueError:
            raise ValueError(
                f"a number of {unit}, such as 90 or {'2w' if unit == 'days' else '2h'}"
            ) from None

    return read


def count(value: object) -> int:
    number = _multiplied(_COUNTED.sub("", value.lower()) if isinstance(value, str) else value)
    if not isinstance(number, int):
        raise ValueError("a whole number")
    return number


def large_count(least: int) -> Callable[[object], int]:
    """YAML hands over `150.000` as 150.0. Below `least`, that limit would end every request at once."""

    def read(value: object) -> int:
        if isinstance(value, float) and 0 < value < least:
            raise ValueError("a whole number, with no point between its thousands")
        return count(value)

    return read


def dollars(value: object) -> float:
    text = _without_dollar_sign(value)
    if grouped := _GROUPED.fullmatch(text):
        return float(re.sub(r"\D", "", grouped[1]) + "." + grouped[3])
    try:
        return _multiplied(text if isinstance(value, str) else value)
    except ValueError:
        raise ValueError("US dollars, such as 5.50 or 1500") from None


def price(value: object) -> float:
    """Prices have three decimals as often as not, so `1,250` could be either and is refused."""
    text = _without_dollar_sign(value)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number <= _LARGEST or 0 < number < _CHEAPEST_PRICE:
        raise ValueError("US dollars for a million tokens, such as 3 or 0.125")
    return number


def _without_dollar_sign(value: object) -> str:
    return _with_point(_DOLLAR_SIGN.sub("", " ".join(_folded(value).split())))


def _with_point(text: str) -> str:
    """A comma that cannot be a thousands separator becomes a point."""
    return text.replace(",", ".") if re.fullmatch(r"0,\d+|\d+,(?!\d{3}$)\d+", text) else text


def ratio(value: object) -> float:
    text = _folded(value).replace(",", ".")
    try:
        number = amount(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not number <= 1:
        raise ValueError("a share from 0 to 1, such as 0.7 or 70%")
    return number


def choice(options: type[Choice], on: Choice, off: Choice) -> Callable[[object], Choice]:
    """YAML reads a bare `off` or `yes` as a boolean, so each has a meaning."""

    def read(value: object) -> Choice:
        text = _folded(value)
        if text in set(options):
            return options(text)
        if text in _ON | _OFF:
            return on if text in _ON else off
        raise ValueError(f"one of {', '.join(options)}")

    return read


def names(value: object) -> tuple[str, ...]:
    items = re.split(r"[,\s]+", value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of tool names")
    return tuple(item.strip() for item in items if item.strip())


def profile_name(value: object) -> str | None:
    return _optional(_folded(value), r"[a-z0-9][a-z0-9_-]{0,63}", "the name of a Hermes profile")


def target(value: object) -> str | None:
    return _optional(str(value).strip(), r"[A-Za-z_]+(:\S.*)?", "a target such as slack:C0123")


def _optional(text: str, pattern: str, expected: str) -> str | None:
    if text.lower() in {*_OFF, "null"}:
        return None
    if text.lower() in _ON or not re.fullmatch(pattern, text):
        raise ValueError(expected)
    return text


def _folded(value: object) -> str:
    return str(value).strip().lower()
