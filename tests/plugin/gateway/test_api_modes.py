"""The same behaviour in each API mode, streamed or not. The scripted server rejects invalid transcripts."""

from dataclasses import replace

import pytest
from tests.plugin.gateway.support import (
    NOTE,
    REFUSED,
    assert_only_grows,
    checkpoint,
    exits_of,
    milestone,
    request_of,
    settings,
    speak_to,
    work,
    working,
)

from belay_regression.incidents import searcher
from belay_regression.model import ApiMode, Purpose, fail, provider_config, say, think, together
from belay_regression.model.wire.gemini import GEMINI_PATH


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
    thread.wait_for(milestone(2))
    assert exits_of(thread) == ["yielded", "checkpoint"]
    steps = thread.model.steps
    assert {call.api_mode for call in steps} == {wire}
    assert NOTE in steps[0].system
    assert "Call checkpoint now" in steps[2].last_text
    assert REFUSED in steps[3].results[0]
    assert_only_grows(steps[:4])
    assert not any(NOTE in result for call in steps for result in call.results)
    assert "the second half" in steps[4].user_text
    assert "Call checkpoint now" not in steps[4].text
    assert request_of(thread)["tokens"] == sum(call.tokens for call in steps)
    assert thread.text.count(milestone(1)) == 1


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


def sends_thinking(call):
    return "signature" in str(call.body["messages"])


def test_a_change_of_mode_under_a_live_thread_sends_no_stale_thinking(bot):
    speak_to(bot, ApiMode.ANTHROPIC, "claude-opus-5-5")
    bot.configure(settings(mode="observe"))
    thread = bot.mention("Hello.", [say("Hi.")])
    thread.wait_idle()
    had_thinking = []
    for mode in ("observe", "enforce", "observe"):
        bot.configure(settings(mode=mode))
        thread.reply("Work.", [work(), say(f"Done in {mode}.")])
        assert thread.answer() == f"Done in {mode}."
        had_thinking.append([sends_thinking(call) for call in thread.model.steps])
    assert had_thinking == [[True, True], [False, True], [False, True]]


def test_a_later_phase_only_grows_while_the_cache_markers_move(bot, hermes):
    speak_to(bot, ApiMode.ANTHROPIC, "claude-opus-5-5")
    thread = bot.mention("Work.", [work(), checkpoint("yield"), *working(4), say("Finished.")])
    thread.wait_for("Finished.")
    assert_only_grows(thread.model.steps)
    # Before 0.22 Hermes sends only the last message's thinking, and the milestone has none.
    assert [sends_thinking(call) for call in thread.model.steps[2:]] == [hermes.at_least("0.22"), *[True] * 4]


@pytest.mark.parametrize("mode", [ApiMode.ANTHROPIC, ApiMode.RESPONSES])
def test_a_note_that_reasoning_is_bound_to_stays_in_later_turns(bot, mode):
    speak_to(bot, mode, "claude-opus-5-5" if mode == ApiMode.ANTHROPIC else "scripted")
    bot.configure(settings(checkpoint={"streak": 2}))
    phase = [checkpoint("yield"), work()] * (mode == ApiMode.RESPONSES)
    script = [*working(2), *phase, checkpoint("finish", remaining=[]), say("Finished.")]
    thread = bot.mention("Work.", [together(think(f"Thought {n}."), each) for n, each in enumerate(script)])
    thread.wait_for("Finished.")
    thread.wait_idle()
    steps = thread.model.steps
    thread.reply("Thanks.", [say("You are welcome.")])
    thread.wait_for("You are welcome.")
    last = thread.model.steps[-1]
    assert_only_grows([*steps, last])
    assert "Call checkpoint now" in last.text
    assert f"Thought {len(script) - 1}." in str(last.body)


def test_native_gemini_gets_its_note_apart_from_the_result_and_its_thinking_is_charged(bot):
    model = {"provider": "gemini", "default": "gemini-3-pro", "base_url": bot.sandbox.model_url + GEMINI_PATH}
    bot.home.set_env(GEMINI_API_KEY="scripted-key", GEMINI_BASE_URL=model["base_url"])
    bot.configure({"model": model, "auxiliary": {"title_generation": {"enabled": False}}})
    bot.configure(settings(checkpoint={"streak": 2}, prices={"gemini-3-pro": {"input": 0, "output": 10}}))
    answer = replace(say("Finished.").costing(20_000), thinking_tokens=5000)
    thread = bot.mention("Work.", [*working(2), checkpoint("finish", remaining=[]), answer])
    assert thread.answer() == "Finished."
    assert exits_of(thread) == ["answered"]
    [part] = thread.model.steps[2].body["contents"][-1]["parts"]
    assert "Call checkpoint now" in part["text"]
    assert request_of(thread)["dollars"] == pytest.approx(0.0504, abs=0.0003)


def test_the_saved_state_stays_after_a_compression(bot):
    speak_to(bot, ApiMode.ANTHROPIC, "claude-opus-5-5")
    bot.configure(settings(checkpoint={"streak": 0}) | {"compression": {"protect_last_n": 2}})
    pages = bot.sandbox.tools["find_page"]
    short_page, pages.returns = pages.returns, lambda arguments: short_page(arguments) * 400
    before = [checkpoint("finish", ["the zebra chapter"]), *working(12), work().costing(900_000)]
    thread = bot.mention("Work.", [*before, *working(2), say("Finished.")])
    assert thread.answer() == "Finished."
    assert thread.model.calls_for(Purpose.COMPRESSION)
    after = thread.model.steps[len(before) :]
    assert [call.text.count("The last checkpoint follows") for call in after] == [1, 1, 1]
    assert_only_grows(after)
    assert all(message.role != "system" for message in after[0].messages), "a model wrote it"


@pytest.mark.parametrize(
    ("mode", "model", "role"),
    [
        (ApiMode.ANTHROPIC, "claude-opus-5-5", "system"),
        (ApiMode.ANTHROPIC, "claude-sonnet-5", "user"),
        (ApiMode.CHAT, "devstral-medium", "user"),
    ],
)
def test_a_note_stands_where_the_model_takes_it(bot, mode, model, role):
    """Claude may answer text after a tool's result with nothing at all, and the job must go on."""
    speak_to(bot, mode, model)
    bot.configure(settings(mode="advise", checkpoint={"streak": 2}))
    silence = [say("")] if model == "claude-sonnet-5" else []
    thread = bot.mention("Work.", [*working(2), *silence, *working(2), say("Finished.")])
    assert thread.answer() == "Finished."
    note = thread.model.steps[2].messages[-1]
    assert (note.role, "Call checkpoint now" in note.text) == (role, True)
    assert note.text in thread.model.steps[-1].text


def test_a_mixture_of_agents_gets_the_rule_and_the_notes(bot, hermes):
    if not hermes.at_least("0.19"):
        pytest.skip("provider: moa came with 0.19")
    slot = {"provider": "custom:scripted", "model": "scripted"}
    preset = {"reference_models": [slot | {"model": "adviser"}], "aggregator": slot}
    bot.configure(
        {"model": {"provider": "moa", "default": "default"}, "moa": {"presets": {"default": preset}}}
    )
    bot.configure(settings(checkpoint={"streak": 2}))
    thread = bot.mention("Work.", [*working(2), checkpoint("finish"), say("Finished.")])
    thread.wait_for("Finished.")
    steps = thread.model.steps
    assert any(call.body["model"] == "adviser" for call in bot.sandbox.model.calls)
    assert all(NOTE in call.system for call in steps)
    assert [call.text.count("Call checkpoint now") for call in steps] == [0, 0, 1, 1]
