"""On histories written row by row. tests/plugin/insight/test_real_turns.py has those that Hermes wrote."""

from datetime import datetime

import pytest
from tests.in_process import belay
from tests.plugin.insight.made_up_history import EXHAUSTION, START, SUMMARY, busy_bot, writing

from hermes_belay.policy.saved_state import Checkpoint, Choice
from hermes_belay.policy.situation import Surface
from hermes_belay.wording.to_people import Voice


def audited(home, *options):
    return belay("audit", "--home", home, "--json", *options).json


def steps(home, *options):
    return [turn["steps"] for turn in audited(home, *options)["worst_turns"]]


def read(number):
    return "read_file", {"path": f"{number}.py"}, {"content": f"file {number}"}


def test_the_sessions_of_a_busy_bot(tmp_path):
    busy_bot(tmp_path)

    found = audited(tmp_path)

    assert (found["sessions"], found["at_least"]) == (815, {"100": 41, "140": 13, "150": 6})
    assert [turn["steps"] for turn in found["worst_turns"]] == [150] * 6 + [144] * 4


def test_the_silent_drift_is_one_productive_turn_across_two_sessions(tmp_path):
    def work(numbers):
        for n in numbers:
            history.step(*(read(f"{n}-{i}") for i in range(3 if n < 16 else 1)), prefix=str(n))

    with writing(tmp_path) as history:
        history.session("parent", calls=109)
        history.row("user", "Build the app.")
        work(range(109))
        history.session("child", calls=41, parent="parent", parent_ended_by="compression")
        history.row("user", "Build the app.")
        work(range(1))
        history.row("user", SUMMARY)
        work(range(86, 150))
        history.row("user", EXHAUSTION)
        history.row("assistant", "Here is a summary.")

    found = audited(tmp_path)

    [turn] = found["worst_turns"]
    assert (found["sessions"], found["mean_calls"]) == (2, 75)
    assert (turn["steps"], turn["tool_calls"], turn["single_call_batches"]) == (150, 182, 134)
    assert turn["parallel_batch_ratio"] == pytest.approx(16 / 150, abs=1e-4)
    assert (turn["compressed_after"], turn["exit_reason"]) == ([109], "exhausted")
    assert "productive: 150 of 150 tool steps" in belay("audit", "--home", tmp_path).out


def test_a_provider_that_reuses_one_call_id_loses_no_step(tmp_path):
    with writing(tmp_path) as history:
        history.session("loop")
        history.row("user", "Find it.")
        for _ in range(30):
            history.step(read(1), call_id="call_0")

    [turn] = audited(tmp_path)["worst_turns"]

    assert (turn["steps"], turn["pattern"], turn["compressions"]) == (30, "looping", 0)


def test_a_branch_adds_only_its_own_turns_and_a_subagent_is_its_own_turn(tmp_path):
    with writing(tmp_path) as history:
        history.session("trunk")
        history.turn(5)
        history.session("helper", parent="trunk", config={"_delegate_from": "trunk"}, platform="subagent")
        history.turn(2)
        history.session("branch", parent="trunk", parent_ended_by="branched")
        history.db.execute(
            "INSERT INTO messages SELECT NULL, 'branch', role, content, tool_call_id, tool_calls, timestamp "
            "FROM messages WHERE session_id = 'trunk'"
        )
        history.turn(3, request="Try another way.")

    assert steps(tmp_path) == [5, 3, 2]


def test_the_plugins_closing_words_are_no_step_and_no_answer(tmp_path):
    voice, state = Voice(str, Surface.CHAT), Checkpoint(Choice.YIELD, ("a",))
    with writing(tmp_path) as history:
        for words in (voice.milestone(state, 1), voice.report("of a loop", state)):
            history.session(words)
            history.row("user", "Please do this.")
            history.step(read(1))
            history.row("assistant", words)

    assert (steps(tmp_path), audited(tmp_path)["exit_reasons"]) == ([1, 1], {"yielded": 1, "ended": 1})


def day(number):
    return f"{datetime.fromtimestamp(START + number * 86_400):%Y-%m-%d}"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [5, 4, 3, 2]),
        (["--platform", "cron"], [3]),
        (["--since", day(10)], [4, 3]),
        (["--until", day(10), "--profile", "default"], [3, 2]),
        (["--session", "day 20"], [4]),
        (["--profile", "support"], [5]),
        (["--worst", 1], [5]),
    ],
)
def test_filters(tmp_path, options, expected):
    with writing(tmp_path) as history:
        for days, length, platform in ((0, 2, "slack"), (10, 3, "cron"), (20, 4, "slack")):
            history.now = START + days * 86_400
            history.session(f"day {days}", platform=platform)
            history.turn(length)
    with writing(tmp_path / "profiles/support") as history:
        history.session("elsewhere")
        history.turn(5)

    assert steps(tmp_path, *options) == expected


def test_a_filter_that_matches_nothing_says_what_there_is(tmp_path):
    with writing(tmp_path) as history:
        history.session("one")

    assert "sessions on: slack" in belay("audit", "--home", tmp_path, "--platform", "slak").out
    assert "2026-07-30" in belay("audit", "--home", tmp_path, "--since", "01/02/2026").refusal
    assert "swap" in belay("audit", "--home", tmp_path, "--since", "1d", "--until", "2d").refusal


def test_it_writes_nothing(tmp_path):
    with writing(tmp_path) as history:
        history.session("one")
        history.turn(3)
    before = (tmp_path / "state.db").read_bytes()

    assert steps(tmp_path) == [3]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"state.db": before}
