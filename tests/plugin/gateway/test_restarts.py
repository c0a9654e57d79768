"""A gateway that goes down starts exactly one next phase, and guesses nothing."""

import signal

import pytest
from tests.plugin.gateway.support import (
    PLUGIN,
    SABOTEUR,
    assert_nothing_follows,
    checkpoint,
    endless,
    exits_of,
    request_of,
    requests_of,
    settings,
    turns_of,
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
    assert thread.text.index("Milestone 1") < thread.text.index("Finished.")
    assert_nothing_follows(thread)
    assert len(thread.model.steps) == 2
    assert thread.text.count("Milestone 1") == 1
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

    assert "cannot tell whether it took effect" in deploying.wait_for("INCOMPLETE").text
    thinking.wait_for("used its 4 model calls")
    bot.wait_idle()
    assert [len(thread.model.steps) for thread in (asking, ended, thinking, deploying)] == [1, 4, 4, 1]
    assert [len(thread.posts) for thread in (asking, ended)] == [1, 1]
    assert exits_of(thinking) == ["killed", "request_budget"]
    assert turns_of(thinking)[0]["steps"] == 2
    assert request_of(deploying)["status"] == "waiting"


@pytest.mark.one_hermes
def test_a_sender_who_has_lost_access_gets_no_next_phase(bot, sabotage):
    thread = stop_between_phases(bot, sabotage, signal.SIGKILL)
    bot.home.set_env(SLACK_ALLOWED_USERS=BOB.id)
    bot.start()
    thread.wait_for("could not start the next phase")
    assert thread.text.count("Milestone 1") == 1
    assert_nothing_follows(thread)
    assert len(thread.model.steps) == 1
    bot.home.set_env(SLACK_ALLOWED_USERS=f"{ALICE.id},{BOB.id}")
