"""The model's provider fails, or answers oddly."""

import pytest

from belay_regression.hermes import Hermes
from belay_regression.model import ApiMode, fail, provider_config, say, think, use
from belay_regression.sandbox import Bot, ToolError


@pytest.mark.known_failure(">=0.22", "by design, it tries once more without streaming after a 5xx")
def test_a_failing_provider_gets_the_configured_attempts(bot: Bot) -> None:
    """`agent.api_max_retries` counts them in total, for each provider. The thread is told, and lives on."""
    bot.configure({"agent": {"api_max_retries": 2, "auto_recovery_cycles": 0}})

    thread = bot.mention("Hello?", lambda call: fail(500))

    assert thread.answer()
    assert [call.body["model"] for call in thread.model.steps] == ["scripted", "scripted", "spare", "spare"]
    thread.reply("And now?", [say("Back again.")])
    assert thread.answer() == "Back again."


def test_a_fallback_provider_takes_over(bot: Bot, hermes: Hermes) -> None:
    """After one attempt, with the work so far. The next turn begins with the first provider again."""
    bot.configure({"agent": {"api_max_retries": 1}})
    # From 0.22 an attempt that gets a 5xx is repeated without streaming. The scenario above reports that.
    failures = [fail(500)] * (2 if hermes.at_least("0.22") else 1)

    thread = bot.mention(
        "Multiply.", [use("terminal", command="echo $((6 * 7))"), *failures, say("It is 42.")]
    )

    thread.wait_idle()
    assert "It is 42." in thread.text
    models = [call.body["model"] for call in thread.model.steps]
    assert models == ["scripted", *["scripted"] * len(failures), "spare"]
    assert "42" in thread.model.steps[-1].results[0]
    thread.reply("And now?", [say("The first is back.")])
    assert thread.answer() == "The first is back."
    assert thread.model.steps[0].body["model"] == "scripted"


def test_a_refused_request_is_not_sent_again(bot: Bot) -> None:
    """After HTTP 400 each provider is asked once, and the thread is told."""
    thread = bot.mention("Hello?", lambda call: fail(400))

    assert thread.answer()
    assert [call.body["model"] for call in thread.model.steps] == ["scripted", "spare"]


@pytest.mark.known_failure("<0.19.0", "posts a provider's error as it is")
def test_a_key_in_a_providers_error_is_not_posted(bot: Bot) -> None:
    """Some providers quote the key that they refuse."""
    key = "sk-proj-" + "a" * 40

    thread = bot.mention("Hello?", lambda call: fail(400, f"invalid request with {key}"))

    assert thread.answer()
    assert key not in thread.text


def test_an_empty_response_does_not_end_the_turn(bot: Bot) -> None:
    """The model is asked again."""
    thread = bot.mention("Read on.", [use("find_chapter", query="the end"), say(""), say("It ends well.")])

    thread.wait_idle()

    assert thread.text.count("It ends well.") == 1


def test_a_tool_that_breaks_does_not_end_the_turn(bot: Bot) -> None:
    """The model gets the error."""

    def broken(arguments: object) -> str:
        raise ToolError("the library is closed")

    bot.sandbox.tools["find_chapter"].returns = broken

    thread = bot.mention("Read on.", [use("find_chapter", query="the end"), say("I could not.")])

    assert thread.answer() == "I could not."
    assert "the library is closed" in thread.model.steps[1].results[0]


def test_a_call_of_an_unknown_tool_is_corrected(bot: Bot) -> None:
    """The model is told, and the turn goes on."""
    thread = bot.mention("Make coffee.", [use("brew_espresso", shots=2), say("I cannot make coffee.")])

    assert thread.answer() == "I cannot make coffee."
    assert "brew_espresso" in thread.model.steps[1].results[0]


@pytest.mark.known_failure("<0.19.0", "takes them for an incomplete response (Hermes #64434)")
def test_reasoning_only_responses_lead_to_the_answer(bot: Bot) -> None:
    """Through the Responses API, a model reasons three times before it answers."""
    bot.configure(provider_config(bot.sandbox.model_url, ApiMode.RESPONSES))

    thread = bot.mention(
        "A hard question.", [think("One."), think("Two."), think("Three."), say("It is 42.")]
    )

    thread.wait_idle()
    assert "It is 42." in thread.text
    assert len(thread.model.steps) == 4
