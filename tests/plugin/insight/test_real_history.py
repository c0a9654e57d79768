"""`audit` on a state.db that real Hermes wrote, against what the scripted model saw."""

import threading

import pytest
from tests.in_process import belay
from tests.plugin.insight import stories

from belay_regression.model import say

EXITS = {
    "answered": "answered",
    "exhausted": "exhausted",
    "compressed_twice": "answered",
    "compressed_after_an_earlier_turn": "answered",
    "halted": "guardrail",
    "provider_error": "unfinished",
    "interrupted": "interrupted",
}


@pytest.fixture(scope="module")
def sandbox_options():
    return {"config": stories.CONFIG}


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    stories.offer_tools(shared_sandbox)
    return shared_sandbox


def newest_turn(home):
    turns = belay("audit", "--home", home, "--worst", 99, "--json").json["worst_turns"]
    return max(turns, key=lambda turn: turn["started_at"])


@pytest.mark.parametrize("story", EXITS)
def test_a_turn_has_the_figures_that_the_model_saw(bot, hermes, story):
    model = getattr(stories, story)(bot)

    turn = newest_turn(bot.home.path)

    seen = stories.figures_seen_by(model, [step for step in model.steps if stories.was_answered(step)])
    assert {name: turn[name] for name in seen} == seen
    leaves_no_trace = story == "interrupted" and not hermes.at_least("0.19.0")
    assert turn["exit_reason"] == ("unfinished" if leaves_no_trace else EXITS[story])
    assert ("compressed" in story) <= (turn["compressions"] > 0)


def test_a_running_turn_is_not_disturbed(bot):
    release = threading.Event()
    thread = bot.mention("Please do this.", [*stories.reading(1, "log"), say("Done.").after(release)])
    thread.wait_for_step(2)

    assert newest_turn(bot.home.path)["exit_reason"] == "unfinished"

    release.set()
    assert thread.answer() == "Done."
    assert newest_turn(bot.home.path)["steps"] == 2
