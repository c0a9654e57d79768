"""What any plugin of the operator's relies on. `guest/hook_witness` stands in for them."""

from collections import Counter

from belay_regression.model import say, together, use
from belay_regression.sandbox import Bot


def test_plugin_hooks_fire_once_for_each_event(bot: Bot) -> None:
    """In a turn of two steps and one tool call."""
    earlier = bot.home.read("hooks.log")

    bot.mention("Read on.", [use("find_chapter", query="the preface"), say("Read.")]).wait_idle()

    once = "pre_gateway_dispatch on_session_start post_tool_call post_llm_call on_session_end".split()
    fired = Counter(bot.home.read("hooks.log").removeprefix(earlier).split())
    assert fired == dict.fromkeys(once, 1) | {"pre_api_request": 2, "post_api_request": 2}


def test_a_plugin_can_change_a_turn(bot: Bot) -> None:
    """It adds context, blocks a call alone and in a batch, and replaces a result and the answer."""
    forbidden = use("find_chapter", query="witnessed-block")
    batch = together(use("read_file", path="witnessed-block"), use("read_file", path="witnessed-result"))

    thread = bot.mention("This is witnessed.", [forbidden, batch, say("It was witnessed.")])

    thread.wait_idle()
    first, second, third = thread.model.steps
    assert "A note from a plugin." in first.user_text
    assert bot.sandbox.tools["find_chapter"].calls == []
    assert "A plugin forbids this." in second.results[0]
    assert "A plugin forbids this." in third.results[0]
    assert "A plugin replaced this result." in third.results[1]
    assert "It was witnessed. Signed by a plugin." in thread.text


def test_a_plugins_command_is_answered(bot: Bot) -> None:
    """Without the model."""
    thread = bot.dm("!witness all of this")

    assert thread.answer().startswith("The witness heard: all of this")
    assert thread.model.steps == []
