"""Charges each model call to its request and its day, warns of limits, and declines work past them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ...policy.cost import Cost, Tokens, in_dollars, reaches
from ...policy.day import WARNING_SHARE, DayUse, Payer, Scope, Used, day_limits, first_reached
from ...policy.failure import job_of
from ...policy.outcome import ExitReason
from ...policy.rules import Stop
from ...policy.situation import Surface
from ...settings import Configured, Mode, Price
from ...wording import to_people
from .. import hermes, private
from ..api_modes import ApiMode, Request
from ..events import ModelCall, SideCall
from ..request import LiveRequest
from ..runtime import Runtime
from ..turn import Turn
from .ledger import Account, Terms
from .pricing import Route
from .side_calls import route_like
from .usage import Usage, usage_of

Send = Callable[[Request], object]

_is_verdict = ContextVar("belay_is_verdict", default=False)


def terms(runtime: Runtime, configured: Configured, platform: str, *, interactive: bool = False) -> Terms:
    zone = ""
    with runtime.guard("reading the time zone"):
        zone = hermes.time_zone()
    prices = configured.on(platform, interactive=interactive).prices
    return Terms(day_limits(configured, platform, interactive=interactive), zone, prices)


def metered(runtime: Runtime, turn: Turn, call: ModelCall, send: Send) -> Send:
    """Every response is charged, also one that Hermes throws away to try again."""
    route = _route(call)

    def send_and_charge(request: Request) -> object:
        with runtime.guard("pricing a step"):
            runtime.side_calls.watch(call.session_id, turn, route)
            runtime.pricing.prepare(route, _prices(turn), private.api_key(turn.loop.agent))
            _warn(runtime, turn)
        response = send(request)
        with runtime.guard("pricing a step"):
            _charge(runtime, turn, route, usage_of(response, call.provider, call.api_mode))
        return response

    return send_and_charge


def metered_without_turn(runtime: Runtime, call: ModelCall, mode: ApiMode | None, send: Send) -> Send:
    """Hermes's background reviews belong to no request, but they do belong to the day."""

    def send_and_charge(request: Request) -> object:
        account, route = None, _route(call)
        with runtime.guard("pricing a step"):
            account = _account_without_turn(runtime, call.session_id, call.platform)
            runtime.store.attempt(runtime.ledger.read_others, account)
            reached = first_reached(runtime.ledger.day_use(account))
            if reached and mode and runtime.configured().on(call.platform).mode == Mode.ENFORCE:
                return mode.answer(to_people.not_started(reached.why), call.model)
            runtime.store.attempt(runtime.ledger.add(account, Used(model_calls=1)))
            agent, _ = private.agent_and_message(private.loop_frame())
            runtime.pricing.prepare(route, account.terms.prices, private.api_key(agent))
        response = send(request)
        with runtime.guard("pricing a step"):
            if account:
                _charge_day(runtime, account, route, usage_of(response, call.provider, call.api_mode))
        return response

    return send_and_charge


def on_side_call(runtime: Runtime, call: SideCall) -> None:
    """Later releases of Hermes report each title, compression and verdict of the goal judge."""
    tokens = Tokens(*(int(call.usage.get(f"{kind}_tokens") or 0) for kind in Tokens._fields))
    route, watch = _route(call), runtime.side_calls.watch_of(call.session_id)
    if _is_verdict.get() or not any(tokens):  # `charge_verdict` has it, or it failed
        return
    route = route_like(route, watch.route) if watch else route
    if turn := runtime.turns.get(call.turn_id) or (watch.turn if watch else None):
        runtime.pricing.prepare(route, _prices(turn))
        _charge(runtime, turn, route, Usage(tokens))
    else:
        account = _account_without_turn(runtime, call.session_id, call.platform)
        runtime.pricing.prepare(route, account.terms.prices)
        _charge_day(runtime, account, route, Usage(tokens))


@contextmanager
def asking_for_verdict() -> Iterator[None]:
    """Hermes's report of a verdict is no use: it names no turn, and is dropped if it overlaps another.

    A hook runs in a thread of its own, with a copy of this context.
    """
    token = _is_verdict.set(True)
    try:
        yield
    finally:
        _is_verdict.reset(token)


def charge_verdict(
    runtime: Runtime, request: LiveRequest, turn: Turn | None, model: str, provider: str, tokens: Tokens
) -> None:
    """A verdict is a model call of the day, and no step of the request."""
    request.write(runtime.ledger.add(request.account, Used(model_calls=1)))
    route, watch = Route(model, provider, ""), runtime.side_calls.watch_of(request.row.session_id)
    route = route_like(route._replace(provider=""), watch.route) if watch else route
    runtime.pricing.prepare(route, request.account.terms.prices)
    if turn:
        _charge(runtime, turn, route, Usage(tokens))
    else:
        _charge_day(runtime, request.account, route, Usage(tokens))


def count_side_calls(runtime: Runtime) -> None:
    for turn, route, tokens in runtime.side_calls.take_new(runtime.turns):
        runtime.pricing.prepare(route, _prices(turn))
        _charge(runtime, turn, route, Usage(tokens))


def not_started(runtime: Runtime, turn: Turn, call: ModelCall, stop: Stop) -> str:
    """A request that has done nothing needs no report. The result is empty if the usual one is due."""
    request = turn.request
    is_reported_in_full = (
        turn.surface.is_delegated or turn.surface == Surface.GOAL
    )  # a card or goal is paused
    if stop.rule != ExitReason.DAILY_BUDGET or request.row.model_calls or is_reported_in_full:
        return ""
    text, account = to_people.not_started(stop.why), request.account
    if reached := first_reached(request.spend.day):
        _warn_of_day(runtime, turn, reached, is_reached=True)
    if turn.surface == Surface.CRON:
        job, limit = job_of(turn.loop.session_id), reached and reached.limit
        is_told = not runtime.ledger.is_first(account.profile, account.today, job, limit)
        text = to_people.not_started_cron(stop.why, silently=is_told)
    runtime.side_calls.watch(call.session_id, turn, _route(call))
    return text


def _charge(runtime: Runtime, turn: Turn, route: Route, usage: Usage) -> None:
    request = turn.request

    def add(cost: Cost, is_unknown: bool) -> None:
        with request.lock:
            request.add_cost(turn.telemetry, cost)
            has_limit = turn.settings.request.max_cost or any(
                each.is_money for each in request.account.terms.limits
            )
            if has_limit and is_unknown:
                _warn_of_unknown_price(runtime, turn, route)
            if has_limit:  # another process must not go on spending what is gone
                request.sync()
            _warn(runtime, turn)
            if turn.id not in request.members:
                request.sync()

    runtime.pricing.charge(route, usage, _prices(turn), add)


def _charge_day(runtime: Runtime, account: Account, route: Route, usage: Usage) -> None:
    def add(cost: Cost, _is_unknown: bool) -> None:
        runtime.store.attempt(runtime.ledger.add(account, Used(dollars=cost.dollars)))

    runtime.pricing.charge(route, usage, account.terms.prices, add)


def _account_without_turn(runtime: Runtime, session_id: str, platform: str) -> Account:
    if watch := runtime.side_calls.watch_of(session_id):
        return watch.turn.request.account
    return Account(hermes.profile(), Payer(platform), terms(runtime, runtime.configured(), platform))


def _warn(runtime: Runtime, turn: Turn) -> None:
    if not ((most := turn.settings.request.max_cost) or turn.request.account.terms.limits):
        return
    with turn.request.lock:
        spend = turn.request.spend
        if reaches(spend.dollars, WARNING_SHARE * most) and runtime.ledger.is_first(turn.request.id, most):
            used = f"{in_dollars(spend.dollars)} of {in_dollars(most)}"
            runtime.alert(
                turn, "request_cost_near", f"{WARNING_SHARE:.0%} of request.max_cost is used ({used})."
            )
        for use in spend.day:
            if use.is_near:
                _warn_of_day(runtime, turn, use, is_reached=False)
            if use.is_reached:
                _warn_of_day(runtime, turn, use, is_reached=True)


def _warn_of_day(runtime: Runtime, turn: Turn, use: DayUse, *, is_reached: bool) -> None:
    """The notice names the limit's value, so a limit that was raised warns again."""
    account, limit = turn.request.account, use.limit
    person = f" by {use.payer.person}" * (limit.scope == Scope.PERSON)
    if not runtime.ledger.is_first(account.profile, account.today, limit, person, is_reached):
        return
    used = f"used today{person} ({limit.worded(use.used)}, of {limit.worded(limit.most)})."
    what = f"{'all' if is_reached else f'{WARNING_SHARE:.0%}'} of {limit.setting} is {used}"
    if is_reached and turn.enforces:
        what += f" Work resumes {use.resumes}, or when the limit is raised."
    runtime.alert(turn, f"{limit.setting} {'reached' if is_reached else 'near'}", what)


def _warn_of_unknown_price(runtime: Runtime, turn: Turn, route: Route) -> None:
    account = turn.request.account
    if runtime.ledger.is_first(account.profile, account.today, "unpriced", route.model):
        what = f"the cost of a call to {route.model} is not known, so the limits on money miss it."
        runtime.alert(turn, "unpriced", f"{what} Set its price under prices, or limit model calls.")


def _prices(turn: Turn) -> dict[str, Price]:
    return {**turn.request.account.terms.prices, **turn.settings.prices}


def _route(call: ModelCall | SideCall) -> Route:
    return Route(str(call.model), str(call.provider), str(call.base_url))
