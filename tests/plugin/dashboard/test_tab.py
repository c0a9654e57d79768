"""The tab inside the real `hermes dashboard`, in real Chromium."""

import os

import pytest
from playwright.sync_api import expect
from tests.in_process import belay
from tests.plugin.dashboard.browser import hermes_dashboard
from tests.plugin.insight import made_up_history, made_up_store


@pytest.fixture
def tab(sandbox, hermes):
    assert belay("enable", "--home", sandbox.home.path, "--yes").code == 0
    env = {}
    if not (hermes.root / "hermes_cli/web_dist/index.html").exists():
        env["HERMES_WEB_DIST"] = os.environ.get("HERMES_WEB_DIST") or pytest.skip(
            "this checkout's web UI is not built; name a build in HERMES_WEB_DIST"
        )
    with hermes_dashboard(sandbox, **env) as address:
        yield address


def test_the_tab_goes_from_empty_to_live(page, sandbox, tab):
    page.goto(tab)
    expect(page.locator("#empty")).to_contain_text("No turns yet")
    expect(page.locator(".belay")).to_have_css("color-scheme", "dark")

    with made_up_store.writing(sandbox.home.path) as store:
        made_up_store.showcase(store)
        store.turn(149, at=1_700_000_000)
        # Nobody reloads the page.
        expect(page.locator(".running b")).to_have_text(["112 of 150 steps", "12 of 150 steps"])
        expect(page.locator("#tail")).to_contain_text("8 turns")

        page.get_by_role("button", name="7 days").click()

        expect(page.locator("#tail")).to_contain_text("7 turns")
        assert page.locator(".lane").count() == 5

    sandbox.home.configure({"agent": {"max_turns": 150}})
    with made_up_history.writing(sandbox.home.path) as history:
        history.session("long")
        history.turn(140)
    page.get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name="Hermes's history").click()
    expect(page.locator("#tail")).to_contain_text("1 turn")
    expect(page.locator("#tail")).to_contain_text("the usual allowance, 150")
    assert page.request.get(tab.replace("/belay", "/api/plugins/belay/view")).status == 401
