"""`audit` and `turns` on what real Hermes and the real plugin wrote, against what the scripted model saw."""

import threading

import pytest
from tests.in_process import belay
from tests.plugin.insight import stories

from belay_regression.model import say

OUTCOMES = {
    # story: recorded exit, exit in history, pattern
    "answered": ("answered", "answered", None),
    "exhausted": ("exhausted", "exhausted", "stalled"),
    "compressed_twice": ("answered", "answered", "productive"),
    "compressed_after_an_earlier_turn": ("answered", "answered", "productive"),
    "halted": ("guardrail", "guardrail", None),
    "provider_error": ("provider_error", "unfinished", None),
    "interrupted": ("interrupted", "interrupted", None),
}


@pytest.fixture(scope="module")
def sandbox_options():
    return {"config": stories.CONFIG}


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    stories.offer_tools(shared_sandbox)
    assert belay("enable", "--home", shared_sandbox.home.path, "--mode", "observe", "--yes").code == 0
    return shared_sandbox


def from_history(bot):
    turns = belay("audit", "--home", bot.home.path, "--worst", 99, "--json").json["worst_turns"]
    return max(turns, key=lambda turn: turn["started_at"])


def recorded(bot):
    return belay("turns", "--home", bot.home.path, "--limit", 1, "--json").json["turns"][0]


def assert_has(turn, **figures):
    assert {name: turn[name] for name in figures} == figures


@pytest.mark.parametrize("story", OUTCOMES)
def test_both_sources_have_the_figures_that_the_model_saw(bot, hermes, story):
    exit_reason, exit_in_history, pattern = OUTCOMES[story]
    if story == "interrupted" and not hermes.at_least("0.19.0"):
        exit_in_history = "unfinished"

    model = getattr(stories, story)(bot)

    # History has no row for a call that the provider never answered.
    seen = stories.figures_seen_by(model, [step for step in model.steps if stories.was_answered(step)])
    assert seen["compressions"] >= ("compressed" in story)
    assert_has(from_history(bot), **seen, exit_reason=exit_in_history, pattern=pattern)
    bot.wait_until(lambda: recorded(bot)["exit_reason"] != "running", "the turn's record to be closed")
    assert_has(recorded(bot), **seen | {"steps": len(model.steps)}, exit_reason=exit_reason, pattern=pattern)


def test_a_running_turn_is_seen_and_not_disturbed(bot):
    release = threading.Event()
    thread = bot.mention("Please do this.", [*stories.reading(1, "log"), say("Done.").after(release)])
    thread.wait_for_step(2)

    assert (from_history(bot)["exit_reason"], recorded(bot)["exit_reason"]) == ("unfinished", "running")
    assert 'belay_running_turns{profile="default"} 1.0' in belay("metrics", "--home", bot.home.path).out

    release.set()
    assert thread.answer() == "Done."


def test_a_killed_turn_shows_before_any_gateway_is_back(bot):
    stories.killed(bot)

    assert_has(recorded(bot), exit_reason="killed", tool_calls=2)
    assert from_history(bot)["exit_reason"] == "unfinished"
