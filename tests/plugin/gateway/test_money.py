"""Money and the day's limits. Each step is reported as 100,010 tokens, which cost 10 cents."""

import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    PLUGIN,
    checkpoint,
    child,
    exits_of,
    request_of,
    run_in_hermes,
    settings,
    wait_settled,
    work,
)

from belay_regression.model import ApiMode, Purpose, provider_config, say, use
from belay_regression.slack import BOB, HOME_CHANNEL

PRICES = {"scripted": {"input": 1, "output": 0, "cache_read": 0.1}}


@pytest.fixture(scope="module")
def sandbox_options():
    """Titles are priced too where Hermes tells of them, so they are switched off where sums must be round."""
    config = {"agent": {"max_turns": 150}, "auxiliary": {"title_generation": {"enabled": False}}}
    return {"plugins": [PLUGIN], "config": config}


def dime(reply, cached=0):
    return reply.costing(100_010, cached=cached)


def spending(_call):
    return dime(work())


def shown(thread):
    wait_settled(thread)
    return belay("requests", "show", request_of(thread)["id"], "--home", thread.bot.home.path, "--json").json


def alerts(bot, words):
    return [
        line
        for line in bot.home.read("logs/agent.log").splitlines()
        if "belay alert" in line and words in line
    ]


@pytest.mark.parametrize("api_mode", ApiMode)
def test_cached_tokens_count_at_their_own_price(bot, api_mode):
    bot.configure(provider_config(bot.sandbox.model_url, api_mode) | settings(prices=PRICES))
    thread = bot.mention("Work.", [dime(work()), dime(say("Done."), cached=90_000)])
    assert shown(thread)["cost"] == pytest.approx(0.1 + 0.01 + 0.009, abs=0.001)


@pytest.mark.one_hermes
def test_cost_is_exact_over_phases_a_subagent_and_a_restart(bot, release):
    bot.configure(settings(prices=PRICES))
    goal, worker = child(bot, [dime(work()), dime(say("Found."))])

    def model(call):
        early = [use("delegate_task", goal=goal), checkpoint("yield"), work().after(release)]
        if call.number <= len(early):
            return dime(early[call.number - 1])
        return dime(say("All done."))

    thread = bot.mention("Work.", model)
    thread.wait_for_step(3)
    bot.wait_until(lambda: request_of(thread)["priced_calls"] >= 4, "the subagent's calls to be charged")
    bot.restart(signal.SIGKILL)
    thread.wait_for("All done.")

    def is_exact():
        """The subagent's result may still wake a turn. The call that the crash cut off had no response."""
        answered = len(thread.model.steps) - 1 + len(worker.steps)
        return shown(thread)["cost"] == pytest.approx(answered / 10, abs=0.004)

    bot.wait_until(is_exact, "the cost of every response", timeout=30)


@pytest.mark.parametrize(
    ("bill", "prices", "cost"),
    [
        ({"cost": 0.42}, PRICES, 0.42),
        ({"cost": 0.42, "cost_details": {"upstream_inference_cost": 0.42}}, {}, 0.42),
        ({"cost": 0.02, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.4}}, {}, 0.42),
        ({"cost": 0, "is_byok": True}, PRICES, 0.1),
        ({"cost": 0}, PRICES, 0.1),
        ({"cost": -1}, PRICES, 0.1),
        ({"cost": {"total_cost": 0.42}}, {}, 0.42),
        ({"cost_in_usd_ticks": 4_200_000_000}, {}, 0.42),
    ],
)
@pytest.mark.one_hermes
def test_what_the_provider_billed_counts_before_any_price(bot, bill, prices, cost):
    bot.configure(settings(prices=prices))
    thread = bot.mention("Work.", [replace(dime(say("Done.")), bill=bill)])
    assert shown(thread)["cost"] == pytest.approx(cost, abs=0.001)


@pytest.mark.one_hermes
def test_cache_reads_without_a_price_of_their_own_cost_a_tenth(bot):
    bot.configure(settings(prices={"scripted": {"input": 1, "output": 0}}))
    thread = bot.mention("Work.", [dime(say("Done."), cached=90_000)])
    assert shown(thread)["cost"] == pytest.approx(0.01 + 0.009, abs=0.001)


@pytest.mark.one_hermes
def test_a_mistyped_limit_stays_as_it_was_over_a_restart_and_is_told_once(sandbox):
    sandbox.home.configure(settings(prices=PRICES, request={"max_cost": 0.2}))
    sandbox.offer_tool("find_page", lambda arguments: [{"text": arguments["query"][::-1]}])
    bot = sandbox.start()
    wait_settled(bot.mention("Hello?", [say("Hello.")]))

    def told():
        return [post.text for post in bot.slack.posts(HOME_CHANNEL) if "config.yaml" in post.text]

    bot.configure(settings(mode="strict", request={"max_cost": "20 cents"}))
    bot.mention("Work.", spending).wait_for("$0.20")
    bot.wait_until(told, "the operator to be told")
    bot.restart()
    bot.mention("Work.", spending).wait_for("$0.20")
    [text] = told()
    assert "request.max_cost: 0.2" in text
    assert len(alerts(bot, "In config.yaml")) == 2, "one for each mistake, and none after the restart"


def test_prices_come_from_the_endpoint(sandbox):
    sandbox.model.prices = {"scripted": {"prompt": "0.000001", "completion": "0"}}
    bot = sandbox.start()
    thread = bot.mention("Work.", [dime(use("search_slack", query="a")), dime(say("Done."))])
    thread.wait_for("Done.")
    bot.wait_until(lambda: request_of(thread)["priced_calls"] >= 2, "the prices")
    assert shown(thread)["cost"] == pytest.approx(0.2, abs=0.004)


@pytest.mark.one_hermes
def test_a_request_ends_at_its_cost_with_one_alert_before(bot):
    bot.configure(settings(prices=PRICES, request={"max_cost": 0.5}))
    thread = bot.mention("Work.", spending)
    assert "$0.50" in thread.wait_for("INCOMPLETE").text
    assert (len(thread.model.steps), exits_of(thread)) == (5, ["request_budget"])
    assert len(alerts(bot, f"{request_of(thread)['id']} (default, slack, chat): 80%")) == 1


@pytest.mark.one_hermes
def test_a_price_that_is_not_known_is_never_nothing(bot):
    bot.configure(settings(request={"max_cost": 5}))
    thread = bot.mention("Work.", [dime(say("Done."))])
    assert (shown(thread)["cost"], shown(thread)["cost_status"]) == (None, "unknown")
    bot.wait_until(lambda: alerts(bot, "is not known"), "the alert")


@pytest.mark.one_hermes
def test_fifty_threads_stay_within_the_day_which_outlasts_a_restart_and_can_be_raised(sandbox):
    sandbox.home.configure(settings(prices=PRICES, daily={"max_model_calls": 100}))
    sandbox.offer_tool("find_page", lambda arguments: [{"text": arguments["query"][::-1]}])
    bot = sandbox.start()
    threads = [bot.mention("Work.", spending) for _ in range(50)]
    for thread in threads:
        thread.wait_for("the daily limit of 100 model calls")
    assert 100 <= sum(len(thread.model.steps) for thread in threads) <= 100 + len(threads)
    assert len(alerts(bot, "80% of daily.max_model_calls")) == 1

    bot.wait_idle()
    bot.restart()
    late = bot.mention("Hello?", [say("Hello.")])
    assert "work resumes at midnight" in late.wait_for("Not started").text
    bot.wait_idle()
    assert late.model.steps == []
    assert late.model.calls_for(Purpose.TITLE) == []

    bot.configure(settings(daily={"max_model_calls": 1000}))
    bot.mention("Hello?", [say("Hello.")]).wait_for("Hello.")


@pytest.mark.one_hermes
def test_one_person_cannot_spend_anothers_day_even_with_the_store_locked(sandbox):
    sandbox.home.configure(settings(prices=PRICES, daily={"per_user": {"max_cost": 0.3}}))
    sandbox.offer_tool("find_page", lambda arguments: [{"text": arguments["query"][::-1]}])
    bot = sandbox.start()
    wait_settled(bot.mention("Work.", [dime(say("Done."))]))
    with closing(sqlite3.connect(bot.home.path / "belay/belay.db")) as locker:
        locker.execute("BEGIN IMMEDIATE")
        thread = bot.mention("Work.", spending)
        thread.wait_for("for one person")
        assert len(thread.model.steps) == 2
        bot.mention("Hello?", [dime(say("Hello."))], user=BOB).wait_for("Hello.")


@pytest.mark.one_hermes
def test_a_failing_cron_job_is_named_once_and_cannot_starve_people(bot):
    bot.configure(settings(platforms={"cron": {"daily": {"max_model_calls": 10}}}))

    def job(call):
        return say("It failed.") if call.results else use("terminal", command="cat /no/such/report.csv")

    prompt, runs = bot.sandbox.cue("Send the report.", job)
    code = f"""
from cron import jobs, scheduler
job = jobs.create_job({prompt!r}, "every 1d", deliver="slack")
for _ in range(8):
    jobs.trigger_job(job["id"])
    scheduler.tick()
    __import__("time").sleep(1.01)  # a run's session is named after its second
"""
    run_in_hermes(bot, code)
    assert len(runs.steps) == 10
    assert sum("Not started" in post.text for post in bot.slack.posts(HOME_CHANNEL)) == 1
    [alert] = alerts(bot, "times in a row")
    assert "hermes cron pause" in alert
    bot.mention("Hello?", [say("Hello.")]).wait_for("Hello.")
