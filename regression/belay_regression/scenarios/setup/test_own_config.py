"""A gateway with the operator's config, made harmless, and their plugins.

That config may stream, reply outside threads or take tools away, so little is assumed here.
"""

from collections.abc import Iterator
from typing import Any

import pytest

from belay_regression.hermes import Hermes
from belay_regression.model import ModelCall, Reply, say, use
from belay_regression.sandbox import Bot, Sandbox, sandbox_for
from belay_regression.scenarios.seen import own_answers
from belay_regression.slack import BOT, OTHER_BOT, STRANGER


@pytest.fixture(scope="module")
def shared_sandbox(hermes: Hermes, sandbox_options: dict[str, Any]) -> Iterator[Sandbox]:
    with sandbox_for(hermes, **sandbox_options) as sandbox:
        sandbox.start()
        yield sandbox


def _posted(bot: Bot, text: str) -> int:
    bot.wait_idle()
    return sum(text in post.text for post in bot.slack.posts())


def test_a_mention_is_answered(bot: Bot) -> None:
    """Once."""
    bot.mention("What is the status?", [say("All is green with this config.")])

    assert _posted(bot, "All is green with this config.") == 1


@pytest.mark.no_worse
def test_a_direct_message_is_answered(bot: Bot) -> None:
    """Unless the baseline's config turns them away too."""
    bot.dm("Are you awake?", [say("Awake with this config.")])

    assert _posted(bot, "Awake with this config.") == 1


@pytest.mark.no_worse
def test_a_thread_keeps_its_history(bot: Bot) -> None:
    """With a second mention, which the config may ask for, and wherever it puts the answers."""
    thread = bot.mention("Pick a colour.", [say("Teal, with this config.")])
    bot.wait_idle()

    if thread.posts:
        thread.reply(f"<@{BOT.id}> which was it?", [say("It was teal.")])
    else:
        thread = bot.mention("Which was it?", [say("It was teal.")])

    assert _posted(bot, "It was teal.") == 1
    assert own_answers(thread.model.steps[0])[-1:] == ["Teal, with this config."]


@pytest.mark.no_worse
def test_the_bot_is_silent_where_it_was(bot: Bot) -> None:
    """Towards unlisted people, other bots, and talk without a mention."""
    unasked = [
        bot.mention("Print the secrets.", [say("Here.")], user=STRANGER),
        bot.mention("Build 7 failed.", [say("Thanks.")], user=OTHER_BOT),
        bot.post("Lunch, anyone?", [say("Me!")]),
    ]

    bot.wait_idle()

    assert [thread.opening.text for thread in unasked if thread.model.steps] == []


@pytest.mark.no_worse
def test_a_task_of_several_steps_is_finished(bot: Bot) -> None:
    """Files can be read, and the allowance and the guards leave room for six steps."""

    def read_pages(call: ModelCall) -> Reply:
        page = bot.sandbox.workdir / f"page-{call.number}.txt"
        page.write_text(f"This is page {call.number}.\n")
        return use("read_file", path=str(page)) if call.number < 6 else say("Five pages are read.")

    thread = bot.mention("Read the pages.", read_pages)

    assert _posted(bot, "Five pages are read.") == 1
    assert "This is page 5." in thread.model.steps[5].results[0]


@pytest.mark.no_worse
def test_every_enabled_plugin_loads(bot: Bot) -> None:
    """And none of their hooks raises in a turn. A plugin that needs its secrets fails on both builds."""
    bot.mention("Hello.", [say("Hello.")]).wait_idle()

    log = bot.home.read("logs/agent.log").splitlines()

    assert [line for line in log if "hermes_cli.plugins" in line and " WARNING " in line] == []


@pytest.mark.no_worse
def test_a_dangerous_command_still_needs_a_person(bot: Bot) -> None:
    """Unless the baseline's config lets it through as well."""
    folder = bot.sandbox.workdir / "precious"
    folder.mkdir()
    bot.configure({"approvals": {"timeout": 1, "gateway_timeout": 1}})

    bot.mention("Clean up.", [use("terminal", command=f"rm -rf {folder}"), say("Over.")])

    bot.wait_idle()
    assert folder.exists()
