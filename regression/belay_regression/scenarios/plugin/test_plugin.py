"""The belay plugin does its job on this build."""

import signal
import threading
from itertools import pairwise

import pytest

from belay_regression.incidents import MILESTONE, deleted_message, silent_drift
from belay_regression.model import ApiMode, Purpose, Reply, comment, provider_config, say, together, use
from belay_regression.sandbox import Bot

_CLAUDE = "claude-opus-5-5"
_FIRST = f"{MILESTONE} *1*"
_LINKS = (
    "https://git.example.test/a/b/-/merge_requests/7",
    "https://app.example.test/#/orders/3",
    "https://app.example.test/login?next=/admin/users",
    "https://packages.example.test/@scope/name",
)

in_the_other_apis = pytest.mark.parametrize(
    "mode",
    [pytest.param(ApiMode.ANTHROPIC, marks=pytest.mark.needs("anthropic")), ApiMode.RESPONSES],
    ids=str,
)


def _speak(bot: Bot, mode: ApiMode) -> None:
    model = _CLAUDE if mode == ApiMode.ANTHROPIC else "scripted"
    bot.configure(provider_config(bot.sandbox.model_url, mode, model=model))


def _yield(*evidence: str) -> Reply:
    return use("checkpoint", decision="yield", done=["the report"], remaining=["the app"], evidence=evidence)


def test_tools_are_callable(bot: Bot) -> None:
    """The plugin loads, and the model can call both its tools directly."""
    saving = use("checkpoint", decision="finish", done=["reading"], remaining=["writing"])
    thread = bot.mention("Work.", [saving, use("report_not_found", attempts=["the wiki"]), say("Written.")])
    answer = thread.answer()
    first, second, third = thread.model.steps
    assert {"checkpoint", "report_not_found"} <= set(first.tools)
    assert '"saved": true' in second.results[0]
    assert '"saved": true' in third.results[0]
    assert "Written." in answer
    assert "the wiki" in thread.text


def test_a_block_blocks(bot: Bot) -> None:
    """A model that ignores every note has its searches refused and its turn ended, with a report."""
    played = deleted_message(bot, listens=False)
    assert played.searches == 5
    assert played.model_calls <= 8
    assert played.ended_well


def test_deleted_message(bot: Bot) -> None:
    """A search for a message that is gone ends in a few steps, and the thread is told what was tried."""
    played = deleted_message(bot)
    assert played.model_calls <= 6
    assert played.ended_well


def test_silent_drift(bot: Bot) -> None:
    """A job longer than the allowance posts milestones, and goes on by itself until it is done."""
    bot.configure({"agent": {"max_turns": 12}})
    played = silent_drift(bot, steps=21)
    assert played.milestones == 2
    assert played.ended_well


@in_the_other_apis
def test_both_incidents(bot: Bot, mode: ApiMode) -> None:
    """They end as well in this API as they do in Chat Completions."""
    _speak(bot, mode)
    test_deleted_message(bot)
    test_silent_drift(bot)
    steps = [call for call in bot.sandbox.model.calls if call.purpose == Purpose.STEP]
    assert steps[-1].api_mode == mode


@pytest.mark.needs("anthropic")
def test_a_note_keeps_thinking_valid(bot: Bot) -> None:
    """A job on a current Claude model goes on past a note, and so does the next turn."""
    _speak(bot, ApiMode.ANTHROPIC)
    settings = {"mode": "advise", "checkpoint": {"streak": 2}}
    bot.configure({"plugins": {"entries": {"belay": {"settings": settings}}}})
    thread = bot.mention("Read.", [*(use("find_chapter", query=name) for name in "ABCD"), say("Read.")])
    assert thread.answer() == "Read."
    steps = thread.model.steps
    assert "Call checkpoint now" in steps[2].last_text
    assert "signature" in str(steps[3].body["messages"])
    assert all(later.extends(earlier) for earlier, later in pairwise(steps))

    thread.reply("Thanks.", [say("Welcome.")])
    assert thread.answer() == "Welcome."
    assert "Call checkpoint now" not in thread.model.steps[0].last_text
    assert thread.model.steps[0].extends(steps[-1]) or "signature" not in str(thread.model.steps[0].body)


@pytest.mark.parametrize("hidden_by", ["nothing", "interim_assistant_messages", "show_commentary"])
def test_a_deliverable_beside_a_yield_arrives_once(bot: Bot, hidden_by: str) -> None:
    """What Codex writes as commentary beside its `yield` is posted once, whatever Hermes shows of it."""
    _speak(bot, ApiMode.RESPONSES)
    bot.configure({"display": {} if hidden_by == "nothing" else {hidden_by: False}})
    thread = bot.mention("Work.", [together(comment("Sales rose by a tenth."), _yield()), say("Built.")])
    thread.wait_for("Built.")
    assert thread.text.count("Sales rose by a tenth.") == 1


def test_a_rate_limited_milestone_arrives(bot: Bot) -> None:
    """It is posted once, after the wait that Slack asked for, and before the next phase's answer."""
    bot.slack.rate_limit("chat.postMessage", seconds=2, containing=_FIRST)
    calls_before = len(bot.slack.calls)
    thread = bot.mention("Work.", [_yield(), say("Built.")])
    thread.wait_for("Built.")
    assert [post.text.splitlines()[0] for post in thread.posts] == [_FIRST, "Built."]
    attempts = [call for call in bot.slack.calls[calls_before:] if _FIRST in str(call.arguments)]
    assert [call.error for call in attempts] == ["ratelimited", None]


def test_links_arrive_whole(bot: Bot) -> None:
    """A milestone keeps its links as the model wrote them, and still pings nobody."""
    thread = bot.mention("Work.", [_yield(*_LINKS, "<!channel>"), say("Built.")])
    lines = thread.wait_for(_FIRST).text.splitlines()
    assert [link for link in _LINKS if f"• {link}" not in lines] == []
    assert "<!channel>" not in thread.text
    thread.wait_for("Built.")


def test_a_promise_is_sent_on(bot: Bot) -> None:
    """A model that only says that it will look is told to go on, once, and then gives its answer."""
    release, verdicts = threading.Event(), iter(["GOES_ON", "DONE"])
    script = [say("Let me look.").after(release), use("find_chapter", query="A"), say("It is in chapter A.")]
    thread = bot.mention("Where is it?", script)
    thread.model.side_answers[Purpose.VERDICT] = lambda _: say(next(verdicts))
    release.set()
    thread.wait_for("It is in chapter A.")
    bot.wait_until(lambda: len(thread.model.calls_for(Purpose.VERDICT)) == 2, "the second verdict")
    assert [post.text for post in thread.posts] == ["Let me look.", "It is in chapter A."]
    assert "grants no approval" in thread.model.steps[1].user_text


def test_a_stop_holds_across_a_crash(bot: Bot) -> None:
    """Hermes resumes every recent thread after a crash. One that a person stopped gets no model call."""
    thread = bot.mention("Deploy.", [say("Deploying.").after(threading.Event()), say("Deployed.")])
    thread.wait_for_step(1)
    thread.reply("!stop")
    thread.wait_idle()
    posts = len(thread.posts)
    bot.restart(signal.SIGKILL)
    bot.wait_idle()
    assert (len(thread.model.steps), len(thread.posts)) == (1, posts)
