"""Work whose result comes later: from a subagent, a background command or a person."""

from belay_regression.model import say, use
from belay_regression.sandbox import Bot


def test_a_subagents_result_comes_back_to_the_thread(bot: Bot) -> None:
    """The child works without posting, and the parent gets what it found."""
    child = bot.sandbox.model.script("Count the open tickets", [say("There are 17 of them.")], opening=True)
    thread = bot.mention(
        "Have someone count.",
        lambda call: (
            use("delegate_task", goal="Count the open tickets.")
            if call.number == 1
            else say("It is seventeen." if "There are 17 of them." in call.text else "I have asked.")
        ),
    )

    thread.wait_for("It is seventeen.")

    assert len(child.steps) == 1


def test_a_background_command_reports_back_to_its_thread(bot: Bot) -> None:
    """It ends after the turn has, and wakes the model with its output."""
    go = bot.sandbox.workdir / "finish-the-build"
    command = f"until [ -e {go} ]; do sleep 0.2; done; echo built-$((6 * 7))"
    start = use("terminal", command=command, background=True, notify_on_complete=True)
    thread = bot.mention("Build it.", [start, say("Building."), say("The build is done.")])
    assert thread.answer() == "Building."

    go.touch()

    thread.wait_for("The build is done.")
    assert "built-42" in thread.model.steps[2].user_text


def test_the_model_can_ask_a_question_and_wait_for_the_answer(bot: Bot) -> None:
    """Through `clarify`. The next message in the thread is the tool's result."""
    thread = bot.mention("Book a room.", [use("clarify", question="For which day?"), say("It is booked.")])
    thread.wait_for("For which day?")
    bot.wait_heard()

    thread.reply("For Friday.")

    thread.wait_idle()
    assert "It is booked." in thread.text
    assert "For Friday." in thread.model.steps[1].results[0]
