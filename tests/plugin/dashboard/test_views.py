import json
import time
from collections import Counter

import pytest
from tests.in_process import belay
from tests.plugin.insight import made_up_store

from hermes_belay.dashboard.views import live_list, live_view, recorded_view
from hermes_belay.insight.outcomes import Outcomes
from hermes_belay.insight.recorded import Recorded
from hermes_belay.insight.selection import Selection
from hermes_belay.insight.spending import recorded_spending
from hermes_belay.store.reader import reading


def test_a_profile_sees_its_own_turns_and_the_root_sees_all(tmp_path):
    support = tmp_path / "profiles/support"
    support.mkdir(parents=True)
    with made_up_store.writing(tmp_path) as store:
        store.turn(3).turn(4, profile="support")

    assert live_view(support, "recorded", None, None)["steps"] == [(4, 1)]
    assert live_view(tmp_path, "recorded", None, None)["steps"] == [(3, 1), (4, 1)]


def test_a_bad_period_is_a_message_on_the_page(tmp_path):
    assert "cannot read --since" in live_view(tmp_path, "recorded", "soon", None)["error"]


def test_ten_times_the_turns_make_no_larger_page(tmp_path):
    sizes = []
    for turns in (1000, 10_000):
        with made_up_store.writing(tmp_path / str(turns)) as store:
            made_up_store.busy_month(store, turns)
        sizes.append(len(json.dumps(recorded_view(tmp_path / str(turns)))))

    assert sizes[1] < 2 * sizes[0]


@pytest.mark.parametrize("since", [None, "24h", "30d"])
def test_the_counts_and_lists_are_those_of_the_command(tmp_path, since):
    with made_up_store.writing(tmp_path) as store:
        made_up_store.busy_month(store, 300)
        made_up_store.showcase(store)
        store.turn(2).request(successor="launch").turn(3, "request_budget").request(sequel="launch")
        store.turn(2, None, at=time.time() - 40 * 86_400, process_id="dead")
        listed = belay("requests", "list", "--all", "--limit", 0, "--home", tmp_path, "--json").json[
            "requests"
        ]
        with reading(tmp_path) as db:
            in_period = {
                each.id for each in Outcomes(db, tmp_path).selected(Selection.parse(None, since, None, None))
            }

        for each in live_list(tmp_path, since, None, None, "latest", 0)["filters"]:
            name = each["name"]
            wanted = [
                request["id"]
                for request in listed
                if request["id"] in in_period
                and name in ("", request["outcome"], request["needs_attention"] and "attention")
            ]
            rows = live_list(tmp_path, since, None, name, "latest", 0)["rows"]
            assert (each["count"], [row["id"] for row in rows]) == (len(wanted), wanted[:20]), name


def test_a_day_is_the_local_one_also_where_the_clocks_change(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    try:
        moments = [time.time() - hours * 3600 for hours in range(1, 9000, 7)]
        with made_up_store.writing(tmp_path) as store:
            for at in moments:
                store.turn(1, at=at)
        with reading(tmp_path) as db:
            days = recorded_spending(Recorded(db, tmp_path), {}).as_json()["days"]
        wanted = Counter(time.strftime("%Y-%m-%d", time.localtime(at)) for at in moments)
    finally:
        monkeypatch.undo()
        time.tzset()

    assert {day["name"]: day["turns"] for day in days} == wanted
