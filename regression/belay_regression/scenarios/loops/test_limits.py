"""A turn ends when it is done, and when it must."""

import re
import threading

import pytest

from belay_regression.hermes import Hermes
from belay_regression.model import ModelCall, Purpose, Reply, say, use
from belay_regression.sandbox import Bot
from belay_regression.scenarios.shared import SUBAGENT_STEPS

# Where the plugin would step in as well, it would hide a fault in Hermes's own limit.
_HERMES_ALONE = {"plugins": {"entries": {"belay": {"settings": {"mode": "observe"}}}}}
_HALTED = re.compile("guardrail|I stopped retrying")
_NO_CAPS = pytest.mark.known_failure("<0.19.1", "tool_loop_guardrails.loop_caps is ignored")


def test_a_normal_task_ends_far_below_max_turns(bot: Bot) -> None:
    """Twelve steps of the 150 allowed, with hard stops on, and not a word from any guard."""
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True}})
    script = [*(use("find_chapter", query=f"chapter {number}") for number in range(11)), say("Summarised.")]

    thread = bot.mention("Summarise the book.", script)

    thread.wait_idle()
    assert thread.text == "Summarised."
    assert len(thread.model.steps) == 12
    assert "loop warning" not in thread.model.steps[-1].text.lower()


def test_exhaustion_gives_a_summary(bot: Bot) -> None:
    """After exactly `agent.max_turns` steps. The next turn has the whole allowance again."""
    bot.configure({"agent": {"max_turns": 4}})

    thread = bot.mention("Read on.", lambda call: use("find_chapter", query=f"chapter {call.number}"))
    thread.model.side_answers[Purpose.EXHAUSTION] = lambda call: say("I got as far as chapter four.")

    thread.wait_idle()
    assert len(thread.model.steps) == 4
    assert "I got as far as chapter four." in thread.text

    thread.reply("Go on.")
    thread.wait_idle()
    assert len(thread.model.steps) == 8


def test_a_repeated_failure_is_warned_of_and_then_stopped(bot: Bot) -> None:
    """The command runs three times, and the thread is told why the turn ended."""
    limits = {"warn_after": {"exact_failure": 2}, "hard_stop_after": {"exact_failure": 3}}
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True, **limits}, "agent": {"max_turns": 9}})
    tally = bot.sandbox.workdir / "attempts"

    thread = bot.mention("Deploy.", lambda call: use("terminal", command=f"echo x >> {tally}; exit 7"))

    thread.wait_idle()
    warned = ["loop warning" in call.last_text.lower() for call in thread.model.steps]
    assert warned == [False, False, True, True]
    assert tally.read_text() == "x\n" * 3
    assert _HALTED.search(thread.text)


def test_hard_stops_have_a_finite_default(bot: Bot, hermes: Hermes) -> None:
    """With no number in the config, the same failing command runs five times."""
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True}, **_HERMES_ALONE})

    thread = bot.mention("Deploy.", [*[use("terminal", command="exit 7")] * 7, say("Nothing stopped me.")])

    thread.wait_idle()
    assert len(thread.model.steps) == (5 if hermes.at_least("0.22") else 6)  # Earlier, a sixth is refused.
    assert _HALTED.search(thread.text)


def test_without_hard_stops_a_repeated_failure_only_warns(bot: Bot) -> None:
    """That is Hermes's default before 0.22, which has a second switch for chats."""
    limits = {"hard_stop_after": {"exact_failure": 2, "same_tool_failure": 2}}
    switches = {"hard_stop_enabled": False, "non_interactive_hard_stop_enabled": False}
    bot.configure({"tool_loop_guardrails": switches | limits})

    thread = bot.mention("Deploy.", [*[use("terminal", command="exit 7")] * 3, say("It keeps failing.")])

    assert thread.answer() == "It keeps failing."
    assert '"exit_code": 7' in thread.model.steps[3].results[0]
    assert "loop warning" in thread.model.steps[3].last_text.lower()


@pytest.mark.known_failure(">=0.22", "by design, different shell commands may fail without end")
def test_a_tool_that_fails_in_ever_new_ways_is_stopped(bot: Bot) -> None:
    """At `hard_stop_after.same_tool_failure`."""
    limits = {"hard_stop_after": {"same_tool_failure": 3}}
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True, **limits}, "agent": {"max_turns": 9}})

    thread = bot.mention("Deploy.", lambda call: use("terminal", command=f"exit {call.number + 10}"))

    thread.wait_idle()
    assert len(thread.model.steps) == 3
    assert _HALTED.search(thread.text)


def test_a_tool_other_than_the_shell_that_keeps_failing_is_stopped(bot: Bot) -> None:
    """At `hard_stop_after.same_tool_failure`, which from 0.22 spares shell commands."""
    limits = {"hard_stop_after": {"same_tool_failure": 3}}
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True, **limits}, "agent": {"max_turns": 9}})
    bot.configure(_HERMES_ALONE)

    thread = bot.mention("Find it.", lambda call: use("read_file", path=f"no-such-file-{call.number}.txt"))

    thread.wait_idle()
    assert len(thread.model.steps) == 3
    assert _HALTED.search(thread.text)


def test_a_read_that_brings_nothing_new_is_stopped(bot: Bot, hermes: Hermes) -> None:
    """At `hard_stop_after.idempotent_no_progress`."""
    limits = {"hard_stop_after": {"idempotent_no_progress": 2}}
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True, **limits}, "agent": {"max_turns": 9}})

    thread = bot.mention("Find the tides.", lambda call: use("web_search", query="tides"))

    thread.wait_idle()
    assert bot.sandbox.web_searches == ["tides"] * (1 if hermes.at_least("0.22") else 2)  # 0.22 has a cache.
    assert _HALTED.search(thread.text)


def test_a_subagent_stops_at_its_own_limit(bot: Bot) -> None:
    """`delegation.max_iterations`, not the parent's allowance."""
    bot.configure(_HERMES_ALONE)

    def read_on(call: ModelCall) -> Reply:
        return use("find_chapter", query=f"page {call.number}") if call.number < 6 else say("All is read.")

    child = bot.sandbox.model.script("Read the whole library", read_on, opening=True)
    child.side_answers[Purpose.EXHAUSTION] = lambda call: say("Not all is read.")
    thread = bot.mention(
        "Have someone read.",
        lambda call: (
            use("delegate_task", goal="Read the whole library.")
            if call.number == 1
            else say("The reader is back." if "is read." in call.text else "I have asked.")
        ),
    )

    thread.wait_for("The reader is back.")
    assert len(child.steps) == SUBAGENT_STEPS


@_NO_CAPS
def test_web_searches_are_capped_for_each_turn(bot: Bot) -> None:
    """`loop_caps.max_web_searches` blocks the next search, tells the thread, and resets with the turn."""
    bot.configure({"tool_loop_guardrails": {"loop_caps": {"max_web_searches": 2}}})
    searches = [use("web_search", query=topic) for topic in ("ants", "bees", "wasps")]

    thread = bot.mention("Research insects.", [*searches, say("Researched.")])

    thread.wait_idle()
    assert bot.sandbox.web_searches == ["ants", "bees"]
    assert "loop_web_search_cap" in thread.text

    thread.reply("Just wasps, then.", [searches[2], say("Wasps sting.")])
    assert thread.answer() == "Wasps sting."
    assert bot.sandbox.web_searches == ["ants", "bees", "wasps"]


@_NO_CAPS
def test_a_batch_counts_each_subagent(bot: Bot, release: threading.Event) -> None:
    """With `loop_caps.max_subagents: 2`, one call with two tasks uses them up."""
    bot.configure({"tool_loop_guardrails": {"loop_caps": {"max_subagents": 2}}})
    goals = ["Audit the north office", "Audit the south office", "Audit the west office"]
    children = [bot.sandbox.model.script(goal, [say("Audited.")], opening=True) for goal in goals]
    batch = use("delegate_task", tasks=[{"goal": goal} for goal in goals[:2]])
    # With the plugin, the halt ends the request, and a child that has not begun by then never does.
    one_more = use("delegate_task", goal=goals[2]).after(release)

    thread = bot.mention("Audit the offices.", [batch, one_more, say("Asked.")])

    bot.wait_until(lambda: all(child.steps for child in children[:2]), "both children to start")
    release.set()
    thread.wait_idle()
    assert "loop_subagent_cap" in thread.text
    assert children[2].steps == []
