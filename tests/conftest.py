"""These hooks say which tests are `real` or `slow`, which worker gets each, and in which order."""

from pathlib import Path

import pytest

TESTS = Path(__file__).parent
JOURNEY = TESTS / "upgrade/journey"
DEMO = JOURNEY / "test_demo.py"
REAL_FOLDERS = {JOURNEY, TESTS / "upgrade/systemd", TESTS / "upgrade/environment", TESTS / "install"}
REAL_FIXTURES = {"hermes", "old_hermes", "any_hermes", "browser", "promtool"}


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent in REAL_FOLDERS or REAL_FIXTURES & {*item.fixturenames}:
            item.add_marker(pytest.mark.real)
        if _is_left_to_the_new_hermes(item):
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(_group(item)))
    yield
    # The long groups start first, and the short ones fill the gaps at the end.
    real = {item.path for item in items if item.get_closest_marker("real")}
    items.sort(key=lambda item: (item.path != DEMO, item.path.parent != JOURNEY, item.path not in real))


def _hermes_of(item):
    return item.callspec.params.get("hermes") if hasattr(item, "callspec") else None


def _is_left_to_the_new_hermes(item):
    marker, hermes = item.get_closest_marker("one_hermes"), _hermes_of(item)
    return marker and all(marker.args) and hermes and not hermes.at_least("0.19.0")


def _group(item):
    """One worker gets the tests that share a staged install, or a file's gateway on one Hermes."""
    if item.path.parent == JOURNEY:
        return "demo" if item.path == DEMO else "journey"
    file, hermes = item.nodeid.partition("::")[0], _hermes_of(item)
    return f"{file}-{hermes.version}" if hermes else file
