"""How `--dist loadgroup` shares the tests out, and in which order."""

from pathlib import Path

import pytest

JOURNEY = Path(__file__).parent / "upgrade/journey"


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a gateway, and the journey's a staged install, so each goes to one worker.

    The long ones start first, and the short ones fill the gaps at the end.
    """
    for item in items:
        group = "journey" if item.path.parent == JOURNEY else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
    yield
    with_hermes = {item.path for item in items if "hermes" in item.fixturenames}
    items.sort(key=lambda item: (item.path.parent != JOURNEY, item.path not in with_hermes))
