import json

from tests.plugin.insight import made_up_store

from hermes_belay.dashboard.views import live_view, recorded_view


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
