"""The plugin's side of an upgrade, with the test in the command's place."""

import os
import signal
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

import pytest
from tests.plugin.gateway.support import (
    PLUGIN,
    checkpoint,
    request_of,
    requests_of,
    said_by,
    settings,
    turns_of,
    wait_settled,
    work,
    working,
)

from belay_regression.model import Purpose, say, use
from belay_regression.slack import STRANGER
from hermes_belay.store.held import LAPSE_SECONDS, HoldFolder
from hermes_belay.store.liveness import living
from hermes_belay.store.paths import database_path
from hermes_belay.wording import to_people

WAITS = "hourglass_flowing_sand"


def report(bot):
    own = (sign for sign in living(bot.home.path) if (sign["pid"], sign["profile"]) == (bot.pid, "default"))
    return next((sign["hold"] or {} for sign in own), {})


@contextmanager
def holding(bot):
    folder, done = HoldFolder(bot.home.path, "default"), threading.Event()

    def renew():
        while not done.wait(1):
            folder.renew_order()

    order = folder.place_order()
    (renewing := threading.Thread(target=renew)).start()
    try:
        bot.wait_until(lambda: report(bot).get("order") == order, "the hold")
        yield folder
    finally:
        done.set()
        renewing.join()
        folder.withdraw_order()


def wait_at_rest(bot):
    bot.wait_until(lambda: report(bot)["busy"] == [], "every request to be paused")


def wait_delivered(bot):
    bot.wait_until(lambda: not report(bot)["waiting"] and not report(bot)["order"], "the held messages")
    bot.wait_idle()


def answers(thread):
    return [post.text for post in thread.posts if post.text.startswith("Answer")]


def test_messages_and_a_job_outlast_a_restart(bot, release):
    bot.slack.scopes.add("reactions:write")
    bot.configure(settings(request={"max_phases": 1}))
    job = bot.mention("Do it all.", [work(), work().after(release), *working(2), say("Answer: all done.")])
    job.wait_for_step(2)

    with holding(bot) as folder:
        talk = bot.mention("One?", [say("Answer 1")])
        second = talk.reply("Two?", [say("Answer 2")])
        stranger, chatter = (
            bot.mention("Hi", [say("Answer")], user=STRANGER),
            bot.post("Lunch?", [say("Answer")]),
        )
        bot.wait_until(lambda: second.reactions, "the promise of an answer")
        assert report(bot)["busy"] == [f"thread {job.ts} in {job.channel}"]
        release.set()
        job.wait_for(to_people.PAUSED)
        wait_at_rest(bot)
        assert len(job.model.steps) == 2
        assert [each.opening.reactions for each in (talk, stranger, chatter)] == [[WAITS], [], []]
        files = [file for file in folder.path.rglob("*") if file.is_file()]
        assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
        assert any("Two?" in file.read_text() for file in files)

        bot.stop()
        in_the_gap = [
            talk.reply("Three?", [say("Answer 3")]),
            (dm := bot.dm("Four?", [say("Answer 4")])).opening,
        ]
        bot.sandbox.background.run(bot.slack.socket.skip(3600))  # Slack gives up
        bot.start()

    talk.wait_for("Answer 3")
    dm.wait_for("Answer 4")
    job.wait_for("Answer: all done.")
    for message in (second, *in_the_gap):
        bot.redeliver(message)
    wait_delivered(bot)
    assert [answers(each) for each in (talk, dm, job, stranger, chatter)] == [
        ["Answer 1", "Answer 2", "Answer 3"],
        ["Answer 4"],
        ["Answer: all done."],
        [],
        [],
    ]
    assert (len(turns_of(job)), request_of(job)["phases"]) == (2, 1)
    assert WAITS not in talk.opening.reactions
    assert not any("Two?" in file.read_text() for file in folder.path.rglob("*") if file.is_file())


@pytest.mark.one_hermes
def test_a_hold_that_nobody_renews_lapses_and_edits_count(bot):
    with holding(bot) as folder:
        edited, deleted = bot.mention("Teh plan?", [say("Answer")]), bot.mention("Oops", [say("Answer")])
        bot.edit(edited.opening, edited.opening.text.replace("Teh", "The"))
        bot.delete(deleted.opening)
        parent = bot.dm("Oops again", [say("Answer")])
        parent.wait_for(to_people.HELD)  # a reply, so that Slack leaves a tombstone
        bot.delete(parent.opening)
        bot.wait_heard()
        folder.withdraw_order = lambda: os.utime(folder.path / "order", (0, time.time() - LAPSE_SECONDS))
    edited.wait_for("Answer")
    wait_delivered(bot)
    assert "The plan?" in edited.model.steps[0].last_text
    assert deleted.model.steps == []
    assert [post.text for post in parent.posts] == [to_people.HELD]


@pytest.mark.one_hermes
def test_a_deletion_that_overtakes_its_message_counts(bot):
    with holding(bot):
        bot.slack.unsubscribed |= {"message", "app_mention"}
        deleted = bot.mention("Oops", [say("Answer")])
        bot.slack.unsubscribed -= {"message", "app_mention"}
        bot.delete(deleted.opening)
        bot.wait_heard()
        bot.redeliver(deleted.opening)
        later = bot.mention("And this?", [say("Answer")])
        bot.wait_heard()
    later.wait_for("Answer")
    wait_delivered(bot)
    assert deleted.model.steps == []


def test_what_is_edited_or_deleted_while_the_gateway_is_down_counts(bot):
    def write(text):
        return bot.mention(text, [say("Answer")])

    with holding(bot):
        parent, edited = write("Drop the table"), write("Deploy to prod")
        reply = edited.reply("Drop the index", [say("Answer: dropped")])
        parent.wait_for(to_people.HELD)
        bot.wait_heard()
        bot.stop()
        never_seen, edited_too = write("Drop the schema"), write("Restart prod")
        for message in (edited.opening, edited_too.opening):
            bot.edit(message, message.text.replace("prod", "staging"))
        for message in (parent.opening, reply, never_seen.opening):
            bot.delete(message)
        bot.sandbox.background.run(bot.slack.socket.skip(3600))  # Slack gives up
        calls = len(bot.sandbox.model.calls)
        bot.start()
    edited_too.wait_for("Answer")
    edited.wait_for("Answer")
    bot.redeliver(never_seen.opening)  # a late retry, which comes before that of its deletion
    bot.wait_heard()
    write("Anything else?").wait_for("Answer")
    wait_delivered(bot)

    asked = " ".join(call.last_text for call in bot.sandbox.model.calls[calls:])
    assert ("Deploy to staging" in asked, "Restart staging" in asked) == (True, True)
    assert [word for word in ("Drop", "to prod", "Restart prod", "was deleted") if word in asked] == []


def test_the_messages_of_every_profile_that_the_gateway_serves_are_held(hermes, sandbox):
    if not hermes.at_least("0.19"):
        pytest.skip("0.17.0 gives every profile the first one's Slack app")
    sandbox.home.configure({"gateway": {"multiplex_profiles": True}})
    support = sandbox.add_profile("support", settings(), [PLUGIN])
    bot = sandbox.start()
    bot.wait_until(lambda: report(bot).get("other_profiles") == ["support"], "the second profile to connect")

    with holding(bot):
        threads = [support.mention("One?", [say("Answer 1")]), bot.mention("Two?", [say("Answer 2")])]
        for thread in threads:
            thread.wait_for(to_people.HELD)
        assert [thread.model.steps for thread in threads] == [[], []]
        bot.stop()
        threads.append(support.mention("Three?", [say("Answer 3")]))
        sandbox.background.run(support.slack.socket.skip(3600))  # Slack gives up
        bot.start()

    for thread in threads:
        thread.wait_for("Answer")
    wait_delivered(bot)
    assert [answers(thread) for thread in threads] == [["Answer 1"], ["Answer 2"], ["Answer 3"]]


@pytest.mark.slow
def test_a_running_turn_still_gets_its_approval(bot, hermes):
    doomed = bot.sandbox.workdir / "doomed"
    doomed.mkdir()
    thread = bot.mention("Clean up.", [use("terminal", command=f"rm -rf {doomed}"), say("Answer: clean.")])
    thread.wait_for_button(said_by(hermes, "Allow Once"))

    with holding(bot):
        bot.wait_until(lambda: "waits for a person" in str(report(bot)["busy"]), "the wait to be named")
        thread.reply("!approve")
        thread.wait_for(to_people.PAUSED)
        assert not doomed.exists()

    thread.wait_for("Answer: clean.")


@pytest.mark.slow
def test_without_scopes_it_posts_its_promise_and_slacks_retry_is_answered_once(bot):
    missing = dict.fromkeys(("reactions.add", "conversations.history"), "missing_scope")
    bot.slack.outages.update(missing)
    try:
        with holding(bot):
            held = bot.mention("One?", [say("Answer 1")])
            held.wait_for(to_people.HELD)
            bot.stop(signal.SIGKILL)
            missed = bot.mention("Two?", [say("Answer 2")])
            bot.start()
        missed.wait_for("Answer 2")
        held.wait_for("Answer 1")
        wait_delivered(bot)
    finally:
        bot.slack.outages.clear()

    assert (answers(held), answers(missed)) == (["Answer 1"], ["Answer 2"])
    assert report(bot)["unread"] == ["conversations.history: missing_scope"]


@pytest.mark.slow
def test_a_slash_command_is_held(bot):
    text, model = bot.sandbox.cue("what time is it?", [say("Answer: noon.")])
    with holding(bot):
        bot.slash("/hermes", text)
        bot.wait_until(lambda: to_people.HELD in str(bot.slack.socket.ack_payloads), "the promise")
        assert model.steps == []

    bot.wait_until(lambda: any("Answer: noon." in post.text for post in bot.slack.posts()), "the answer")


@pytest.mark.slow
def test_a_question_is_answered_after_its_threads_key_has_changed(bot):
    thread = bot.mention("Deploy.", [checkpoint("yield", question="To which region?")])
    thread.wait_for("To which region?")
    wait_settled(thread)
    asked = request_of(thread)
    bot.stop()
    with closing(sqlite3.connect(database_path(bot.home.path))) as db, db:
        as_in_another_release = asked["session_key"].replace(thread.channel, f"T0OTHER:{thread.channel}")
        db.execute("UPDATE requests SET session_key = ? WHERE id = ?", (as_in_another_release, asked["id"]))
    bot.start()

    thread.reply("Europe.", [say("Answer: deployed.")])

    thread.wait_for("Answer: deployed.")
    wait_settled(thread)
    assert asked["status"] == "waiting"
    assert "waiting" not in [each["status"] for each in requests_of(thread)]


@pytest.mark.slow
def test_a_goal_is_paused_and_goes_on(bot, release):
    thread = bot.mention("Hello.", [say("Hello.")])
    thread.wait_idle()
    thread.reply("!goal finish the report", [work().after(release), say("Answer: the report.")])
    thread.wait_for_step(1)

    with holding(bot):
        release.set()
        thread.wait_for(to_people.PAUSED)
        wait_at_rest(bot)
        assert len(thread.model.steps) == 1

    thread.wait_for("Answer: the report.")
    bot.wait_until(lambda: thread.model.calls_for(Purpose.JUDGE), "the goal's judge")
    assert turns_of(thread)[-1]["surface"] == "goal"
