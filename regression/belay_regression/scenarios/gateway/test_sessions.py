"""What a conversation remembers, and what it must not."""

import sqlite3
import threading
from contextlib import closing

from belay_regression.model import say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.seen import own_answers
from belay_regression.slack import ALICE, BOB


def test_the_next_turn_has_the_history(bot: Bot) -> None:
    """Questions, tool results and answers, each once and in order. The cached prompt stays as it was."""
    thread = bot.mention("Pick a number.", [use("terminal", command="echo $((6 * 7))"), say("I picked one.")])
    thread.wait_idle()
    first_call = thread.model.steps[0]
    thread.reply("Keep it.", [say("Kept.")])
    thread.wait_idle()

    thread.reply("Which was it?", [say("It was 42.")])

    assert thread.answer() == "It was 42."
    messages = thread.model.steps[0].messages
    assert own_answers(thread.model.steps[0]) == ["I picked one.", "Kept."]
    assert " ".join(m.role for m in messages) == "user assistant tool assistant user assistant user"
    assert "42" in messages[2].text
    assert "Pick a number." in messages[0].text
    assert (thread.model.steps[0].system, thread.model.steps[0].tools) == (
        first_call.system,
        first_call.tools,
    )


def test_a_turn_is_recorded_in_the_state_database(bot: Bot) -> None:
    """Its messages, its calls and its tokens, which `/usage`, `session_search` and `audit` read."""
    thread = bot.mention("Read on.", [use("find_chapter", query="the index"), say("This is on record.")])
    thread.wait_idle()

    with closing(sqlite3.connect(f"{(bot.home.path / 'state.db').as_uri()}?mode=ro", uri=True)) as database:
        rows = database.execute(
            "SELECT source, api_call_count, tool_call_count, input_tokens + output_tokens FROM sessions "
            "WHERE id IN (SELECT session_id FROM messages WHERE content = 'This is on record.')"
        ).fetchall()
    assert rows == [("slack", 2, 1, sum(step.tokens for step in thread.model.steps))]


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
