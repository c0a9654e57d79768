"""What the thread shows while a turn is under way."""

import threading

from belay_regression.model import say, together, use
from belay_regression.sandbox import Bot
from belay_regression.slack import ALERTS_CHANNEL


def test_progress_and_answer_stay_in_the_thread_that_asked(bot: Bot, release: threading.Event) -> None:
    """With `tool_progress` on, the command is shown. So is what the model says between its steps."""
    bot.configure({"display": {"platforms": {"slack": {"tool_progress": "all"}}}})
    check = together(say("I will look at the alerts."), use("terminal", command="echo checking-alerts"))
    script = [check, say("Nothing is on fire.").after(release)]
    thread = bot.mention("Check the alerts.", script, channel=ALERTS_CHANNEL)

    thread.wait_for("I will look at the alerts.")
    thread.wait_for("checking-alerts")
    release.set()

    thread.wait_idle()
    assert thread.text.count("Nothing is on fire.") == 1
    assert [post for post in bot.slack.posts() if post.ts > thread.ts] == thread.posts


def test_a_streamed_answer_ends_up_whole_and_once(bot: Bot) -> None:
    """With `streaming` on: formatted, in its thread, and with no cursor left behind."""
    bot.configure({"streaming": {"enabled": True}, "display": {"platforms": {"slack": {"streaming": True}}}})

    thread = bot.mention("Tell a story.", [say("Once upon a time there was a **very** small bot.")])

    thread.wait_idle()
    assert thread.text == "Once upon a time there was a *very* small bot."
    assert not any(post.is_streaming for post in thread.posts)
