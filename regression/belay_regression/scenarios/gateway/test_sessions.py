"""What a conversation remembers, and what it must not."""

import threading

from belay_regression.model import ModelCall, Purpose, Reply, say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers
from belay_regression.slack import ALICE, BOB


def test_the_next_turn_has_the_history(bot: Bot) -> None:
    """Questions, tool results and answers, each once and in order."""
    thread = bot.mention("Pick a number.", [use("terminal", command="echo $((6 * 7))"), say("I picked one.")])
    thread.wait_idle()
    thread.reply("Keep it.", [say("Kept.")])
    thread.wait_idle()

    thread.reply("Which was it?", [say("It was 42.")])

    assert thread.answer() == "It was 42."
    messages = thread.model.steps[0].messages
    assert own_answers(thread.model.steps[0]) == ["I picked one.", "Kept."]
    assert " ".join(m.role for m in messages) == "user assistant tool assistant user assistant user"
    assert "42" in messages[2].text


def test_two_threads_stay_apart(bot: Bot, release: threading.Event) -> None:
    """One person has both in one channel. Neither waits for the other, or learns of it."""
    apples = bot.mention("Count the apples.", [say("Twelve apples.").after(release)])
    apples.wait_for_step(1)

    pears = bot.mention("Count the pears.", [say("Seven pears.")])
    assert pears.answer() == "Seven pears."
    release.set()
    assert apples.answer() == "Twelve apples."
    apples.reply("Again.", [say("Still twelve.")])

    assert apples.answer() == "Still twelve."
    assert "pears" not in apples.model.steps[0].text
    assert "apples" not in pears.model.steps[0].text


def test_direct_messages_of_two_people_stay_apart(bot: Bot) -> None:
    """Bob's conversation has nothing of Alice's."""
    bot.dm("My salary is private.", [say("Understood.")], user=ALICE).wait_idle()

    bobs = bot.dm("What do you know?", [say("Nothing yet.")], user=BOB)

    assert bobs.answer() == "Nothing yet."
    assert "salary" not in bobs.model.steps[0].text
    assert own_answers(bobs.model.steps[0]) == []


def test_a_message_in_the_middle_of_a_turn_is_heard(bot: Bot, release: threading.Event) -> None:
    """It does not wait for the model call under way, and the first message is not forgotten."""
    thread = bot.mention("Paint it red.", [say("Painted red.").after(release)])
    thread.wait_for_step(1)

    thread.reply("No, make it blue.", [say("Painted blue.")])

    thread.wait_idle()
    assert thread.text.count("Painted blue.") == 1
    assert "Painted red." not in thread.text
    assert "No, make it blue." in thread.model.steps[0].text
    assert "Paint it red." in thread.model.steps[0].text


def test_a_turn_goes_on_through_a_compression(bot: Bot) -> None:
    """The context shrinks, the answer arrives, and the next turn builds on the summary."""
    bot.configure({"compression": {"protect_last_n": 2, "protect_first_n": 1, "target_ratio": 0.1}})
    bot.configure({"model": {"context_length": 100_000}})

    def read_chapters(call: ModelCall) -> Reply:
        if call.number > 9:
            return say("All chapters are read.")
        reply = use("find_chapter", query=f"chapter {call.number}")
        return reply.costing(95_000) if call.number == 8 else reply

    thread = bot.mention("Read the book.", read_chapters)

    thread.wait_idle()
    assert "All chapters are read." in thread.text
    assert thread.model.calls_for(Purpose.COMPRESSION)
    before, after = thread.model.steps[7:9]
    assert "The text of chapter 2." in before.text
    assert "The text of chapter 2." not in after.text
    assert "The text of chapter 8." in after.text

    thread.reply("What was it about?", [say("About chapters.")])
    assert thread.answer() == "About chapters."
    assert "All chapters are read." in own_answers(thread.model.steps[0])
    assert "Summary of the work so far" in thread.model.steps[0].text
