import time

import pytest
from tests.in_process import belay
from tests.plugin.insight import made_up_store


@pytest.fixture
def store(tmp_path):
    with made_up_store.writing(tmp_path) as writer:
        yield writer


def listed(home, *options, field="steps"):
    return [turn[field] for turn in belay("turns", "--home", home, "--json", *options).json["turns"]]


def test_a_home_without_a_store_is_left_as_it_is(tmp_path):
    (tmp_path / "config.yaml").touch()

    assert "`hermes-belay enable` starts recording" in belay("turns", "--home", tmp_path).out
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


def test_an_open_turn_runs_while_its_process_lives(tmp_path):
    with made_up_store.writing(tmp_path) as store:
        store.living_process()
        store.turn(7, None, process_id="alive")
        assert listed(tmp_path, field="exit_reason") == ["running"]

    assert listed(tmp_path, field="exit_reason") == ["killed"]


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ([], [4, 9, 2, 3]),
        (["--longest", "--limit", 2], [9, 4]),
        (["--platform", "Cron"], [2]),
        (["--since", "2d"], [4, 9]),
        (["--until", "2d"], [2, 3]),
        (["--session", "parent"], [4, 9]),
        (["--profile", "support"], [3]),
    ],
)
def test_filters(store, tmp_path, options, steps):
    (tmp_path / "profiles/support").mkdir(parents=True)
    store.turn(3, at=time.time() - 9 * 86_400, profile="support")
    store.turn(2, at=time.time() - 3 * 86_400, platform="cron")
    store.turn(9, request_id="one", session_id="parent").turn(4, request_id="one", platform="subagent")

    assert listed(tmp_path, *options) == steps


def test_a_long_turn_is_explained(store, tmp_path):
    made_up_store.showcase(store)

    text = belay("turns", "--home", tmp_path).out

    assert "stalled: 10 of 14 tool steps found nothing, or nothing new, mostly search_slack" in text
    assert "request launch" in text
    assert "checkpoints: finish at step 41, yield at step 61" in text
    assert "dead_end advise at step 8, dead_end refuse at step 10" in text


def test_stored_text_cannot_restyle_the_terminal(store, tmp_path):
    store.turn(12, "[red]x", calls_by_tool='{"\\u001b[2Jtool": 1}').checkpoint(1, "finish", [], [])

    text = belay("turns", "--home", tmp_path).out

    assert ("[red]x" in text, "\\x1b[2Jtool" in text, "\x1b" in text) == (True, True, False)
