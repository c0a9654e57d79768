"""Reads the tokens and cost that Hermes has summed up for each session."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ...policy.cost import INCLUDED, UNPRICED, Cost, Tokens, cost_of
from ...settings import Price, price_of

_FIGURES = (
    *("api_call_count", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("estimated_cost_usd", "actual_cost_usd"),
)
_SUBSCRIPTION = "openai-codex"


class Usage(NamedTuple):
    tokens: int = 0
    cost: Cost = Cost()

    def plus(self, other: "Usage") -> "Usage":
        return Usage(self.tokens + other.tokens, self.cost + other.cost)


def read_usage(
    db: sqlite3.Connection, columns: Mapping[str, Collection[str]], prices: Mapping[str, Price]
) -> tuple[dict[str, Usage], dict[str, str]]:
    """Returns each session's usage, and each model's latest cost status.

    From 0.19, Hermes also sums up by model, and there it counts titles, compression and the like.
    """
    steps: dict[str, Usage] = defaultdict(Usage)
    beside: dict[str, Usage] = defaultdict(Usage)
    calls: dict[str, float] = defaultdict(float)
    if "session_id" in columns["session_model_usage"]:
        for name, task, *row in _rows(db, "session_model_usage", "session_id", columns):
            sums = beside if task else steps
            sums[name] = sums[name].plus(_usage(prices, *row))
            calls[name] += 0 if task else row[3]
    found, statuses = {}, {}
    for name, _, *row in _rows(db, "sessions", "id", columns):
        usage = steps[name] if calls.get(name) == row[3] > 0 else _usage(prices, *row)
        found[name] = usage.plus(beside[name]) if name in beside else usage
        if row[2] and row[4]:
            statuses[str(row[0]).rpartition("/")[2].lower()] = str(row[2])
    return found, statuses


def _rows(
    db: sqlite3.Connection, table: str, key: str, columns: Mapping[str, Collection[str]]
) -> sqlite3.Cursor:
    has = columns[table]
    texts = (name if name in has else "NULL" for name in ("task", "model", "billing_provider", "cost_status"))
    figures = (
        f"CASE WHEN {name} BETWEEN 0 AND 1e15 THEN {name} + 0 ELSE 0 END" if name in has else "0"
        for name in _FIGURES
    )
    return db.execute(f"SELECT {key}, {', '.join([*texts, *figures])} FROM {table} ORDER BY rowid")


def _usage(
    prices: Mapping[str, Price], model: Any, provider: Any, status: Any, calls: int, *figures: Any
) -> Usage:
    """Hermes stores a cost that it does not know as 0. What was billed counts before any price."""
    tokens, dollars = Tokens(*figures[:4]), figures[5] or figures[4]
    if not (calls or any(figures)):
        return Usage()
    if not dollars and (status == "included" or provider == _SUBSCRIPTION):
        cost = INCLUDED
    elif not figures[5] and prices and any(tokens) and (price := price_of(str(model), prices)):
        cost = cost_of(tokens, price)
    elif dollars or status in ("estimated", "actual"):
        cost = Cost(dollars, priced_calls=1, unpriced_calls=int(status == "unknown"))
    else:
        cost = UNPRICED
    return Usage(int(sum(tokens)), cost)
