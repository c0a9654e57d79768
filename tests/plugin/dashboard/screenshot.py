"""Draws docs/dashboard.png from example data: `python -m tests.plugin.dashboard.screenshot HERMES_PYTHON`."""

import itertools
import sys
import time

from tests.in_process import belay
from tests.plugin.dashboard.browser import chromium, hermes_dashboard
from tests.plugin.insight import made_up_store
from tests.plugin.test_upgrade_line import lay_out

from belay_regression.sandbox import Sandbox

RECENT = [
    ("Summarise last week's support tickets", 6, "answered"),
    ("Find the message with the staging address", 4, "not_found"),
    ("Migrate the billing tables to the new schema", 2, "provider_error"),
    ("Why is the nightly build slow?", 23, "answered"),
    ("Deploy the docs site", 9, "question"),
    ("Translate the whole help centre into German", 140, "request_budget"),
    ("Draft the release notes for 2.4", 11, "cancelled"),
    ("Which customers renewed this month?", 5, "answered"),
]
ASKERS = [("Alice", "#launch"), ("Bob", "#engineering"), ("Alice", "direct message")]
SHOWCASE = [
    "Research the market, write two reports, then build and deploy the launch page",
    "Upgrade the web app's dependencies and fix the tests",
    "Check the status page for new incidents",
]


def fill(home, store):
    made_up_store.showcase(store)
    for number, (_, steps, reason) in enumerate(RECENT):
        store.turn(steps, reason, at=time.time() - 4 * 3600 + number * 1500, outcomes=store.mostly_fine)
    for table, calls in (("requests", "model_calls"), ("turns", "steps")):
        store.db.execute(f"UPDATE {table} SET dollars = tokens * 8e-7, priced_calls = {calls}")
    requests = store.db.execute("SELECT id, platform FROM requests ORDER BY rowid").fetchall()
    titles = [*SHOWCASE, *(title for title, *_ in RECENT)]
    for (name, platform), title, asker in zip(requests, titles, itertools.cycle(ASKERS)):
        store.began_with(title, *asker, request=name)
        if platform == "cron":
            store.request(origin=None)
        if "billing" in title:
            (store.last["turn_id"],) = store.db.execute(
                "SELECT id FROM turns WHERE request_id = ?", (name,)
            ).fetchone()
            store.event(2, "provider_error", "rate_limit", detail=429)
    lay_out(home, 1, verdict={"passed": True})


if __name__ == "__main__":
    with Sandbox(sys.argv[1]) as sandbox, made_up_store.writing(sandbox.home.path) as store:
        belay("enable", "--home", sandbox.home.path, "--yes")
        fill(sandbox.home.path, store)
        with chromium() as browser, hermes_dashboard(sandbox) as tab:
            page = browser.new_page(viewport={"width": 1500, "height": 1200})
            page.goto(f"{tab}?request=launch")
            page.wait_for_selector(".lane")
            page.locator("h1", has_text="outcomes").scroll_into_view_if_needed()
            page.screenshot(path="docs/dashboard.png")
