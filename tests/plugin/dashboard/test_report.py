"""`report --html` in real Chromium."""

import time

import pytest
from playwright.sync_api import expect
from tests.in_process import belay
from tests.plugin.insight import made_up_history, made_up_store
from tests.plugin.test_upgrade_line import lay_out

MARKUP = "</script><!--<img src=x onerror=\"document.title='ran'\"> & ünï"


@pytest.fixture
def store(tmp_path):
    with made_up_store.writing(tmp_path) as writer:
        yield writer


@pytest.fixture
def show(page, tmp_path):
    def show(*options):
        assert belay("report", "--home", tmp_path, "--html", tmp_path / "belay.html", *options).code == 0
        page.goto((tmp_path / "belay.html").as_uri())
        page.wait_for_selector(".card")

    return show


def figures(page, card):
    pairs = (text.split("\n") for text in page.locator(f"{card} .figure").all_inner_texts())
    return {label: value for value, label in pairs}


def test_one_private_file_has_the_running_turns_the_figures_and_a_timeline(page, store, show, tmp_path):
    made_up_store.showcase(store)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    show()

    expect(page.locator("#running .progress b")).to_have_text(["112 of 150 steps", "12 of 150 steps"])
    expect(page.locator("#running .request").last).to_contain_text("stalled")
    page.get_by_role("link", name="Request launch").click()
    assert figures(page, "#tail").items() >= {"longest": "112", "reached 70%": "2"}.items()
    expect(page.locator("#exits .key")).to_have_text(["answered2", "running2", "yielded2", "not found1"])
    expect(page.locator(".detail")).to_contain_text("Request launch")
    names = ["Phase 1", "Phase 2", "Subagent 1", "Subagent 2", "Phase 3"]
    expect(page.locator(".lane .name")).to_have_text(names)
    drawn = {kind: page.locator(f".lane .{kind}").count() for kind in ("step", "checkpoint", "compression")}
    assert drawn == {"step": 242, "checkpoint": 5, "compression": 1}
    assert (len(fetched), (tmp_path / "belay.html").stat().st_mode & 0o777) == (1, 0o600)


def test_a_bar_stands_between_the_marks_that_its_turn_is_between(page, store, show):
    for steps in (100, 120, 140):
        store.turn(steps)

    show()

    bars = [bar.bounding_box()["x"] for bar in page.locator("#tail .bar").all()]
    marks = [mark.bounding_box()["x"] for mark in page.locator("#tail .mark").all()]
    assert bars[0] < marks[0] < bars[1] < marks[1] < bars[2]


def test_clicks_choose_a_request_and_hide_a_reason(page, store, show):
    made_up_store.showcase(store)
    show()

    page.locator("#running .request").last.click()
    expect(page.locator(".detail")).to_contain_text("12 of 12 tool steps found nothing")

    assert page.locator("#exits .bar.blue").count() > 0
    page.get_by_role("button", name="yielded 2").click()
    assert page.locator("#exits .bar.blue").count() == 0


def test_history_alone_is_enough(page, show, tmp_path):
    with made_up_history.writing(tmp_path) as history:
        history.session("long")
        history.turn(140)
    (tmp_path / "config.yaml").write_text("agent: {max_turns: 150}")

    show()

    assert figures(page, "#tail")["reached 90%"] == "1"
    assert page.locator(".lane .step").count() == 140


def test_an_empty_home_says_what_to_do(page, store, show):
    show()

    expect(page.locator("#empty")).to_contain_text("hermes-belay enable")


def test_damaged_history_does_not_hide_recorded_turns(page, store, show, tmp_path):
    store.turn(5)
    (tmp_path / "state.db").write_bytes(b"not a database" * 99)
    show()
    assert figures(page, "#tail")["longest"] == "5"

    page.get_by_role("button", name="Hermes's history").click()

    expect(page.locator("#error")).to_contain_text("corrupt or not a database")


def test_text_from_people_and_models_stays_text(page, store, show):
    store.turn(12, MARKUP, platform=MARKUP, session_id=MARKUP, request_id="__proto__", cause="constructor")
    store.checkpoint(3, MARKUP, [MARKUP], [MARKUP]).event(4, "alert", detail=MARKUP)
    store.event(5, "intervention", MARKUP, MARKUP)

    show()

    for place in (".turn .saved", "#alerts", ".request", "#exits"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "Belay: requests")


def test_it_follows_the_colour_scheme_and_fits_a_phone(page, store, show):
    made_up_store.showcase(store)
    page.set_viewport_size({"width": 380, "height": 800})
    show()
    expect(page.locator("main")).to_have_css("color-scheme", "light")

    page.emulate_media(color_scheme="dark")

    expect(page.locator("main")).to_have_css("color-scheme", "dark")
    page.get_by_role("link", name="Request launch").click()
    expect(page.locator(".detail h3")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    heights = page.locator("svg text").evaluate_all("all => all.map(e => e.getBoundingClientRect().height)")
    assert len(heights) > 20
    assert min(heights) >= 12


def test_the_keyboard_reaches_each_rule_and_tool_and_the_legend_has_each_mark(page, store, show):
    made_up_store.showcase(store)
    show()

    page.get_by_role("link", name="Request launch").press("Enter")
    expect(page.locator(".detail h3")).to_be_focused()
    child = page.locator(".turn", has_text="Subagent 2")
    child.locator("summary").first.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(child.locator("li", has_text="Step 10: the rule dead end refused a call")).to_be_visible()
    expect(child.locator("li", has_text="Steps 5 to 14: search_slack (nothing new)")).to_be_visible()
    expect(page.locator(".detail .legend .triangle")).to_have_text(["a rule advised", "a rule refused"])


def test_trouble_comes_first_and_every_request_has_an_address(page, store, show):
    for reason in ("provider_error", "question", "interrupted"):
        store.turn(2, reason, request_id=f"old-{reason}", at=time.time() - 86_400)
    store.request(why="stopped").turn(
        9, None, request_id="old-killed", process_id="dead", at=time.time() - 900
    )
    for _ in range(30):
        store.turn(3)
    show()

    expect(page.locator("#attention .badge")).to_have_text(["interrupted", "waiting for a person", "failed"])
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("21 to 34 of 34")
    page.get_by_role("button", name="stopped by a person 1").click()
    expect(page.locator(".detail h3")).to_have_text("Request old-interrupted")
    page.locator("#requests .request", has_text="old-interrupted").click()
    expect(page.locator("#requests .request")).to_have_count(1)
    page.reload()
    expect(page.locator(".detail .outcome")).to_have_text("stopped by a person Someone told it to stop.")
    page.go_back()
    page.go_back()
    expect(page.locator(".detail h3")).to_have_text("Request old-killed")


def test_a_request_of_many_turns_shows_all_its_figures(page, store, show):
    for number in range(70):
        store.turn(5, request_id="long", at=time.time() - 9000 + number * 60, cause="goal")
    store.turn(20, "request_budget", request_id="long")
    store.checkpoint(20, "yield", ["the app"], ["the tests"], ["https://preview.example.test/7"])
    show()

    assert figures(page, ".detail").items() >= {"turns": "71", "steps, of 600": "370"}.items()
    expect(page.locator(".detail .outcome")).to_have_text("ended by a rule or limit It used up its budget.")
    expect(page.locator(".detail > dl")).to_contain_text("https://preview.example.test/7")


def test_a_filter_says_that_nothing_matches_and_session_takes_a_request(page, store, show):
    store.turn(3, request_id="4916b2aa0c1d").turn(4)

    show("--platform", "slak")
    expect(page.locator("#empty")).to_have_text(
        "Nothing matchesNothing matches --platform slak. The platforms here are slack."
    )

    show("--session", "4916b2aa0c1d")
    expect(page.locator("#requests .title")).to_have_text(["Request 4916b2aa0c1d"])


def test_the_job_that_took_most_steps_comes_first_and_the_sums_follow(page, show, tmp_path):
    made_up_history.wasteful_bot(tmp_path)

    show()

    expect(page.locator(".card").first).to_contain_text("Inbox watch) took 73% of the steps")
    expect(page.locator("#spending tr", has_text="slack:U1")).to_contain_text("$7.50")


def test_a_dead_end_that_raised_an_alert_is_on_the_card(page, store, show):
    store.asked("Find the address", "Alice", "#general", 7, "dead_end")
    store.event(7, "alert", "end", detail="dead_end ended a turn")
    show()

    expect(page.locator("#alerts")).to_contain_text("dead_end ended a turn")
    expect(page.locator("#attention .title")).to_have_text(["Find the address"])


def test_a_request_that_was_taken_up_leaves_the_card_and_the_two_are_linked(page, store, show):
    store.asked("Translate it", "Alice", "#general", 9, "request_budget").request(sequel="b", session_key="k")
    store.asked("continue", request_id="b").request(session_key="k")
    show()

    expect(page.locator("#attention .request")).to_have_count(0)
    expect(page.locator(".follows")).to_have_text("Continues “Translate it”")
    page.locator(".detail").get_by_role("link", name="Translate it").click()
    expect(page.locator(".detail .outcome")).to_contain_text("ended by a rule or limit")
    page.locator(".detail").get_by_role("link", name="continue").click()
    expect(page.locator(".detail h3")).to_have_text("continue")


def test_people_have_names_and_a_search_finds_text_person_and_channel(page, store, show):
    store.asked("Rotate the keys of R&amp;D", "Bob", "#ops").asked("Count the keys", "Alice", "#ops")
    store.asked("Say hello", "Bob", "#general")
    show()
    expect(page.locator("#spending tr", has_text="Bob")).to_have_count(1)

    for typed, titles in (
        ("KEYS bob", ["Rotate the keys of R&D"]),
        ("#general", ["Say hello"]),
        ("zebra", []),
    ):
        page.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#requests .title")).to_have_text(titles)
        expect(page.locator(".detail h3")).to_have_text(titles)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("#general")


def test_the_upgrade_has_one_line(page, store, show, tmp_path):
    lay_out(tmp_path, 1, verdict={"passed": True})
    show()

    expect(page.locator("#upgrade")).to_contain_text("passed its last gate")
    expect(page.locator("#upgrade code")).to_have_text("hermes-belay upgrade cutover")
