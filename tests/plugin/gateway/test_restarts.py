"""A gateway that goes down starts exactly one next phase, and guesses nothing."""

import signal
import threading

import pytest
from tests.plugin.gateway.support import (
    PLUGIN,
    SABOTEUR,
    assert_nothing_follows,
    checkpoint,
    endless,
    exits_of,
    judged,
    milestone,
    request_of,
    requests_of,
    rows,
    said_by,
    settings,
    shown_to_judge,
    todos,
    turns_of,
    used_up,
    wait_marked,
    work,
    working,
)

from belay_regression.model import say, use
from belay_regression.slack import ALICE, BOB


@pytest.fixture(scope="module")
def sandbox_options(sandbox_options):
    return sandbox_options | {"plugins": [PLUGIN, SABOTEUR]}


def stop_between_phases(bot, sabotage, how):
    sabotage("stall")
    thread = bot.mention("Work.", [checkpoint("yield"), say("Finished.")])
    bot.wait_until(lambda: request_of(thread)["status"] == "continuing", "the first phase to end")
    bot.wait_until((bot.home.path / "fired-stall").exists, "the thread to be kept busy")
    bot.stop(how)
    assert len(thread.model.steps) == 1
    sabotage("")
    return thread


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_signal_between_phases_gives_exactly_one_milestone_and_next_phase(bot, hermes, sabotage, how):
    """Slack has not taken the milestone when the gateway goes down."""
    if hermes.at_least("0.22") and how == signal.SIGTERM:
        pytest.xfail("from 0.22 Hermes delivers a first milestone itself, and gives up on it at a stop")
    bot.slack.outages["chat.postMessage"] = "service_unavailable"
    thread = stop_between_phases(bot, sabotage, how)
    assert not thread.posts
    bot.slack.outages.clear()
    bot.start()
    thread.wait_for("Finished.")
    assert thread.text.index(milestone(1)) < thread.text.index("Finished.")
    assert_nothing_follows(thread)
    assert len(thread.model.steps) == 2
    assert thread.text.count(milestone(1)) == 1
    assert "the second half" in thread.model.steps[1].user_text
    assert [(request["phases"], request["model_calls"]) for request in requests_of(thread)] == [(2, 2)]


def test_what_each_kind_of_request_does_after_a_crash(bot, release, tmp_path):
    bot.configure(settings(request={"max_model_calls": 4}))
    asking = bot.mention("Work.", [checkpoint("yield", question="Shall I?")])
    ended = bot.mention("Work.", endless)
    thinking = bot.mention("Work.", [work(), work().after(release), *working(9)])
    deploying = bot.mention("Work.", [use("terminal", command=f"touch {tmp_path}/begun; sleep 600")])
    asking.wait_for("Shall I?"), ended.wait_for("INCOMPLETE"), thinking.wait_for_step(2)
    asking.wait_idle(), ended.wait_idle()
    bot.wait_until((tmp_path / "begun").exists, "the command to begin")
    bot.restart(signal.SIGKILL)

    deploying.wait_for("INCOMPLETE")
    thinking.wait_for(used_up("4 model calls"))
    bot.wait_idle()
    assert [len(thread.model.steps) for thread in (asking, ended, thinking, deploying)] == [1, 4, 4, 1]
    assert [len(thread.posts) for thread in (asking, ended)] == [1, 1]
    assert exits_of(thinking) == ["killed", "request_budget"]
    assert exits_of(deploying) == ["killed", "unknown_outcome"]
    assert turns_of(thinking)[0]["steps"] == 2
    assert request_of(deploying)["status"] == "waiting"


def test_a_crash_changes_no_outcome(bot, hermes, release):
    """Hermes resumes every thread that was written to lately."""
    if hermes.at_least("0.22"):
        pytest.skip("from 0.22 Hermes resumes no turn that had ended")
    finished = bot.mention("Work.", [work(), say("Finished."), say("Again.")])
    denied = bot.mention(
        "Work.", [use("terminal", command="rm -rf ./build"), say("I may not."), say("Again.")]
    )
    denied.click(said_by(hermes, "Deny"))
    threads = (finished, denied)
    before = [(exits_of(each) and len(each.model.steps), len(each.posts)) for each in threads]
    bot.restart(signal.SIGKILL)
    bot.wait_until(
        lambda: all(exits_of(each)[-1] == "suppressed" for each in threads), "Hermes to resume both"
    )
    assert [(len(each.model.steps), len(each.posts)) for each in threads] == before
    assert [(row["status"], row["why"]) for row in map(request_of, threads)] == [
        ("done", "answered"),
        ("interrupted", "denied"),
    ]


def test_work_that_hermes_resumes_after_a_shutdown_gets_its_tick(sandbox, release):
    sandbox.home.configure({"agent": {"restart_drain_timeout": 0}})
    bot = sandbox.start()
    bot.slack.scopes.add("reactions:write")
    thread = bot.mention("Work.", [work(), work().after(release), say("Finished.")])
    thread.wait_for_step(2)
    bot.restart(signal.SIGTERM)
    thread.wait_for("Finished.")
    wait_marked(thread, "white_check_mark")


def test_the_thread_is_told_of_a_message_that_a_crash_lost(bot, hermes, sabotage, release):
    busy = bot.mention("Work.", [work(), work().after(release), say("Deployed.")])
    busy.wait_for_step(2)
    busy.reply("!queue Do not deploy.")
    busy.wait_for(said_by(hermes, "Queued"))
    sabotage("slow_start")
    starting = bot.mention("Hello.", [say("Hi.")])
    bot.wait_until((bot.home.path / "building").exists, "Hermes to build the agent")
    bot.wait_until(lambda: len(rows(bot, "SELECT * FROM unread")) == 2, "both messages to be noted")
    bot.stop(signal.SIGKILL)
    sabotage("")
    bot.start()
    for thread, steps in ((busy, 2), (starting, 0)):
        thread.wait_for("Please send it again.")
        assert_nothing_follows(thread)
        assert (len(thread.model.steps), request_of(thread)["status"]) == (steps, "waiting")


@pytest.mark.one_hermes
def test_a_crash_forgets_neither_a_steered_message_nor_a_verdict_that_is_due(sandbox, release):
    sandbox.home.configure({"display": {"busy_input_mode": "steer"}})
    bot, tool, returns = sandbox.start(), sandbox.tools["search_slack"], threading.Event()
    tool.returns = lambda _: str(returns.wait())
    steered = bot.mention(
        "Work.", [use("search_slack", query="a"), say("Leaving it.").after(release), say("Ok.")]
    )
    bot.wait_until(lambda: tool.calls, "the tool to run")
    steered.reply("Do not deploy.")
    bot.wait_heard()
    returns.set()
    steered.wait_for_step(2)
    script = [todos(deploy="pending"), say("I will deploy."), say("Deployed.")]
    promised = judged(bot, "Work.", script, say("DONE").after(release), "GOES_ON", "DONE")
    bot.wait_until(lambda: shown_to_judge(promised), "the judge to be asked")
    bot.restart(signal.SIGKILL)

    promised.wait_for("Deployed.")
    steered.wait_for_button("Continue")
    assert len(steered.model.steps) == 2
    steered.click("Continue")
    steered.wait_for("Ok.")
    assert "Do not deploy." in steered.model.steps[2].user_text


@pytest.mark.one_hermes
def test_a_sender_who_has_lost_access_gets_no_next_phase(bot, sabotage):
    thread = stop_between_phases(bot, sabotage, signal.SIGKILL)
    bot.home.set_env(SLACK_ALLOWED_USERS=BOB.id)
    bot.start()
    thread.wait_for("could not go on by myself")
    assert thread.text.count(milestone(1)) == 1
    assert_nothing_follows(thread)
    assert len(thread.model.steps) == 1
    bot.home.set_env(SLACK_ALLOWED_USERS=f"{ALICE.id},{BOB.id}")
