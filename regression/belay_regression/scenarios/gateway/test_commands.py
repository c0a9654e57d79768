"""Commands in a thread. Slack allows no slash commands there, so Hermes takes them with `!`."""

import threading

import psutil

from belay_regression.model import ModelCall, Purpose, Reply, say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers


def test_stop_ends_the_turn_and_its_command(bot: Bot) -> None:
    """No further step is taken, and the thread can be used again."""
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


def test_a_goal_goes_on_until_its_subgoal_is_met(bot: Bot, release: threading.Event) -> None:
    """The judge is shown the subgoal, asks for another turn, and then ends the loop."""

    def judge(call: ModelCall) -> Reply:
        verdict = "done" if "The changelog is written." in call.text else "continue"
        done = str(verdict == "done").lower()
        return say(f'{{"done": {done}, "verdict": "{verdict}", "reason": "I looked for the changelog."}}')

    thread = bot.mention("I have a job for you.", [say("Tell me.")])
    thread.wait_idle()
    thread.reply(
        "!goal Ship the release.", [say("It is built.").after(release), say("The changelog is written.")]
    )
    thread.model.side_answers[Purpose.JUDGE] = judge
    thread.wait_for_step(1)

    thread.reply("!subgoal Include a changelog.")
    thread.wait_for("Include a changelog.")
    release.set()

    thread.wait_for("The changelog is written.")
    thread.wait_idle()
    verdicts = thread.model.calls_for(Purpose.JUDGE)
    assert len(verdicts) == len(thread.model.steps) == 2
    assert "Include a changelog." in verdicts[0].text
