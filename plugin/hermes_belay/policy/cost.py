"""What calls have cost, and how much of that is known."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ..settings import Price

_DIGITS = 9  # or ten calls of 10 cents would stay just under a dollar


class CostStatus(StrEnum):
    ESTIMATED = "estimated"
    PARTIAL = "partial"
    """Some calls had no price, so the amount is a lower bound."""
    INCLUDED = "included"
    """A subscription pays for all of it."""
    UNKNOWN = "unknown"


class Tokens(NamedTuple):
    """`input` leaves out what was read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Cost:
    dollars: float = 0
    priced_calls: int = 0
    included_calls: int = 0
    unpriced_calls: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.dollars + other.dollars,
            self.priced_calls + other.priced_calls,
            self.included_calls + other.included_calls,
            self.unpriced_calls + other.unpriced_calls,
        )

    def __str__(self) -> str:
        return cost_text(self.amount, self.status)

    @property
    def status(self) -> CostStatus:
        if self.unpriced_calls:
            return CostStatus.PARTIAL if self.dollars else CostStatus.UNKNOWN
        return CostStatus.INCLUDED if self.included_calls and not self.priced_calls else CostStatus.ESTIMATED

    @property
    def amount(self) -> float | None:
        return None if self.status == CostStatus.UNKNOWN else round(self.dollars, _DIGITS)

    @property
    def columns(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in COST_COLUMNS}

    def as_json(self) -> dict[str, float | str | None]:
        return {"cost": self.amount, "cost_status": self.status}


COST_COLUMNS = ("dollars", "priced_calls", "included_calls", "unpriced_calls")
"""The store keeps a `Cost` in these."""
INCLUDED = Cost(included_calls=1)
UNPRICED = Cost(unpriced_calls=1)


def cost_of(tokens: Tokens, price: Price | None, fee: float = 0) -> Cost:
    """`fee` is what the provider charges for a call, apart from its tokens."""
    if price is None or not any(tokens):
        return UNPRICED
    used = [(count, rate) for count, rate in zip(tokens, price, strict=True) if count]
    dollars = fee + sum(count * rate for count, rate in used if rate is not None) / 1e6
    return Cost(dollars, priced_calls=1, unpriced_calls=int(any(rate is None for _, rate in used)))


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost())


def reaches(used: float, limit: float) -> bool:
    return bool(limit) and round(used - limit, _DIGITS) >= 0


def in_dollars(amount: float) -> str:
    """An amount under a cent keeps its digits, so that it does not read as nothing."""
    if 0 < amount < 0.01:
        return f"${max(amount, 0.0001):.4f}".rstrip("0")
    return f"${amount:,.2f}"


def cost_text(amount: float | None, status: str) -> str:
    if amount is None or status in (CostStatus.UNKNOWN, CostStatus.INCLUDED):
        return str(status)
    return f"{'at least ' * (status == CostStatus.PARTIAL)}{in_dollars(amount)}"
