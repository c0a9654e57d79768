"""The same behaviour in each API mode, streamed or not. The scripted server rejects invalid transcripts."""

import pytest
from tests.plugin.gateway.support import REFUSED, checkpoint, exits_of, request_of, settings, working

from belay_regression.incidents import searcher
from belay_regression.model import ApiMode, fail, provider_config, say


@pytest.fixture(
    params=[(mode, streams) for mode in ApiMode for streams in (True, False)],
    ids=lambda p: f"{p[0]}-{'streamed' if p[1] else 'whole'}",
)
def wire(request, bot):
    mode, streams = request.param
    bot.configure(provider_config(bot.sandbox.model_url, mode))
    bot.configure({"display": {"platforms": {"slack": {"streaming": streams}}}})
    return mode


def test_notes_refusals_milestones_and_reports(bot, wire):
    bot.configure(settings(checkpoint={"streak": 2}))
    thread = bot.mention("Work.", [*working(3), checkpoint("yield").costing(700), *working(20)])
    thread.wait_for("Milestone 2")
    assert exits_of(thread) == ["yielded", "checkpoint"]
    steps = thread.model.steps
    assert {call.api_mode for call in steps} == {wire}
    assert "report_not_found" in steps[0].system
    assert "Call checkpoint now" in steps[2].last_text
    assert REFUSED in steps[3].results[0]
    assert "the second half" in steps[4].user_text
    assert "Call checkpoint now" not in steps[4].text
    assert request_of(thread)["tokens"] == sum(call.tokens for call in steps)
    assert thread.text.count("Milestone 1") == 1


def test_the_attempts_reach_the_user(bot, wire):
    thread = bot.mention("Find it.", searcher(listens=True))
    thread.wait_for('"deployment URL"')
    thread.wait_idle()
    assert thread.text.count("I could not find") == 1
    assert len(thread.model.steps) == 4


@pytest.mark.parametrize("mode", [ApiMode.CHAT, ApiMode.ANTHROPIC])
def test_a_provider_that_cannot_stream(bot, mode):
    """Hermes then asks for whole responses. In the Responses mode it never does."""

    def script(call):
        if call.body.get("stream"):
            return fail(500, "stream is not supported")
        return say("Finished.") if "phase 2" in call.user_text else checkpoint("yield")

    bot.configure(provider_config(bot.sandbox.model_url, mode))
    thread = bot.mention("Work.", script)
    thread.wait_for("Finished.")
    assert exits_of(thread) == ["yielded", "answered"]
    request = request_of(thread)
    assert (request["model_calls"], request["tokens"]) == (2, sum(call.tokens for call in thread.model.steps))
