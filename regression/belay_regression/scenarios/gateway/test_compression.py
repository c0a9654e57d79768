"""A conversation outgrows the model's context."""

import pytest

from belay_regression.model import ModelCall, Purpose, Reply, fail, say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers
from belay_regression.scenarios.shared import chapter


@pytest.fixture(autouse=True)
def _small_context(bot: Bot) -> None:
    bot.configure({"compression": {"protect_last_n": 2, "protect_first_n": 1, "target_ratio": 0.1}})
    bot.configure({"model": {"context_length": 100_000}})
    bot.sandbox.tools["find_chapter"].returns = lambda arguments: chapter(arguments["query"], 2400)


def test_a_turn_goes_on_through_a_compression(bot: Bot) -> None:
    """The context shrinks, the answer arrives, and the next turn builds on the summary."""

    def read_chapters(call: ModelCall) -> Reply:
        if call.number > 9:
            return say("All chapters are read.")
        reply = use("find_chapter", query=f"chapter {call.number}")
        return reply.costing(95_000) if call.number == 8 else reply

    thread = bot.mention("Read the book.", read_chapters)

    thread.wait_idle()
    assert "All chapters are read." in thread.text
    assert thread.model.calls_for(Purpose.COMPRESSION)
    before, after = thread.model.steps[7:9]
    assert "The text of chapter 2." in before.text
    assert "The text of chapter 2." not in after.text
    assert "The text of chapter 8." in after.text

    thread.reply("What was it about?", [say("About chapters.")])
    assert thread.answer() == "About chapters."
    assert "All chapters are read." in own_answers(thread.model.steps[0])
    assert "Summary of the work so far" in thread.model.steps[0].text


def test_a_request_that_is_too_large_is_compressed_and_sent_again(bot: Bot) -> None:
    """The provider says so with HTTP 413."""
    chapters = [use("find_chapter", query=f"chapter {number}") for number in range(1, 9)]

    thread = bot.mention("Read the book.", [*chapters, fail(413, "request too large"), say("It is read.")])

    thread.wait_idle()
    assert "It is read." in thread.text
    refused, accepted = thread.model.steps[8:]
    assert len(accepted.text) < len(refused.text)
    assert accepted.body["model"] == "scripted"
