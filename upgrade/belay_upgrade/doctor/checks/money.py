"""Checks that limits on money can be counted, and suggests limits from the bot's own history."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from belay_upgrade.config import lookup
from belay_upgrade.doctor.checks.providers import hides_usage, routes
from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import HISTORY_DAYS, CheckedProfile, whole_number
from belay_upgrade.enable.mistakes import SETTINGS_KEY
from belay_upgrade.install import find_profiles, run_snippet
from belay_upgrade.install.gateway import read_record
from hermes_belay.insight.spending import Source, Spending, Sum
from hermes_belay.settings import Price, price_of

_ASK = """
import sys
from agent.usage_pricing import get_pricing_entry, resolve_billing_route

def stay_offline(event, _):
    if event in ("socket.getaddrinfo", "socket.connect"):
        raise OSError("offline")

def answer(model, provider, base_url):
    route = resolve_billing_route(model, provider, base_url)
    if route.billing_mode == "subscription_included":
        return "included"
    if route.billing_mode == "official_models_api" or provider in ("", "auto") and not base_url:
        return "online"
    return "estimated" if get_pricing_entry(route.model, route.provider) else "unknown"

sys.addaudithook(stay_offline)
result = [answer(*each) for each in argument]
"""
_MISSED = "Its calls count as nothing, so the limit would never be reached."
_EXAMPLE = "{input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}"
_HEADROOM = 2
# A limit that is drawn from a quiet day or two would stop the bot on an ordinary one.
_FEWEST_DAYS = 7


class _Model(NamedTuple):
    name: str
    provider: str
    base_url: str
    key: str
    is_unseen: bool = False


def countable_limits(bot: CheckedProfile) -> Results:
    given = [bot.configured.general, *bot.configured.platforms.values()]
    if not (
        bot.is_enabled and any(v for each in given for key, v in each.items() if key.endswith("max_cost"))
    ):
        return
    prices, worker = _prices(bot), bot.configured.on("slack").delegate.kanban_profile
    yield from _countable(bot, list(_models(bot)), prices)
    for profile in find_profiles(bot.profile.home):
        if profile.name == worker != bot.profile.name:
            other = CheckedProfile(bot.hermes, profile, None)
            models = [each._replace(key=f"profile {worker}, {each.key}") for each in _models(other)]
            yield from _countable(other, models, prices | _prices(other))


def _prices(bot: CheckedProfile) -> dict[str, Price]:
    platforms = ("", *bot.configured.platforms)
    return {model: price for name in platforms for model, price in bot.configured.on(name).prices.items()}


def _countable(bot: CheckedProfile, models: list[_Model], prices: Mapping[str, Price]) -> Results:
    """Hermes is asked offline. What an endpoint charges is known from the calls that it has answered."""
    answers = run_snippet(bot.hermes.install.python, _ASK, [each[:3] for each in models])
    latest = bot.history.cost_statuses if bot.history else {}
    for model, answer in zip(models, answers, strict=True):
        named, seen = f"{model.name} ({model.key})", latest.get(model.name.rpartition("/")[2].lower())
        fix = f"Set its prices under {SETTINGS_KEY}.prices, as in {model.name}: {_EXAMPLE}."
        if model.is_unseen:
            message = f"A limit on money is set, and Hermes shows no plugin what {named} uses."
            yield Finding(
                "money-limit", Severity.ERROR, message, _MISSED, "Use another provider, or remove the limit."
            )
        elif answer == "included":
            message = f"A subscription pays for {named}, so its calls count as no money."
            yield Finding(
                "money-limit", Severity.WARNING, message, _MISSED, "Limit daily.max_model_calls too."
            )
        elif any(model.name in each.billed_models for each in bot.processes or ()):
            yield Passed("money-limit", f"The provider says what each call to {named} costs.")
        elif price_of(model.name, prices) or seen in ("estimated", "actual") or answer == "estimated":
            yield Passed("money-limit", f"The cost of {named} can be counted.")
        elif answer == "online" and not seen:
            message = (
                f"Hermes gets the price of {named} from the provider, and no call has shown that it can."
            )
            why = "If it cannot, the limits on money miss those calls."
            yield Finding(
                "money-limit", Severity.WARNING, message, why, "Send a message, and run doctor again."
            )
        else:
            fix += " If the endpoint publishes its prices, send a message and run doctor again." * (not seen)
            message = f"A limit on money is set, and the price of {named} is not known."
            yield Finding("money-limit", Severity.ERROR, message, _MISSED, fix)


def _models(bot: CheckedProfile) -> Iterator[_Model]:
    """A subagent or cron job that names only a model has the main model's provider."""
    found = list(routes(bot))
    main = next((route for key, route in found if key == "model"), {"default": bot.value("model")})
    found += [("model", main), *((f"cron job {job.get('id')}", job) for job in _enabled_jobs(bot))]
    models: dict[tuple[str, ...], _Model] = {}
    for key, route in found:
        if name := route.get("default") or route.get("model") or route.get("default_model"):
            where = route if route.get("provider") or route.get("base_url") else main
            provider, base_url = (str(where.get(each) or "") for each in ("provider", "base_url"))
            model = _Model(str(name), provider, base_url, key, hides_usage(bot, where))
            models.setdefault(model[:3], model)
    yield from models.values()


def _enabled_jobs(bot: CheckedProfile) -> list[dict[str, Any]]:
    jobs = read_record(bot.profile.home / "cron" / "jobs.json").get("jobs")
    listed = jobs if isinstance(jobs, list) else []
    return [job for job in listed if isinstance(job, dict) and job.get("enabled", True)]


def failing_jobs(bot: CheckedProfile) -> Results:
    enabled = {str(job.get("id")) for job in _enabled_jobs(bot)}
    for job in bot.history.spending.as_json()["cron_jobs"] if bot.history else ():
        if job["failure"] and job["name"] in enabled:
            message = f"Cron job {job['name']} took {job['share']:.0%} of the steps. {job['failure']}"
            why = "Each run is short, so no limit on a request stops it."
            yield Finding(
                "cron-failing", Severity.WARNING, message, why, f"Mend it, or run `{job['pause']}`."
            )


def silent_jobs(bot: CheckedProfile) -> Results:
    schedules = {str(job.get("id")): job.get("schedule") for job in _enabled_jobs(bot)}
    for job in bot.history.spending.as_json()["cron_jobs"] if bot.history else ():
        if not (silence := job["silence"]) or job["failure"] or job["name"] not in schedules:
            continue
        minutes = whole_number(lookup(schedules, f"{job['name']}.minutes")) or 0
        if not silence["minutes"] or minutes < silence["minutes"]:  # or else it has been slowed since
            message = f"Cron job {job['name']} took {job['share']:.0%} of the steps. {silence['text']}"
            why = "A run costs the same whether or not it has news, and no limit on a request stops it."
            fix = f"If its news can wait, run `{silence['edit'] or job['pause']}`."
            yield Finding("cron-silent", Severity.WARNING, message, why, fix)


def suggested_limits(bot: CheckedProfile) -> Results:
    given = [bot.configured.general, *bot.configured.platforms.values()]
    if not bot.history or any(key.startswith("daily.") for each in given for key in each):
        return
    spending = bot.history.spending
    if len(days := _by_day(spending, lambda _: True)) < _FEWEST_DAYS:
        return
    is_priced = any(day.cost.dollars for day in days) and all(day.cost.amount is not None for day in days)
    measure = "max_cost" if is_priced else "max_model_calls"
    parts = {
        "daily": days,
        "daily.per_user": _by_day(spending, lambda source: source.person),
        "platforms.cron.daily": _by_day(spending, lambda source: source.platform == "cron"),
    }
    limits = {
        f"{section}.{measure}": _with_headroom(
            max(each.cost.dollars if is_priced else each.steps for each in sums)
        )
        for section, sums in parts.items()
        if sums
    }
    if is_priced and not bot.configured.on("slack").request.max_cost:
        limits["request.max_cost"] = _with_headroom(bot.history.costliest_turn)
    busiest = max(days, key=lambda day: day.cost.dollars if is_priced else day.steps)
    yield Finding(
        "daily-limits",
        Severity.INFO,
        f"No daily limit is set. Of {len(days)} active days in the last {HISTORY_DAYS}, the busiest took "
        f"{busiest.steps:,} model calls{f' and {busiest.cost}' * is_priced}, apart from failing cron jobs.",
        "Many short requests, or a cron job that runs every minute, pass every limit on one request.",
        f"For twice the most so far, set {', '.join(f'{key}: {value}' for key, value in limits.items())} "
        f"under {SETTINGS_KEY}. Try others with `hermes-belay replay --set`.",
    )


def _by_day(spending: Spending, group: Callable[[Source], object]) -> list[Sum]:
    """A limit that left room for a failing job would not have stopped it."""

    def key(source: Source, day: str) -> tuple[object, str] | None:
        return (
            (group(source), day)
            if group(source) and not spending.is_failing(source.profile, source.job)
            else None
        )

    return [each for _, each in spending.by(key) if each.steps]


def _with_headroom(most: float) -> int:
    """Rounds up to two figures."""
    wanted = max(1, math.ceil(round(_HEADROOM * most, 6)))
    unit: int = 10 ** max(0, len(str(wanted)) - 2)
    return -(-wanted // unit) * unit
