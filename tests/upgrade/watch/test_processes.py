"""macOS's framework Python starts anew under another name. A real process is started in that way here."""

import subprocess

import pytest

from belay_upgrade.install import Install, Profile
from belay_upgrade.services import PlainProcess
from belay_upgrade.watch.processes import other_hermes_processes

FRAMEWORK = "/Library/Frameworks/Python.framework/Versions/3.11/Resources/Python.app/Contents/MacOS/Python"
ARGUMENTS = ("-c", "echo; read _")


@pytest.fixture
def install(tmp_path):
    (tmp_path / "config.yaml").touch()
    return Install(tmp_path, tmp_path / "venv/bin/python", None, "0.17.0")


@pytest.fixture
def renamed(install):
    variables = {"__PYVENV_LAUNCHER__": str(install.python), "HERMES_HOME": str(install.home)}
    options = {"executable": "/bin/sh", "env": variables, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([FRAMEWORK, *ARGUMENTS], **options) as process:
        process.stdout.readline()
        yield process


def test_a_worker_is_found(install, renamed):
    assert other_hermes_processes(install) == [renamed.pid]


def test_a_gateway_that_has_not_taken_its_lock_yet_is_alive(install, renamed, tmp_path):
    service = PlainProcess((str(install.python), *ARGUMENTS), tmp_path, tmp_path / "log", tmp_path / "env")

    assert service.is_alive(Profile("default", install.home))
    assert not service.is_alive(Profile("other", install.home / "profiles/other"))
