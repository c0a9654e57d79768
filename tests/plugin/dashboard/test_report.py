"""`report --html` in real Chromium."""

import pytest
from playwright.sync_api import expect
from tests.in_process import belay
from tests.plugin.insight import made_up_history, made_up_store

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
        page.wait_for_selector("h1")

    return show


def figures(page, card):
    pairs = (text.split("\n") for text in page.locator(f"{card} .figure").all_inner_texts())
    return {label: value for value, label in pairs}


def test_it_answers_the_four_questions_from_one_private_file(page, store, show, tmp_path):
    made_up_store.showcase(store)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    show()

    assert page.locator(".running b").all_inner_texts() == ["112 of 150 steps", "12 of 150 steps"]
    assert page.locator(".running .badge").all_inner_texts() == ["productive", "stalled"]
    assert figures(page, "#tail").items() >= {"longest": "112", "reached 70%": "2"}.items()
    expect(page.locator("#exits .key")).to_have_text(["yielded2", "answered2", "running2", "not found1"])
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

    page.locator(".running").last.click()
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

    for place in (".turn li", "#alerts", ".request", "#exits"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "Belay: where the steps go")


def test_it_follows_the_colour_scheme_and_fits_a_phone(page, store, show):
    made_up_store.showcase(store)
    page.set_viewport_size({"width": 380, "height": 800})
    show()
    expect(page.locator("main")).to_have_css("color-scheme", "light")

    page.emulate_media(color_scheme="dark")

    expect(page.locator("main")).to_have_css("color-scheme", "dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
