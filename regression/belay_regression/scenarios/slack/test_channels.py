"""Kinds of conversation, and the settings that apply to one channel."""

from belay_regression.model import say
from belay_regression.sandbox import Bot
from belay_regression.scenarios.shared import HELP_PROMPT
from belay_regression.slack import GROUP_DM, HELP_CHANNEL, PRIVATE_CHANNEL, RANDOM_CHANNEL, STRANGER


def test_private_channels_and_group_messages_are_answered(bot: Bot) -> None:
    """Each in a thread of its own."""
    bot.slack.scopes |= {"mpim:history", "mpim:read"}
    for channel in (PRIVATE_CHANNEL, GROUP_DM):
        thread = bot.mention("Between us.", [say("My lips are sealed.")], channel=channel)

        assert thread.answer() == "My lips are sealed."


def test_a_free_response_channel_needs_no_mention(bot: Bot) -> None:
    """It still needs a listed person. The channel's own prompt is part of the instructions there."""
    unlisted = bot.post("My printer is broken.", [say("Oh dear.")], channel=HELP_CHANNEL, user=STRANGER)
    thread = bot.post("My screen is dark.", [say("Switch it on.")], channel=HELP_CHANNEL)

    assert thread.answer() == "Switch it on."
    assert HELP_PROMPT in thread.model.steps[0].system
    assert unlisted.model.steps == []
    assert unlisted.posts == []


def test_a_channel_outside_the_allowed_ones_gets_nothing(bot: Bot) -> None:
    """`slack.allowed_channels` outweighs a mention."""
    thread = bot.mention("Tell a joke.", [say("Knock, knock.")], channel=RANDOM_CHANNEL)

    bot.wait_idle()

    assert thread.model.steps == []
    assert thread.posts == []
