"""Slack repeats events, closes sockets and limits rates."""

import threading

import pytest

from belay_regression.model import say
from belay_regression.sandbox import Bot
from belay_regression.slack import BOT


def test_a_repeated_event_runs_once(bot: Bot, release: threading.Event) -> None:
    """Whether Slack repeats it during the turn or after it."""
    thread = bot.mention("Send the invoice.", [say("Sent.").after(release), say("Sent again.")])
    thread.wait_for_step(1)

    bot.redeliver(thread.opening)
    bot.wait_heard()
    release.set()
    thread.wait_idle()
    bot.redeliver(thread.opening)
    thread.wait_idle()

    assert [post.text for post in thread.posts] == ["Sent."]
    assert len(thread.model.steps) == 1


def test_the_same_words_twice_are_two_messages(bot: Bot) -> None:
    """Only a repeated event is a duplicate, not repeated text."""
    thread = bot.mention("Count.", [say("One."), say("Two."), say("Three.")])
    thread.wait_idle()

    thread.reply("Next.")
    assert thread.answer() == "Two."
    thread.reply("Next.")
    assert thread.answer() == "Three."


def test_it_reconnects_when_slack_asks_for_a_refresh(bot: Bot) -> None:
    """Slack does that every few hours."""
    bot.refresh_connection()

    thread = bot.mention("Still there?", [say("Still here.")])

    assert thread.answer() == "Still here."
    assert len(thread.posts) == 1


def test_it_reconnects_after_the_connection_drops(bot: Bot, release: threading.Event) -> None:
    """The running turn is answered, and so is a message that was sent during the gap."""
    running = bot.mention("Take your time.", [say("Finished.").after(release)])
    running.wait_for_step(1)

    bot.drop_connection()
    during_the_gap = bot.mention("Hello?", [say("Back again.")])
    release.set()

    assert running.answer() == "Finished."
    assert during_the_gap.answer() == "Back again."


def test_a_rate_limited_answer_still_arrives(bot: Bot) -> None:
    """Exactly once, in its thread, after HTTP 429."""
    bot.slack.rate_limit_next("chat.postMessage", retry_after=1, containing="Worth the wait")

    thread = bot.mention("Hurry.", [say("Worth the wait.")])

    thread.wait_idle()
    assert bot.slack.refusals == []
    assert thread.text.count("Worth the wait.") == 1


@pytest.mark.known_failure("<0.19.1", "retries at once, and blames the formatting")
def test_retry_after_is_respected(bot: Bot) -> None:
    """The next attempt waits as long as Slack asked, and the answer is unchanged."""
    bot.slack.rate_limit_next("chat.postMessage", retry_after=2, containing="After a pause")

    thread = bot.mention("Hurry.", [say("After a pause.")])

    assert thread.answer() == "After a pause."
    refused, accepted = (call for call in bot.slack.calls if "After a pause" in str(call.arguments))
    assert accepted.at - refused.at >= 2


def test_an_answer_that_slack_refuses_once_still_arrives(bot: Bot) -> None:
    """Exactly once, in its thread."""
    bot.slack.refuse_next("chat.postMessage", "internal_error", containing="Second time lucky")

    thread = bot.mention("Try.", [say("Second time lucky.")])

    thread.wait_idle()
    assert bot.slack.refusals == []
    assert thread.text.count("Second time lucky.") == 1


def test_missing_scopes_do_not_stop_an_answer(bot: Bot) -> None:
    """Many apps may not react, set a status or read a thread."""
    optional = "reactions.add reactions.remove conversations.replies conversations.info"
    decorations = "assistant.threads.setStatus assistant.threads.setTitle"
    bot.slack.outages.update(dict.fromkeys(f"{optional} {decorations}".split(), "missing_scope"))
    thread = bot.post("An older discussion.")

    thread.reply(f"<@{BOT.id}> are you there?", [say("With few rights, yes.")])

    assert thread.answer() == "With few rights, yes."
    assert len(thread.posts) == 1
