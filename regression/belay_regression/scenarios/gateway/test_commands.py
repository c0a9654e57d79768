"""Commands in a thread. Slack allows no slash commands there, so Hermes takes them with `!`."""

import threading

import psutil

from belay_regression.model import say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers


def test_stop_ends_the_turn_and_its_command(bot: Bot, release: threading.Event) -> None:
    """No further step is taken, and the thread can be used again. Another thread's turn goes on."""
    other = bot.mention("Take your time.", [say("Finished.").after(release)])
    other.wait_for_step(1)
    pid_file = bot.sandbox.workdir / "long-job.pid"
    long_job = use("terminal", command=f"echo $$ > {pid_file}; sleep 500", timeout=600)
    thread = bot.mention("Run the long job.", [long_job, say("The job is done.")])
    pid = int(bot.wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the command to start"))
    stopped = thread.model

    thread.reply("!stop")

    assert "stopped" in thread.answer().lower()
    bot.wait_until(lambda: not psutil.pid_exists(pid), "the command to be killed")
    thread.reply("Are you free now?", [say("I am.")])
    assert thread.answer() == "I am."
    assert len(stopped.steps) == 1
    assert "The job is done." not in thread.text
    release.set()
    assert other.answer() == "Finished."


def test_new_starts_the_thread_afresh(bot: Bot) -> None:
    """Other threads keep their history."""
    bot.configure({"approvals": {"destructive_slash_confirm": False}})
    other = bot.mention("Remember tea.", [say("Tea it is.")])
    thread = bot.mention("Remember coffee.", [say("Coffee it is.")])
    bot.wait_idle()

    thread.reply("!new")
    assert thread.answer()
    thread.reply("What do you remember?", [say("Nothing.")])
    other.reply("What do you remember?", [say("Tea.")])

    assert (thread.answer(), other.answer()) == ("Nothing.", "Tea.")
    assert own_answers(thread.model.steps[0]) == []
    assert own_answers(other.model.steps[0]) == ["Tea it is."]


def test_new_asks_before_it_discards_a_conversation(bot: Bot) -> None:
    """With `Cancel` the history stays."""
    bot.configure({"approvals": {"destructive_slash_confirm": True}})
    thread = bot.mention("Remember coffee.", [say("Coffee it is.")])
    thread.wait_idle()

    thread.reply("!new")
    thread.wait_idle()
    assert "Cancel" in thread.posts[-1].buttons
    thread.click("Cancel")
    thread.wait_idle()
    thread.reply("What do you remember?", [say("Coffee.")])

    assert thread.answer() == "Coffee."
    assert own_answers(thread.model.steps[0]) == ["Coffee it is."]


def test_retry_replaces_the_last_answer(bot: Bot) -> None:
    """The model gets the same question again, without what it said the first time."""
    thread = bot.mention("Hello.", [say("Hello."), say("A poor answer."), say("A better answer.")])
    thread.wait_idle()
    thread.reply("Explain tides.")
    thread.wait_idle()

    thread.reply("!retry")

    assert thread.answer() == "A better answer."
    assert "Explain tides." in thread.model.steps[2].user_text
    assert own_answers(thread.model.steps[2]) == ["Hello."]


def test_status_and_queue_leave_a_running_turn_alone(bot: Bot, release: threading.Event) -> None:
    """`!status` is answered at once. What `!queue` holds gets the next turn."""
    thread = bot.mention(
        "Do the first.", [say("The first is done.").after(release), say("So is the second.")]
    )
    thread.wait_for_step(1)

    thread.reply("!status")
    thread.wait_for("Session")
    thread.reply("!queue Do the second.")
    bot.wait_heard()
    release.set()

    thread.wait_idle()
    assert [post.text for post in thread.posts[-2:]] == ["The first is done.", "So is the second."]
    assert "Do the second." in thread.model.steps[1].user_text


def test_an_exclamation_is_not_a_command(bot: Bot) -> None:
    """Only a known name after the `!` makes one."""
    thread = bot.dm("!important: the site is down", [say("On it.")])

    assert thread.answer() == "On it."
    assert "!important: the site is down" in thread.model.steps[0].user_text
