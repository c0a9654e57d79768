"""The operator's own prices, in dollars a million tokens."""

import difflib
import reprlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from . import values
from .doubts import Doubt

_CACHE_SHARES = {"cache_read": 0.1, "cache_write": 1.25}
"""Of the input price, where none is given. These are Anthropic's; most current models read at a tenth."""


class Price(NamedTuple):
    """None is a price that is not known."""

    input: float | None
    output: float | None
    cache_read: float | None
    cache_write: float | None


def read_prices(written: Mapping[str, object], prefix: str, doubts: list[Doubt]) -> dict[str, Price]:
    """A model with any doubtful figure gets no price, since a wrong one would look as good as a right one."""
    models: dict[str, dict[str, object]] = {}
    for name, value in _dotted(written):
        model, _, kind = name.rpartition(".")
        if value is None and kind.isdigit() and model.lower() in models:  # what followed a comma
            kind = ","
        elif not model or not kind[:1].isalpha():
            model, kind = name, ""
        models.setdefault(model.lower(), {})[kind] = value
    prices = {}
    for model, figures in models.items():
        try:
            prices[model] = _price(figures)
        except ValueError as fault:
            doubts.append(Doubt(f"{prefix}prices.{model}{fault}", (f"{prefix}prices.{model}",)))
    return prices


def price_of(model: str, prices: Mapping[str, Price]) -> Price | None:
    """Hermes adds or drops the vendor, as in `openai/gpt-4.1`, to suit the provider."""
    if not prices:
        return None
    model = model.strip().lower()
    alike = (
        each for name, each in prices.items() if model.endswith(f"/{name}") or name.endswith(f"/{model}")
    )
    return prices.get(model) or next(alike, None)


def _dotted(section: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """`hermes config set` splits a name such as gpt-4.1 into two levels, and this joins them again."""
    for name, value in section.items():
        if isinstance(value, Mapping) and value:
            yield from ((f"{str(name).strip()}.{key}", each) for key, each in _dotted(value))
        else:
            yield str(name).strip(), value


def _price(figures: Mapping[str, object]) -> Price:
    if "," in figures:
        raise ValueError(" has a number with a comma, which between braces ends the value (write 0.5)")
    read = {}
    for kind, value in figures.items():
        if kind not in Price._fields:
            close = difflib.get_close_matches(kind.lower().partition(":")[0], Price._fields, n=1)
            shape = " must look like {input: 3, output: 15}"
            raise ValueError(f".{kind} is not a price (did you mean {close[0]}?)" if close else shape)
        try:
            if value is not None and value != "":
                read[kind] = values.price(value)
        except ValueError as expected:
            raise ValueError(f".{kind} is {reprlib.repr(value)} but must be {expected}") from None
    if missing := [kind for kind in ("input", "output") if kind not in read]:
        raise ValueError(f" has no {missing[0]}")
    return Price(**({kind: round(share * read["input"], 9) for kind, share in _CACHE_SHARES.items()} | read))
