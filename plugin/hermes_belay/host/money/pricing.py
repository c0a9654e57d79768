"""Turns a call's usage into its cost. A price may come from the network, so no step waits for one."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...policy.cost import INCLUDED, UNPRICED, Cost, Tokens, cost_of
from ...settings import Price, price_of
from .. import hermes
from .usage import Usage

_FRESH_SECONDS = 300


class Route(NamedTuple):
    model: str
    provider: str
    base_url: str


class _Rates(NamedTuple):
    price: Price
    fee: float
    long_from: float | None
    """A prompt of more tokens than this is charged at `long_price`."""
    long_price: Price


class Pricing:
    def __init__(self, in_background: Callable[[str, Callable[[], None]], None]) -> None:
        self._in_background = in_background
        self.billed_models: set[str] = set()
        """Their responses have said what they cost, so `doctor` need find no price for them."""
        self._lock = threading.Lock()
        self._rates: dict[Route, _Rates] = {}
        self._asked_at: dict[Route, float] = {}
        self._waiting: dict[Route, list[Callable[[], None]]] = {}
        """The lookups under way, each with what is to be done after it."""

    def prepare(self, route: Route, prices: Mapping[str, Price], api_key: object = None) -> None:
        """The lookup runs beside the call. Without the key it may fail, and Hermes would cache that."""
        if price_of(route.model, prices):
            return
        with self._lock:
            now = time.monotonic()
            if route in self._waiting or now < self._asked_at.get(route, -_FRESH_SECONDS) + _FRESH_SECONDS:
                return
            self._asked_at[route], self._waiting[route] = now, []
        self._in_background("pricing", lambda: self._look_up(route, api_key))

    def charge(
        self, route: Route, usage: Usage, prices: Mapping[str, Price], add: Callable[[Cost, bool], None]
    ) -> None:
        """`add` is given the cost, and whether it is unknown for good. It may be given a correction later."""

        def settle(cost: Cost, correction: int = 0) -> None:
            add(cost + Cost(unpriced_calls=correction), bool(cost.unpriced_calls))

        (tokens, billed), price = usage, price_of(route.model, prices)
        if hermes.is_subscription(*route):
            settle(INCLUDED)
        elif billed is not None and (billed or not price):  # a proxy that knows no price reports 0
            self.billed_models.add(route.model)
            settle(Cost(billed, priced_calls=1))
        elif price:
            settle(cost_of(tokens, price))
        elif route in self._rates or route not in self._waiting:
            settle(self._cost(route, tokens))
        else:
            add(UNPRICED, False)
            self._after_lookup(route, lambda: settle(self._cost(route, tokens), correction=-1))

    def _cost(self, route: Route, tokens: Tokens) -> Cost:
        if not (rates := self._rates.get(route)):
            return UNPRICED
        is_long = rates.long_from is not None and sum(tokens) - tokens.output > rates.long_from
        return cost_of(tokens, rates.long_price if is_long else rates.price, rates.fee)

    def _after_lookup(self, route: Route, work: Callable[[], None]) -> None:
        with self._lock:
            if route in self._waiting:
                self._waiting[route].append(work)
                return
        work()

    def _look_up(self, route: Route, api_key: object) -> None:
        """A price that was known stays so when a later lookup fails."""
        try:
            if entry := hermes.pricing_entry(*route, api_key):
                self._rates[route] = _rates_in(entry)
        finally:
            with self._lock:
                waiting = self._waiting.pop(route)
            for work in waiting:
                work()


def _rates_in(entry: Any) -> _Rates:
    def figure(name: str, otherwise: float | None = None) -> float | None:
        value = getattr(entry, name, None)  # only later releases have prices for long prompts
        return otherwise if value is None or value < 0 else float(value)  # a router's price is -1

    price = Price(*(figure(f"{kind}_cost_per_million") for kind in Price._fields))
    long_price = Price(*(figure(f"{kind}_cost_per_million_above", v) for kind, v in price._asdict().items()))
    return _Rates(price, figure("request_cost") or 0, figure("tier_threshold_tokens"), long_price)
