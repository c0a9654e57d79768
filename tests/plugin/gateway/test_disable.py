"""`disable` with requests under way."""

import json
import signal
import subprocess
import sys

import pytest
from tests.plugin.gateway.support import (
    checkpoint,
    page,
    request_of,
    settings,
    speak_to,
    turns_of,
    wait_settled,
    work,
)

from belay_regression.model import ApiMode, say, use

pytestmark = pytest.mark.one_hermes
TOLD = "switched off the plugin"


def disable(bot, *arguments):
    """It reaches Slack with the gateway's own variables, so it is shut in as that is."""
    command = [sys.executable, "-m", "belay_cli", "disable", "--home", bot.home.path, *arguments]
    return subprocess.run(command, env=bot.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize("is_up", [True, False])
def test_open_requests_are_named_and_their_threads_told(sandbox, is_up):
    bot = sandbox.start()
    done = bot.mention("Hello.", [say("Hello.")])
    done.wait_idle()
    long = bot.mention("Work.", [checkpoint("yield"), use("terminal", command="sleep 3600")])
    long.wait_for_step(2)
    bot.configure(settings(phases={"continue": "ask"}))
    asking = bot.mention("Work too.", [checkpoint("yield")])
    asking.wait_for_button("Continue")
    ids = {request_of(thread)["id"] for thread in (asking, long)}
    if not is_up:
        bot.stop(signal.SIGKILL)
        bot.slack.refuse_next("chat.postMessage", "is_archived")

    asked = disable(bot)
    assert (asked.returncode, [each in asked.stderr for each in ids]) == (2, [True, True])
    result = disable(bot, "--yes", "--json")

    ended = json.loads(result.stdout)["profiles"][0]["ended_requests"]
    untold = [each["not_told_because"] for each in ended if each["not_told_because"]]
    assert {each["id"] for each in ended} == ids
    assert (result.returncode, untold) == ((0, []) if is_up else (1, ["chat.postMessage: is_archived"]))
    told = [thread for thread in (done, asking, long) for post in thread.posts if TOLD in post.text]
    assert (len(told), done in told) == (2 - len(untold), False)
    if is_up:
        long.wait_for("cancelled")
        later = bot.mention("More.", [checkpoint("yield"), say("All in one turn.")])
        later.wait_for("All in one turn.")
        assert len(turns_of(later)) == 1


@pytest.mark.one_hermes(False)
def test_a_thread_with_claudes_thinking_goes_on_without_the_plugin(sandbox, hermes):
    if hermes.at_least("0.22"):
        pytest.xfail("from 0.22 Hermes sends all earlier thinking, and leaves it out after one refusal")
    sandbox.offer_tool("find_page", page)
    bot = sandbox.start()
    speak_to(bot, ApiMode.ANTHROPIC, "claude-opus-5-5")
    thread = bot.mention("Work.", [work(), say("Finished.")])
    wait_settled(thread)

    assert disable(bot, "--yes").returncode == 0
    bot.restart()

    thread.reply("Once more.", [work(), say("Finished again.")])
    assert thread.answer() == "Finished again."
