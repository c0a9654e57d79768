"""What the plugin owes a thread arrives once, whatever Slack and Hermes's display settings do."""

import pytest
from tests.plugin.gateway.support import checkpoint, exits_of, said_by, settings, work

from belay_regression.model import say, together


def errors_of(bot, text):
    return [call.error for call in bot.slack.calls if text in str(call.arguments.get("text"))]


@pytest.mark.one_hermes
def test_the_status_and_buttons_wait_out_a_rate_limit(bot, release):
    bot.configure(settings(phases={"continue": "ask"}))
    limited = {
        "*Running*": "chat.postMessage",
        "Go on with": "chat.postMessage",
        "Stopped.": "chat.update",
    }
    for text, method in limited.items():
        bot.slack.rate_limit(method, seconds=2, containing=text)
    steps = [checkpoint("finish", ["a"]), checkpoint("finish", ["b"]), checkpoint("yield").after(release)]
    thread = bot.mention("Work.", steps)
    thread.wait_for("*Running*")
    release.set()
    bot.click(thread.wait_for_button("Continue"), "Stop")
    thread.wait_for("Stopped.")
    thread.wait_for("*Stopped by a person*")
    assert [post.text[:12] for post in thread.posts] == ["*Stopped by ", "*Milestone 1", "Stopped. Rep"]
    assert [errors_of(bot, text)[:2] for text in limited] == [["ratelimited", None]] * 3


def test_a_post_that_arrived_despite_an_error_is_not_sent_again(bot):
    bot.slack.fail_after_next("chat.postMessage", "internal_error", containing="the doubtful half")
    thread = bot.mention("Work.", [checkpoint("yield", ["the doubtful half"]), say("Finished.")])
    thread.wait_for("Finished.")
    assert errors_of(bot, "the doubtful half") == ["internal_error"]
    assert thread.text.count("Milestone 1") == 1


@pytest.mark.parametrize("expected_faults", [True])
def test_a_post_that_slack_will_never_take_holds_no_work_up(bot):
    bot.slack.refuse_next("chat.postMessage", "restricted_action", containing="Milestone 2")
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
    assert thread.text.count("1. Sales rose.\n2. Costs fell.") == thread.text.count("Milestone 1") == 1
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
