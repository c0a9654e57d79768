"""Reads what a response has used, and prices it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiohttp

from belay_upgrade.config import lookup
from belay_upgrade.install import run_snippet
from belay_upgrade.provider.endpoint import Endpoint
from hermes_belay.policy.cost import Tokens, cost_of, total
from hermes_belay.settings import Price
from hermes_belay.settings.prices import price_of

__all__ = ["Tokens", "dollars", "known_price", "listed_price", "usage_in"]

_ASK = """
from agent.usage_pricing import get_pricing_entry
entry = get_pricing_entry(*argument)
kinds = ("input", "output", "cache_read", "cache_write")
result = entry and [getattr(entry, f"{kind}_cost_per_million") for kind in kinds]
"""
_LISTED_AS = ("prompt", "completion", "input_cache_read", "input_cache_write")


def dollars(calls: Iterable[Tokens], price: Price | None) -> float | None:
    """Returns None unless every kind of token that was used has a price."""
    cost = total(cost_of(tokens, price) for tokens in calls if any(tokens))
    return cost.amount if cost.priced_calls and not cost.unpriced_calls else None


def usage_in(response: bytes) -> Tokens:
    """The response is whole or streamed, in any of the three APIs. A later figure replaces an earlier one."""
    given: dict[str, Any] = {}
    for document in _documents(response):
        for key in ("usage", "message.usage", "response.usage"):
            if isinstance(usage := lookup(document, key), dict):
                given |= {name: value for name, value in usage.items() if value}

    def count(*keys: str) -> int:
        return next((value for key in keys if isinstance(value := lookup(given, key), int)), 0)

    cached = count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
    return Tokens(
        count("prompt_tokens", "input_tokens") - cached,
        count("completion_tokens", "output_tokens"),
        cached + count("cache_read_input_tokens"),
        count("cache_creation_input_tokens"),
    )


def _documents(response: bytes) -> Iterator[object]:
    events = [line.removeprefix(b"data:") for line in response.splitlines() if line.startswith(b"data:")]
    for text in events or [response]:
        with suppress(ValueError):
            yield json.loads(text)


def known_price(endpoint: Endpoint, python: Path, configured: Mapping[str, Price]) -> Price | None:
    """Returns the operator's own price, or else the one in Hermes's table."""
    if price := price_of(endpoint.model, configured):
        return price
    rates = endpoint.provider != "custom" and run_snippet(python, _ASK, [endpoint.model, endpoint.provider])
    return Price(*(None if rate is None else float(rate) for rate in rates)) if rates else None


async def listed_price(endpoint: Endpoint) -> Price | None:
    """OpenRouter and its like list their prices with their models, in dollars a token."""
    url, timeout = f"{endpoint.base_url.rstrip('/')}/models", aiohttp.ClientTimeout(total=20)
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    with suppress(aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
        async with (
            aiohttp.ClientSession(trust_env=True, timeout=timeout) as session,
            session.get(url, headers=headers, allow_redirects=False) as response,
        ):
            listed = {each["id"]: each for each in (await response.json())["data"]}[endpoint.model]["pricing"]
        rates = [float(listed[name]) * 1e6 if name in listed else None for name in _LISTED_AS]
        return Price(*rates) if all(rate is None or rate >= 0 for rate in rates) else None
    return None
