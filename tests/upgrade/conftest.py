import os

import pytest

from belay_regression.hermes import Hermes


@pytest.fixture(scope="session")
def old_hermes(request):
    for python in request.config.getoption("hermes_python"):
        if not (build := Hermes.at(python)).at_least("0.18"):
            return build
    return pytest.skip("needs Hermes 0.17.0: pass --hermes-python")


@pytest.fixture(scope="session")
def new_hermes(hermes):
    if not hermes.at_least("0.19.0"):
        pytest.skip("this is the release to upgrade from")
    return hermes


@pytest.fixture(scope="session", autouse=True)
def no_real_service_manager(tmp_path_factory):
    """For commands that run inside the test's process, and so outside any sandbox."""
    folder = tmp_path_factory.mktemp("stand-ins")
    for name in ("systemctl", "launchctl", "sudo"):
        (folder / name).write_text("#!/bin/sh\nexit 1\n")
        (folder / name).chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        yield
