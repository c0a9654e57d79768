"""Each patch against a real gateway, beside what stock Hermes does with the same script."""

import itertools
import json
from pathlib import Path

import pytest
from tests.patched_hermes import patched_hermes

from belay_regression.model import fail, say, use
from belay_regression.sandbox import Sandbox
from belay_upgrade.carry import applied_patches

CONFIG = {
    "agent": {"max_turns": 4, "api_max_retries": 1},
    "approvals": {"mode": "off"},
    "tool_loop_guardrails": {"hard_stop_enabled": True},
    "tools": {"tool_search": {"enabled": "off"}},
}


@pytest.fixture(scope="module", params=[True, False], ids=["patched", "stock"])
def patched(request):
    return request.param


@pytest.fixture(scope="module")
def shared_sandbox(hermes, patched, tmp_path_factory):
    build = patched_hermes(hermes, tmp_path_factory.mktemp("patched")) if patched else hermes
    assert len(applied_patches(build.root)) == (3 if patched else 0)
    with Sandbox(build.python, config=CONFIG, plugins=[Path(__file__).parent / "hook_log"]) as sandbox:
        yield sandbox


def hooks_of_last_turn(bot):
    heard = [json.loads(line) for line in bot.home.read("hooks.jsonl").splitlines()]
    start = [facts for facts in heard if facts["hook"] == "pre_llm_call"][-1]
    ends = [
        facts for facts in heard if facts["hook"] == "on_turn_end" and facts["turn_id"] == start["turn_id"]
    ]
    return start, ends


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ([say("hello")], "text_response"),
        (itertools.repeat(fail(400)), "failed"),
        (itertools.repeat(use("no_such_tool")), "partial"),
    ],
    ids=["answer", "http-400", "unknown-tools"],
)
def test_plugins_learn_the_limit_and_every_end(bot, patched, script, reason):
    bot.mention("go", script).wait_idle()

    start, ends = hooks_of_last_turn(bot)

    assert start.get("max_iterations") == (4 if patched else None)
    assert [end["reason"].partition("(")[0] for end in ends] == ([reason] if patched else [])


def test_refunds_buy_steps_up_to_twice_the_limit_in_every_turn(bot, patched):
    def compute(call):
        return use("execute_code", code=f"print({call.number})")

    thread = bot.mention("compute", compute)
    thread.wait_idle()
    first_turn = len(thread.model.steps)
    thread.reply("again", compute)
    thread.wait_idle()

    assert [first_turn, len(thread.model.steps)] == ([8, 8] if patched else [4, 4])


@pytest.mark.parametrize(("contents", "when_patched"), [("abcdefghij", 10), ("aaaaaaaaaa", 5)])
def test_only_new_edits_keep_a_failing_test_runnable(bot, patched, contents, when_patched):
    bot.configure({"agent": {"max_turns": 30}})
    source, runs = (bot.sandbox.workdir / f"{contents}.{kind}" for kind in ("txt", "runs"))
    run_tests = use("terminal", command=f"echo ran >> {runs}; exit 1")
    rounds = [(use("write_file", path=str(source), content=content), run_tests) for content in contents]

    bot.mention("fix it", [*itertools.chain(*rounds), say("done")]).wait_idle()

    assert runs.read_text().count("ran") == (when_patched if patched else 5)
