"""Each way to install the command, on the Python that runs the tests."""

import os
import subprocess
import sys

import pytest
from tests.plugin.insight import made_up_history
from uv import find_uv_bin

from hermes_belay import __version__

UV, PIPX = [find_uv_bin()], [sys.executable, "-m", "pipx"]


def run(*command, cwd):
    places = {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin", "PIPX_HOME": "pipx", "PIPX_BIN_DIR": "bin"}
    env = os.environ | {name: str(cwd / place) for name, place in (places | {"PIPX_MAN_DIR": "man"}).items()}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_uv_tool(source, folder):
    run(*UV, "tool", "install", "--python", sys.executable, source, cwd=folder)


def with_pip(source, folder):
    run(sys.executable, "-m", "venv", ".", cwd=folder)
    run(folder / "bin/pip", "install", source, cwd=folder)


def with_pipx(source, folder):
    run(*PIPX, "install", "--python", sys.executable, source, cwd=folder)


@pytest.mark.parametrize(
    ("install", "source"),
    [
        (with_uv_tool, "wheel"),
        *(pytest.param(way, "git", marks=pytest.mark.slow) for way in (with_uv_tool, with_pip, with_pipx)),
    ],
)
def test_the_installed_command_has_all_its_files(install, source, repository, wheel, tmp_path):
    home = tmp_path / "my home"
    with made_up_history.writing(home) as history:
        history.session("one")
        history.turn(3)

    install(wheel if source == "wheel" else f"git+{repository.as_uri()}", tmp_path)

    def belay(*arguments):
        return run(tmp_path / "bin/hermes-belay", *arguments, cwd=tmp_path)

    assert belay("--version") == f"hermes-belay {__version__}\n"
    assert "1 from history" in belay("report", "--home", home, "--html", "belay.html")
    belay("enable", "--home", home, "--yes")
    assert files_in(home / "plugins/belay") == files_in(repository / "plugin/hermes_belay")


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
