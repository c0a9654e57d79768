"""Where steps and money went, by `audit` and `turns`."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from tests.in_process import belay
from tests.plugin.insight import made_up_store
from tests.plugin.insight.made_up_history import quiet_bot, wasteful_bot, writing

from hermes_belay.insight.recorded import Recorded
from hermes_belay.insight.spending import recorded_spending
from hermes_belay.store.paths import create_private, database_path
from hermes_belay.store.reader import reading


def spending(home, *options):
    return belay("audit", "--home", home, "--json", *options).json["spending"]


def figures(rows):
    return [(row["name"], row["steps"], row["cost"]) for row in rows]


def test_the_job_that_took_most_steps_is_the_first_thing_shown(tmp_path):
    wasteful_bot(tmp_path)

    found, lines = spending(tmp_path), belay("audit", "--home", tmp_path).out.splitlines()

    assert lines[:2] == [
        "Cron job 3f2a9c (Inbox watch) took 73% of the steps: 1,118 in 559 turns, $11.18. "
        "Its last 20 runs all failed with the same error from terminal.",
        "To pause it: hermes cron pause 3f2a9c",
    ]
    assert figures(found["platforms"]) == [("cron", 1118, 11.18), ("slack", 410, 10)]
    assert figures(found["people"]) == [("slack:U1", 205, 7.5), ("slack:U0", 205, 2.5)]
    assert sum(day["tokens"] for day in found["days"]) == found["total"]["tokens"] == 6_090_000


def test_a_job_that_is_nearly_always_silent_is_named_with_what_a_longer_interval_saves(tmp_path):
    quiet_bot(tmp_path)

    assert belay("audit", "--home", tmp_path).out.splitlines()[:2] == [
        "Cron job 3f2a9c took 33% of the steps: 1,780 in 890 turns, $17.80. It had nothing to say in 877 of "
        "890 runs. Running it every 30m would have saved about 1,482 steps and $14.82.",
        'To change it: hermes cron edit 3f2a9c --schedule "every 30m"',
    ]


@pytest.mark.parametrize(
    ("columns", "cost", "shown"),
    [
        ({"cost_status": "unknown", "estimated_cost_usd": 0}, (None, "unknown"), "unknown"),
        ({"cost_status": "unknown", "estimated_cost_usd": 2}, (2, "partial"), "at least $2.00"),
        ({"cost_status": "included", "model": "local"}, (0, "included"), "included"),
        ({"cost_status": "unknown", "model": "local"}, (3.5, "estimated"), "$3.50"),
        ({"estimated_cost_usd": "much", "output_tokens": b"x"}, (None, "unknown"), "unknown"),
    ],
)
def test_a_cost_that_is_not_known_is_never_zero(tmp_path, columns, cost, shown):
    with writing(tmp_path) as history:
        history.session("one", calls=2)
        history.used(input_tokens=10**6, cache_read_tokens=10**6, **columns)
        history.turn(2)
    prices = "{local: {input: 3, output: 9, cache_read: 0.5}}"
    (tmp_path / "config.yaml").write_text(
        f"plugins:\n entries:\n  belay:\n   settings:\n    prices: {prices}"
    )

    total, text = spending(tmp_path)["total"], belay("audit", "--home", tmp_path).out

    assert (total["cost"], total["cost_status"]) == cost
    assert (shown in text, "$0.00" in text) == (True, False)


def test_a_subagent_counts_for_whoever_started_it_and_a_thread_is_split_by_its_steps(tmp_path):
    with writing(tmp_path) as history:
        history.session("thread", calls=4)
        history.used(user_id="U1", input_tokens=400, estimated_cost_usd=4)
        history.turn(1)
        history.now += 3 * 86_400
        history.turn(3)
        history.session("child", platform="subagent", parent="thread", calls=5)
        history.used(input_tokens=100, estimated_cost_usd=1)
        history.turn(5)

    found = spending(tmp_path)

    assert figures(found["people"]) == [("slack:U1", 9, 5)]
    assert [(day["steps"], day["cost"]) for day in found["days"]] == [(8, 4), (1, 1)]


def test_recorded_turns_count_for_their_requests_job_or_sender(tmp_path):
    priced = {"dollars": 0.25, "priced_calls": 1, "unpriced_calls": 0}
    with made_up_store.writing(tmp_path) as store:
        store.insert("requests", id="asked", profile="default", platform="slack", origin='{"user_id": "U1"}')
        store.turn(2, request_id="asked", **priced).turn(
            1, request_id="asked", platform="subagent", unpriced_calls=1
        )
        for run in "123":
            store.insert("requests", id=run, profile="default", platform="cron")
            store.turn(
                2, request_id=run, platform="cron", session_id=f"cron_a_b_20260601_00000{run}", **priced
            )
            store.turn(1, request_id=run, platform="subagent", **priced)
        store.insert("cron_jobs", id="default/a_b", failure="provider_error", runs=3)

    with reading(tmp_path) as db:
        found = recorded_spending(Recorded(db, tmp_path), {"default": tmp_path}).as_json()

    assert figures(found["cron_jobs"]) == [("a_b", 9, 1.5)]
    assert [(row["name"], row["cost_status"]) for row in found["people"]] == [("slack:U1", "partial")]
    assert "last 3 runs all failed" in found["notable"][0]["text"]


def test_a_released_store_is_read_as_it_is_with_its_costs_unknown(tmp_path):
    (tmp_path / "config.yaml").touch()
    create_private(path := database_path(tmp_path))
    with closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parents[1] / "plugin/belay-1.sql").read_text())
    before = path.read_bytes()

    found = belay("turns", "--home", tmp_path, "--json").json
    with reading(tmp_path) as db:
        total = recorded_spending(Recorded(db, tmp_path), {}).as_json()["total"]

    assert [(turn["cost"], turn["cost_status"]) for turn in found["turns"]] == [(None, "unknown")] * 2
    assert (total["steps"], total["cost"], path.read_bytes()) == (4, None, before)


def test_a_long_list_has_every_turn(tmp_path):
    with made_up_store.writing(tmp_path) as store:
        for _ in range(201):
            store.turn(3, "\x1b[2J", dollars=0.004, priced_calls=3, unpriced_calls=0)

    text = belay("turns", "--home", tmp_path, "--limit", 0).out

    assert (text.count("$0.004"), "\x1b" in text) == (201, False)
    assert len(belay("turns", "--home", tmp_path, "--limit", 0, "--json").json["turns"]) == 201


def test_replay_tries_limits_on_money_and_the_day(tmp_path):
    wasteful_bot(tmp_path)

    def ended(setting):
        runs = belay("replay", "--home", tmp_path, "--set", setting, "--json").json["runs"]
        found = ((run, each) for run in runs for each in run["interventions"])
        return [(run["platform"], each["step"]) for run, each in found if each["rule"].endswith("_budget")]

    assert ended("daily.max_cost=1000") == []
    by_day = ended("platforms.cron.daily.max_model_calls=100")
    assert ({platform for platform, _ in by_day}, len(by_day) > 400) == ({"cron"}, True)
    assert set(ended("request.max_cost=1")) == {("slack", 29)}, "a step of the dearer person costs 3.7 cents"


def test_metrics_keep_known_and_unknown_cost_apart(tmp_path):
    (tmp_path / "config.yaml").touch()
    with made_up_store.writing(tmp_path) as store:
        store.turn(2, at=time.time() - 600, dollars=0.25, priced_calls=1, unpriced_calls=1)

    samples = belay("metrics", "--home", tmp_path, "--json").json["metrics"]

    values = {each["name"]: each["value"] for each in samples if each["labels"].get("window") == "1h"}
    assert (values["belay_dollars"], values["belay_unpriced_calls"]) == (0.25, 1)
