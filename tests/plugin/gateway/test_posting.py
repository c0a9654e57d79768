"""What the plugin owes a thread arrives once, whatever Slack and Hermes's display settings do."""

import signal
import time

import pytest
from tests.plugin.gateway.support import (
    checkpoint,
    exits_of,
    milestone,
    request_of,
    rows,
    said_by,
    settings,
    todos,
    used_up,
    wait_marked,
    wait_settled,
    work,
    working,
)

from belay_regression.model import say, together
from belay_regression.slack import ALICE


def errors_of(bot, text):
    return [call.error for call in bot.slack.calls if text in str(call.arguments.get("text"))]


@pytest.mark.one_hermes
def test_the_status_and_buttons_wait_out_a_rate_limit(bot, release):
    bot.configure(settings(phases={"continue": "ask"}))
    limited = {"⏳": "chat.postMessage", "Shall I go on": "chat.postMessage", "Stopped.": "chat.update"}
    for text, method in limited.items():
        bot.slack.rate_limit(method, seconds=2, containing=text)
    thread = bot.mention("Work.", [*working(30), checkpoint("yield").after(release)])
    thread.wait_for("⏳")
    release.set()
    bot.click(thread.wait_for_button("Continue"), "Stop")
    thread.wait_for("Stopped.")
    thread.wait_for("Stopped by a person")
    assert [post.text.splitlines()[0] for post in thread.posts] == [
        "⏹️ Stopped by a person",
        milestone(1),
        "⏹️ Stopped. Reply to pick the work up again.",
    ]
    assert [errors_of(bot, text)[:2] for text in limited] == [["ratelimited", None]] * 3


@pytest.mark.one_hermes
def test_a_post_that_arrived_despite_an_error_is_not_sent_again(bot):
    bot.slack.fail_after_next("chat.postMessage", "internal_error", containing="the doubtful half")
    thread = bot.mention("Work.", [checkpoint("yield", ["the doubtful half"]), say("Finished.")])
    thread.wait_for("Finished.")
    assert errors_of(bot, "the doubtful half") == ["internal_error"]
    assert thread.text.count(milestone(1)) == 1


@pytest.mark.parametrize("expected_faults", [True])
@pytest.mark.one_hermes
def test_a_post_that_slack_will_never_take_holds_no_work_up(bot):
    bot.slack.refuse_next("chat.postMessage", "restricted_action", containing=milestone(2))
    thread = bot.mention("Work.", [checkpoint("yield"), checkpoint("yield", ["more"]), say("Finished.")])
    thread.wait_for("Finished.")
    assert "Slack refused: restricted_action" in bot.home.read("logs/agent.log")


@pytest.mark.parametrize(("streams", "shows_interim"), [(False, False), (True, False), (True, True)])
def test_a_deliverable_beside_a_yield_arrives_once(bot, streams, shows_interim):
    display = {"interim_assistant_messages": shows_interim, "platforms": {"slack": {"streaming": streams}}}
    bot.configure({"display": display})
    report = "<think>Musing.</think>The report:\n\n1. Sales rose.\n2. Costs fell."
    thread = bot.mention("Work.", [together(say(report), checkpoint("yield")), say("Finished.")])
    thread.wait_for("Finished.")
    exits_of(thread)
    assert thread.text.count("1. Sales rose.\n2. Costs fell.") == thread.text.count(milestone(1)) == 1
    assert not any(sign in thread.text for sign in ("Musing", "NO_REPLY"))


def test_a_queued_message_brings_no_silence_marker_into_the_thread(bot, hermes, release):
    thread = bot.mention("Work.", [work(), checkpoint("yield", question="Shall I?").after(release)])
    thread.wait_for_step(2)
    thread.reply("!queue " + bot.sandbox.cue("Greet us.", [say("Hello.")])[0])
    thread.wait_for(said_by(hermes, "Queued"))
    release.set()
    thread.wait_for("Hello.")
    assert thread.text.count("Shall I?") == 1
    assert "NO_REPLY" not in thread.text


@pytest.mark.parametrize("crashes", [False, True])
def test_an_answer_that_slack_did_not_take_arrives_late_and_once(bot, release, crashes):
    bot.slack.scopes.add("reactions:write")
    thread = bot.mention("Work.", [checkpoint("yield"), say("The report is ready.").after(release)])
    thread.wait_for(milestone(1))
    bot.slack.outages["chat.postMessage"] = "service_unavailable"
    release.set()
    bot.wait_until(
        lambda: rows(bot, "SELECT 1 FROM posts WHERE not_before"), "Hermes to give up, and us to try"
    )
    assert (request_of(thread)["status"], thread.opening.reactions) == ("continuing", ["eyes"])
    if crashes:
        bot.stop(signal.SIGKILL)
    bot.slack.outages.clear()
    if crashes:
        bot.start()
    wait_marked(thread, "white_check_mark")
    if not crashes:
        bot.restart(signal.SIGTERM)  # from 0.19 Hermes now sends what it failed to
    bot.wait_idle()
    assert (thread.text.count("The report is ready."), len(thread.model.steps)) == (1, 2)


@pytest.mark.one_hermes
@pytest.mark.parametrize("expected_faults", [True])
def test_an_answer_that_slack_will_never_take_is_a_failure(bot):
    bot.slack.outages["chat.postMessage"] = "restricted_action"
    thread = bot.mention("Work.", [say("The report is ready.")])
    wait_settled(thread)
    bot.slack.outages.clear()
    assert request_of(thread)["why"] == "undelivered"


@pytest.mark.parametrize(
    ("script", "limits", "status", "told"),
    [
        ([say("Your salary is 100.")], {}, "done", "Your salary is 100."),
        ([*working(31), say("Your salary is 200.")], {}, "done", "Your salary is 200."),
        (working(9), {"max_tool_calls": 5}, "ended", used_up("5 tool calls")),
    ],
    ids=["answer", "long work", "report"],
)
def test_what_a_slash_command_asks_for_is_told_to_its_sender_alone(bot, script, limits, status, told):
    bot.configure(settings(request=limits))
    before, began = len(bot.slack.posts()), time.time()
    bot.slash("/steer", bot.sandbox.cue("What do I earn?", script)[0])
    query = "SELECT 1 FROM requests WHERE started_at > ? AND status = ? AND NOT EXISTS (SELECT 1 FROM posts)"
    bot.wait_until(lambda: rows(bot, query, began, status), "the request to close")
    bot.wait_idle()
    (post,) = bot.slack.posts()[before:]
    assert (told in post.text, post.only_for) == (True, ALICE.id)


@pytest.mark.one_hermes
def test_half_an_emoji_does_no_harm(bot, hermes):
    """Hermes 0.17.0 itself fails a call that has one in its arguments."""
    bot.configure({"display": {"interim_assistant_messages": False}})
    item = "the draft \ud83d" if hermes.at_least("0.19") else "the draft"
    step = together(say("The report \ud83d"), checkpoint("yield", [item]))
    thread = bot.mention("Work.", [todos(**{item: "pending"}), step, say("Finished \ud83d")])
    thread.wait_for("Finished")
    assert (exits_of(thread), request_of(thread)["status"]) == (["yielded", "answered"], "done")
    assert "The report" in thread.text
