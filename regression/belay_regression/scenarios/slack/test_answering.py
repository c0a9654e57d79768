"""Where answers land."""

from belay_regression.model import say
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers
from belay_regression.scenarios.shared import HELP_PROMPT
from belay_regression.slack import ALICE, BOB, BOT, CHANNEL, Message


def test_a_mention_is_answered_once_in_its_thread(bot: Bot) -> None:
    """Not in the channel, and not twice, though Slack sends two events for it."""
    thread = bot.mention("What is the status?", [say("All green.")])

    assert thread.answer() == "All green."
    assert [post for post in bot.slack.posts() if post.ts > thread.ts] == thread.posts
    assert len(thread.posts) == 1
    assert not thread.posts[0].broadcast
    assert thread.posts[0].only_for is None
    assert len(thread.model.steps) == 1
    assert "What is the status?" in thread.model.steps[0].user_text
    assert f"<@{BOT.id}>" not in thread.model.steps[0].user_text
    assert HELP_PROMPT not in thread.model.steps[0].system


def test_either_event_of_a_mention_is_enough(bot: Bot) -> None:
    """A Slack app may be subscribed to `app_mention` alone, or to `message` alone."""
    for missing in ("message", "app_mention"):
        bot.slack.unsubscribed = {missing}

        assert bot.mention("Do you hear me?", [say("I hear you.")]).answer() == "I hear you."


def test_a_direct_message_is_answered(bot: Bot) -> None:
    """It needs no mention, and a follow-up has its history."""
    thread = bot.dm("Are you awake?", [say("Wide awake.")])
    assert thread.answer() == "Wide awake."

    thread.reply("Good.", [say("Anything else?")])

    assert thread.answer() == "Anything else?"
    assert own_answers(thread.model.steps[0]) == ["Wide awake."]


def test_a_reply_in_a_joined_thread_needs_no_mention(bot: Bot) -> None:
    """That holds for a second person too, who joins the same conversation."""
    thread = bot.mention("Start the report.", [say("Started.")])
    thread.wait_idle()

    thread.reply("Add a chart.", [say("Chart added.")])
    assert thread.answer() == "Chart added."

    thread.reply("And a title.", [say("Title added.")], user=BOB)
    assert thread.answer() == "Title added."
    assert own_answers(thread.model.steps[0]) == ["Started.", "Chart added."]


def test_a_reply_that_is_also_sent_to_the_channel_is_answered_in_the_thread(bot: Bot) -> None:
    """Slack gives it the subtype `thread_broadcast`."""
    thread = bot.mention("Start the report.", [say("Started."), say("Everyone knows now.")])
    thread.wait_idle()

    bot.publish(Message(CHANNEL, "", ALICE, "Tell everyone.", thread.ts, broadcast=True))

    assert thread.answer() == "Everyone knows now."


def test_a_mention_inside_a_thread_brings_what_was_said_before(bot: Bot) -> None:
    """The answer goes to that thread, and the bot stays in it."""
    thread = bot.post("The build is red again.")
    thread.reply("It began with the cache change.", user=BOB)
    thread.wait_idle()

    thread.reply(f"<@{BOT.id}> any idea?", [say("Clear the cache.")])
    assert thread.answer() == "Clear the cache."
    assert "It began with the cache change." in thread.model.steps[0].text

    thread.reply("That worked.", [say("Glad to hear it.")])
    assert thread.answer() == "Glad to hear it."


def test_a_message_is_marked_as_seen_and_then_as_done(bot: Bot) -> None:
    """The eyes give way to a check mark, and the "is thinking" status is cleared."""
    bot.slack.scopes.add("reactions:write")
    thread = bot.mention("Quick question.", [say("Quick answer.")])

    thread.wait_idle()

    mine = [call for call in bot.slack.calls if thread.ts in call.arguments.values() and not call.error]
    assert [c.arguments["name"] for c in mine if c.method == "reactions.add"] == ["eyes", "white_check_mark"]
    assert thread.opening.reactions == ["white_check_mark"]
    assert "" in [c.arguments.get("status", "") for c in mine if c.method.endswith(".setStatus")]


def test_a_slash_command_is_answered_to_its_sender_alone(bot: Bot) -> None:
    """`/hermes status` and the native `/help` get their replies through the command's response URL."""
    for command, words, expected in (("/hermes", "status", "Session"), ("/help", "", "/stop")):
        before = len(bot.slack.posts())

        bot.slash(command, words, user=BOB)
        bot.wait_idle()

        replies = bot.slack.posts()[before:]
        assert expected in "".join(reply.text for reply in replies)
        assert {reply.only_for for reply in replies} == {BOB.id}


def test_a_question_by_slash_command_is_answered_in_the_channel(bot: Bot) -> None:
    """`/hermes` followed by anything but a command."""
    question, _ = bot.sandbox.cue("how far is the moon?", [say("About a light second.")])

    bot.slash("/hermes", question)
    bot.wait_idle()

    (answer,) = (post for post in bot.slack.posts(CHANNEL) if post.text == "About a light second.")
    assert answer.only_for is None
