"""Reads from a response the tokens that it took and, where the provider says so, what it was billed."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ...policy.cost import Tokens
from .. import hermes

_TICKS_A_DOLLAR = 1e10


class Usage(NamedTuple):
    tokens: Tokens
    billed: float | None = None


def usage_of(response: object, provider: str, api_mode: str) -> Usage:
    read, usage = hermes.usage_of(response, provider, api_mode), getattr(response, "usage", None)
    counts = read.input_tokens, read.output_tokens, read.cache_read_tokens, read.cache_write_tokens
    tokens = Tokens(*(max(0, count) for count in counts))
    # Gemini and xAI count thinking only in the total, and bill it as output.
    unexplained = int(_number(usage, "total_tokens") or 0) - sum(tokens)
    if any(tokens) and unexplained > 0:
        tokens = tokens._replace(output=tokens.output + unexplained)
    return Usage(tokens, _billed(usage))


def _billed(usage: object) -> float | None:
    if (ticks := _number(usage, "cost_in_usd_ticks")) is not None:  # xAI
        return ticks / _TICKS_A_DOLLAR
    if (cost := _number(usage, "cost")) is None:
        return _number(usage, "cost", "total_cost")  # Perplexity
    if _at(usage, "is_byok"):  # with the operator's own key, OpenRouter's cost is only its fee
        upstream = _number(usage, "cost_details", "upstream_inference_cost")
        return None if upstream is None else cost + upstream
    return cost


def _number(value: object, *names: str) -> float | None:
    value = _at(value, *names)
    return value if isinstance(value, int | float) and 0 <= value < math.inf else None


def _at(value: object, *names: str) -> object:
    for name in names:
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value
