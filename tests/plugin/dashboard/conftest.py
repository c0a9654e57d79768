import pytest
from playwright.sync_api import expect
from tests.plugin.dashboard.browser import PATIENCE_MILLISECONDS, chromium


# Playwright keeps an event loop running in this thread, which other modules' tests must not inherit.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails its test if a script throws."""
    errors = []
    with browser.new_page(viewport={"width": 1400, "height": 1000}) as opened:
        opened.set_default_timeout(PATIENCE_MILLISECONDS)
        opened.on("pageerror", errors.append)
        yield opened
    assert not errors
