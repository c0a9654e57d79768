"""Where answers land."""

from belay_regression.model import say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers
from belay_regression.slack import ALERTS_CHANNEL, BOB, BOT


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


def test_progress_and_answer_stay_in_the_channel_that_asked(bot: Bot) -> None:
    """All that a turn with tools posts goes to its own thread, here in a second channel."""
    bot.configure({"display": {"platforms": {"slack": {"tool_progress": "all"}}}})
    script = [use("terminal", command="sleep 0.5; echo checked"), say("Nothing is on fire.")]
    thread = bot.mention("Check the alerts.", script, channel=ALERTS_CHANNEL)

    thread.wait_idle()

    assert "Nothing is on fire." in thread.text
    assert [post for post in bot.slack.posts() if post.ts > thread.ts] == thread.posts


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
    thread = bot.mention("Quick question.", [say("Quick answer.")])

    thread.wait_idle()

    mine = [call for call in bot.slack.calls if thread.ts in call.arguments.values() and not call.error]
    assert [c.arguments["name"] for c in mine if c.method == "reactions.add"] == ["eyes", "white_check_mark"]
    assert thread.opening.reactions == ["white_check_mark"]
    assert "" in [c.arguments.get("status", "") for c in mine if c.method == "assistant.threads.setStatus"]


def test_a_slash_command_is_answered_to_its_sender_alone(bot: Bot) -> None:
    """`/hermes status` gets its reply through the command's response URL."""
    before = len(bot.slack.posts())

    bot.slash("/hermes", "status", user=BOB)
    bot.wait_idle()

    (reply,) = bot.slack.posts()[before:]
    assert "Session" in reply.text
    assert reply.only_for == BOB.id
