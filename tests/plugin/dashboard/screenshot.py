"""Draws docs/dashboard.png from example data: `python -m tests.plugin.dashboard.screenshot HERMES_PYTHON`."""

import sys

from tests.in_process import belay
from tests.plugin.dashboard.browser import chromium, hermes_dashboard
from tests.plugin.insight import made_up_store

from belay_regression.sandbox import Sandbox

if __name__ == "__main__":
    with Sandbox(sys.argv[1]) as sandbox, made_up_store.writing(sandbox.home.path) as store:
        belay("enable", "--home", sandbox.home.path, "--yes")
        made_up_store.busy_month(store, 2400)
        made_up_store.showcase(store)
        with chromium() as browser, hermes_dashboard(sandbox) as tab:
            page = browser.new_page(viewport={"width": 1500, "height": 1170})
            page.goto(tab)
            page.wait_for_selector(".lane")
            page.screenshot(path="docs/dashboard.png")
