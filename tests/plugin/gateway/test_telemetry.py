"""What is recorded matches what the model server saw, for every kind of exit."""

from collections import Counter

import pytest
from tests.in_process import belay
from tests.patched_hermes import patched_hermes
from tests.plugin.gateway.support import (
    checkpoint,
    endless,
    events_of,
    exits_of,
    max_turns,
    noted_steps,
    page,
    request_of,
    rows,
    settings,
    turns_of,
    work,
    working,
)

from belay_regression.model import Purpose, fail, say, together, use
from belay_regression.sandbox import sandbox_for

ALERTS = "C0ALERTS00"
_OFF = settings(no_progress={"refuse_after": 0})
EXITS = {
    "answered": ({}, [work(), together(*working(3)), say("Done.")]),
    "question": ({}, [work(), checkpoint("yield", question="Well?")]),
    "exhausted": (max_turns(3), working(9)),
    "guardrail": (
        _OFF | {"tool_loop_guardrails": {"hard_stop_enabled": True, "hard_stop_after": {"exact_failure": 2}}},
        [use("terminal", command="exit 3")] * 9,
    ),
    "provider_error": ({}, [work(), fail(400, "bad request")]),
    "failed": ({}, [work(), *[use("no_such_tool")] * 9]),
    "request_budget": (settings(request={"max_model_calls": 2}), working(9)),
}


def recorded(thread):
    exits_of(thread)
    [turn] = turns_of(thread)
    shown = belay("turns", "--home", thread.bot.home.path, "--session", turn["session_id"], "--json").json
    return shown["turns"][0]


def check_exit(bot, reason):
    config, script = EXITS[reason]
    bot.configure(config)
    bot.sandbox.model.wraps_hidden_tools = reason != "failed"
    thread = bot.mention("Work.", script)
    turn, steps = recorded(thread), thread.model.steps
    bot.sandbox.model.wraps_hidden_tools = True
    asked = [tool.name for call in steps for tool in call.reply.tools]
    assert turn["exit_reason"] == reason
    assert (turn["steps"], turn["tokens"]) == (len(steps), sum(call.tokens for call in steps))
    assert (turn["tool_calls"], turn["calls_by_tool"]) == (len(asked), Counter(asked))
    return turn


@pytest.mark.parametrize("reason", EXITS)
def test_each_exit(bot, reason):
    turn = check_exit(bot, reason)
    if reason == "answered":
        assert (turn["max_streak"], turn["parallel_batch_ratio"], turn["allowance"]) == (2, 0.5, 150)


def test_retries_are_one_step(bot, hermes):
    thread = bot.mention("Work.", [fail(500), say("Done.")])
    assert recorded(thread)["steps"] == request_of(thread)["model_calls"] == 1
    assert rows(bot, "SELECT attempts FROM steps WHERE turn_id = ?", turns_of(thread)[0]["id"]) == [
        {"attempts": 1 if hermes.at_least("0.22") else 2}  # from 0.22 that retry is hidden from plugins
    ]


@pytest.mark.one_hermes
def test_the_store_is_private_and_holds_no_text_of_calls(bot):
    thread = bot.mention("The quagga request.", [use("terminal", command="echo quagga"), say("A quagga.")])
    exits_of(thread)
    folder = bot.home.path / "belay"
    for path in (folder, *folder.rglob("*")):
        assert path.stat().st_mode & 0o077 == 0, path
        assert path.is_dir() or b"quagga" not in path.read_bytes(), path


@pytest.mark.one_hermes
def test_alerts_come_once_each_are_folded_and_stay_out_of_the_thread(bot):
    quiet = settings(alerts={"target": f"slack:{ALERTS}"}, checkpoint={"budget_ratio": 0})
    bot.configure(max_turns(10) | quiet)
    threads = [bot.mention("Work.", endless) for _ in range(4)]
    for thread in threads:
        assert exits_of(thread) == ["reserve"]
        assert [event["name"] for event in events_of(thread, "alert")] == [
            "allowance_70",
            "allowance_90",
            "exhausted",
        ]
        assert len(thread.posts) == 1
        assert "70%" not in "".join(call.last_text for call in thread.model.steps)

    def alerts():
        return [post.text for post in bot.slack.posts(ALERTS)]

    def counted():
        return sum(int(text.split()[1]) if text.split()[1].isdigit() else 1 for text in alerts())

    bot.wait_until(lambda: counted() == 12, "all twelve alerts")
    assert len(alerts()) < 6


@pytest.fixture(scope="module")
def patched(hermes, sandbox_options, tmp_path_factory):
    if hermes.at_least("0.22"):
        pytest.skip("our patches are for earlier releases")
    with sandbox_for(patched_hermes(hermes, tmp_path_factory.mktemp("patched")), **sandbox_options) as own:
        own.offer_tool("find_page", page)
        yield own.start()


@pytest.mark.parametrize("reason", ["provider_error", "failed", "guardrail", "answered"])
def test_each_exit_with_our_patches(patched, reason):
    check_exit(patched, reason)


def test_refunded_steps_bring_nothing_forward(patched):
    patched.configure(max_turns(10) | {"approvals": {"mode": "off"}})
    scripts = [use("execute_code", code=f"print({n})") for n in range(6)]
    thread = patched.mention("Work.", [*scripts, *working(6), say("Done.")])
    assert thread.answer() == "Done."
    assert not noted_steps(thread.model)
    assert not thread.model.calls_for(Purpose.EXHAUSTION)
