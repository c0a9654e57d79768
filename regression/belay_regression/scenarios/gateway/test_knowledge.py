"""What the bot knows beyond one conversation."""

from belay_regression.model import say, use
from belay_regression.sandbox import Bot


def test_what_is_saved_to_memory_reaches_a_new_thread(bot: Bot) -> None:
    """It is part of the next session's instructions."""
    fact = "Releases go out on Thursdays."
    bot.dm(
        "Note this.", [use("memory", action="add", target="memory", content=fact), say("Noted.")]
    ).wait_idle()

    later = bot.mention("When do we release?", [say("On Thursdays.")])

    later.wait_idle()
    assert fact in later.model.steps[0].system


def test_an_installed_skill_is_listed_and_can_be_read(bot: Bot) -> None:
    """By the model, through `skill_view`."""
    thread = bot.mention("Write the notes.", [use("skill_view", name="release-notes"), say("Written.")])

    assert thread.answer() == "Written."
    assert "release-notes" in thread.model.steps[0].system
    assert "Begin with the fixes." in thread.model.steps[1].results[0]


def test_an_earlier_conversation_can_be_found(bot: Bot) -> None:
    """Through `session_search`."""
    bot.dm("Name the server.", [say("Let us call it Quokka the Brave.")]).wait_idle()

    thread = bot.dm("What was its name?", [use("session_search", query="Quokka"), say("Quokka.")])

    assert thread.answer() == "Quokka."
    assert "the Brave" in thread.model.steps[1].results[0]
