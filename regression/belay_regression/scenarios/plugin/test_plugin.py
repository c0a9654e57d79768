"""The belay plugin does its job on this build."""

from belay_regression.incidents import deleted_message, silent_drift
from belay_regression.model import say, use
from belay_regression.sandbox import Bot


def test_tools_are_callable(bot: Bot) -> None:
    """The plugin loads, and the model can call both its tools directly."""
    saving = use("checkpoint", decision="finish", done=["reading"], remaining=["writing"])
    thread = bot.mention("Work.", [saving, use("report_not_found", attempts=["the wiki"]), say("Written.")])
    answer = thread.answer()
    first, second, third = thread.model.steps
    assert {"checkpoint", "report_not_found"} <= set(first.tools)
    assert '"saved": true' in second.results[0]
    assert '"saved": true' in third.results[0]
    assert "Written." in answer
    assert "the wiki" in thread.text


def test_a_block_blocks(bot: Bot) -> None:
    """A model that ignores every note has its searches refused and its turn ended, with a report."""
    played = deleted_message(bot, listens=False)
    assert played.searches == 5
    assert played.model_calls <= 8
    assert played.ended_well


def test_deleted_message(bot: Bot) -> None:
    """A search for a message that is gone ends in a few steps, and the thread is told what was tried."""
    played = deleted_message(bot)
    assert played.model_calls <= 6
    assert played.ended_well


def test_silent_drift(bot: Bot) -> None:
    """A job longer than the allowance posts milestones, and goes on by itself until it is done."""
    bot.configure({"agent": {"max_turns": 12}})
    played = silent_drift(bot, steps=21)
    assert played.milestones == 2
    assert played.ended_well
