"""The tab inside the real `hermes dashboard`, in real Chromium."""

import os

import pytest
from playwright.sync_api import expect
from tests.in_process import belay
from tests.plugin.dashboard.browser import GATED_HOST, hermes_dashboard
from tests.plugin.gateway.support import checkpoint, wait_settled
from tests.plugin.insight import made_up_history, made_up_store

from belay_regression.incidents import deleted_message
from belay_regression.model import fail, say

LOGIN = {
    "HERMES_DASHBOARD_BASIC_AUTH_USERNAME": "operator",
    "HERMES_DASHBOARD_BASIC_AUTH_PASSWORD": "made-up",
}
API = "**/api/plugins/belay/**"


@pytest.fixture
def web_ui(sandbox, hermes):
    assert belay("enable", "--home", sandbox.home.path, "--yes").code == 0
    if (hermes.root / "hermes_cli/web_dist/index.html").exists():
        return {}
    built = os.environ.get("HERMES_WEB_DIST")
    return {"HERMES_WEB_DIST": built or pytest.skip("name a built web UI in HERMES_WEB_DIST")}


def refresh(page):
    """Moves the page's clock on until its own timer has asked for news."""
    asked = []
    page.on("request", note := lambda request: "/belay/view" in request.url and asked.append(request))
    while not asked:
        page.clock.fast_forward(10_000)
    page.remove_listener("request", note)


@pytest.mark.one_hermes
def test_a_real_gateway_feeds_an_open_tab(page, sandbox, web_ui):
    bot = sandbox.ensure_started()
    page.clock.install()
    with hermes_dashboard(sandbox, **web_ui) as tab:
        page.goto(tab)
        expect(page.locator("#empty")).to_contain_text("The plugin is running")
        assert page.request.get(tab.replace("/belay", "/api/plugins/belay/requests")).status == 401

        failed = bot.mention("Summarise the quarter.", lambda _: fail(400))
        asking = bot.mention("Deploy the site.", [checkpoint("yield", question="Staging or production?")])
        for thread in (failed, asking, deleted_message(bot).thread):
            wait_settled(thread)
        refresh(page)

        for title, outcome in (("Summarise the quarter.", "failed"), ("Deploy", "waiting for a person")):
            expect(page.locator("#attention .request", has_text=title).locator(".badge")).to_have_text(
                outcome
            )
        page.get_by_role("link", name="Find the message with our site's address.").click()
        expect(page.locator(".detail .outcome")).to_contain_text("not found What it searched for")
        expect(page.locator(".detail > dl li", has_text="with search_slack")).to_have_count(2)
        page.locator("#attention .request", has_text="Deploy").click()
        expect(page.locator(".detail > dl")).to_contain_text("Staging or production?")
        expect(page.locator(".detail")).to_contain_text("Asked by Alice Example · #general")
        expect(page.get_by_role("link", name="Open the thread")).to_have_attribute(
            "href", f"https://slack.com/archives/{asking.channel}/p{asking.ts.replace('.', '')}"
        )

        # Neither news nor a failed refresh moves what the reader has selected or focused.
        focused = page.locator("#requests .request", has_text="Summarise")
        page.locator(".detail > dl dd").first.select_text()
        focused.evaluate("link => link.focus({preventScroll: true})")
        place = page.locator(".detail h3").bounding_box()
        wait_settled(bot.mention("Say hello.", [say("Hello.")]))
        refresh(page)
        expect(page.locator("#requests .request")).to_have_count(4)
        page.route(API, lambda route: route.abort())
        refresh(page)
        expect(page.locator(".trouble")).to_be_in_viewport()
        expect(focused).to_be_focused()
        assert page.evaluate("getSelection().toString()") == "Staging or production?"
        assert page.locator(".detail h3").bounding_box() == place
        page.unroute(API)
        refresh(page)
        expect(page.locator(".trouble")).to_have_count(0)


def test_behind_the_login_it_follows_the_period_the_profile_and_the_source(page, sandbox, web_ui, hermes):
    support = sandbox.home.path / "profiles/support"
    support.mkdir(parents=True)
    (support / "config.yaml").touch()
    sandbox.home.configure({"agent": {"max_turns": 150}})
    with made_up_history.writing(sandbox.home.path) as history:
        history.session("long")
        history.turn(140)
    page.clock.install()
    with (
        made_up_store.writing(sandbox.home.path) as store,
        hermes_dashboard(sandbox, GATED_HOST, **web_ui, **LOGIN) as tab,
    ):
        assert page.request.get(tab.replace("/belay", "/api/plugins/belay/request?id=a")).status == 401
        page.goto(tab.replace("/belay", "/login?next=/belay"))
        for field, value in zip(("username", "password"), LOGIN.values(), strict=True):
            page.locator(f"input[name={field}]").fill(value)
        page.keyboard.press("Enter")
        expect(page.locator("#tail")).to_contain_text("the usual allowance, 150")
        expect(page.locator("#requests")).to_contain_text("The longest turns")

        made_up_store.showcase(store)
        store.turn(149, at=1_700_000_000).turn(7, profile="support", request_id="of-support")
        refresh(page)  # it leaves the history by itself
        expect(page.locator("#tail")).to_contain_text("8 turns")
        page.get_by_role("button", name="7 days").click()
        expect(page.locator("#tail")).to_contain_text("7 turns")

        if hermes.at_least("0.19.0"):
            page.locator("#hermes-profile-switcher").click()
            page.get_by_role("option", name="support").click()
        else:
            page.get_by_role("combobox", name="Managing profile").select_option("support")
        expect(page.locator("#requests .title")).to_have_text(["Request of-support"])
        page.get_by_role("button", name="All profiles").click()
        expect(page.locator("#requests .request", has_text="launch")).to_be_visible()


@pytest.mark.one_hermes
def test_the_reader_keeps_the_place_from_history_to_a_busy_bot_and_on_a_phone(page, sandbox, web_ui):
    with made_up_history.writing(sandbox.home.path) as history:
        for steps in (30, 12):
            history.session(f"of-{steps}")
            history.turn(steps)
    page.clock.install()
    page.set_viewport_size({"width": 1280, "height": 800})
    heading, rows = page.locator(".detail h3"), page.locator("#requests .request")

    def after_refresh():
        with page.expect_response(lambda response: "/belay/view" in response.url):
            refresh(page)

    with made_up_store.writing(sandbox.home.path) as store, hermes_dashboard(sandbox, **web_ui) as tab:
        page.goto(tab)
        page.get_by_role("link", name="12 steps").click()
        expect(page.locator("#next")).to_contain_text("hermes-belay enable")
        for number in range(45):
            store.asked(
                f"Task {number}", "Alice", "#general", 2, "answered" if number % 5 else "provider_error"
            )
        after_refresh()
        expect(page.locator("#next")).to_have_count(0)
        expect(heading).to_have_text("A turn of 12 steps")

        page.get_by_role("button", name="Recorded").click()
        rows.filter(has_text="Task 43").click()
        expect(heading).to_have_text("Task 43")
        page.locator("#requests").evaluate("card => card.scrollIntoView()")
        place = heading.bounding_box()
        store.living_process()
        store.asked("New", "Bob", "#ops", 2, None, process_id="alive").asked(
            "Newer", "Bob", "#ops", 2, "question"
        )
        after_refresh()
        expect(rows.first).to_contain_text("Newer")
        assert heading.bounding_box() == pytest.approx(place, abs=1)

        page.get_by_role("searchbox").fill("task 1 ALICE")
        page.keyboard.press("Enter")
        expect(rows.locator(".title").filter(has_text="New")).to_have_count(0)
        page.get_by_role("searchbox").fill("")
        expect(rows.first).to_contain_text("Newer")

        page.set_viewport_size({"width": 380, "height": 700})
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".pager")).to_contain_text("21 to 40")
        expect(rows.first).to_be_in_viewport(ratio=1)
        rows.nth(8).scroll_into_view_if_needed()
        place = rows.nth(8).bounding_box()
        rows.nth(8).click()
        expect(heading).to_be_in_viewport(ratio=1)
        page.go_back()
        expect(rows.nth(8)).to_be_in_viewport()
        assert rows.nth(8).bounding_box() == pytest.approx(place, abs=1)
        page.get_by_role("button", name="Show all 10").click()
        expect(rows).to_have_count(10)
        expect(rows.first).to_be_in_viewport(ratio=1)

        page.route(API, lambda route: route.abort())
        rows.last.click()
        expect(page.get_by_role("alert").filter(has_text="Loading failed")).to_be_in_viewport(ratio=1)
