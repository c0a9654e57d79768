"""A run of exchanges with another bot shares one budget and ends. Its alerts are no such run."""

import pytest
from tests.plugin.gateway.support import requests_of, settings, wait_settled

from belay_regression.model import Purpose, say
from belay_regression.slack import ALICE, BOT, OTHER_BOT

QUIET = "I will stay quiet"


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.home.set_env(SLACK_ALLOW_BOTS="all", SLACK_ALLOWED_USERS=f"{ALICE.id},{OTHER_BOT.id}")
    return shared_sandbox


def talk(bot, messages, verdict):
    thread = bot.mention("Thanks!", lambda _: say("Thank you too."), user=OTHER_BOT)
    bot.sandbox.model.script("our_answer", ()).side_answers[Purpose.OTHER] = lambda _: say(verdict)
    for _ in range(messages - 1):
        wait_settled(thread)
        thread.reply(f"<@{BOT.id}> Thanks again!")
    wait_settled(thread)
    return thread


@pytest.mark.parametrize("verdict", ["REPLY", "no idea"])
def test_the_run_ends_with_one_line_until_a_person_writes(bot, verdict):
    bot.configure(settings(request={"max_bot_replies": 3}))
    thread = talk(bot, 6, verdict)
    assert (len(thread.posts), thread.text.count(QUIET)) == (4, 1)
    assert [(row["model_calls"], row["end_reason"]) for row in requests_of(thread)] == [(3, "bot_replies")]

    thread.reply("Hello?", user=ALICE)
    assert thread.answer() == "Thank you too."


@pytest.mark.one_hermes
def test_alerts_are_all_answered(bot):
    bot.configure(settings(request={"max_bot_replies": 3}))
    thread = talk(bot, 5, "NEW")
    assert (len(thread.model.steps), len(requests_of(thread))) == (5, 5)


@pytest.mark.one_hermes
def test_a_refusal_for_the_day_feeds_no_loop(bot):
    talk(bot, 1, "REPLY")
    bot.configure(settings(prices={"scripted": {"input": 1000, "output": 1000}}, daily={"max_cost": 0.01}))
    talk(bot, 1, "REPLY")
    thread = talk(bot, 4, "REPLY")
    assert [post.text[:13] for post in thread.posts] == ["*Not started*"]
