"""Each way to get the plugin into a real Hermes, apart from `enable`."""

import json
import os
import zipfile

import pytest
from tests.in_process import belay

from belay_regression.model import say, use
from hermes_belay import __version__


def by_hermes(sandbox, repository, _wheel):
    done = sandbox.run("plugins", "install", f"{repository.as_uri()}#plugin/hermes_belay", "--enable")
    assert done.returncode == 0, done.stdout + done.stderr


def by_entry_point(sandbox, _repository, wheel):
    """What `pip install --no-deps` leaves, beside Hermes's environment, which other tests share."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(sandbox.root / "packages")
    sandbox.env["PYTHONPATH"] += f"{os.pathsep}{sandbox.root / 'packages'}"
    sandbox.home.enable_plugin("belay")


@pytest.mark.parametrize(
    "routes",
    [
        pytest.param([by_hermes], marks=pytest.mark.slow, id="hermes"),
        pytest.param([by_entry_point], marks=pytest.mark.slow, id="entry-point"),
        pytest.param([by_hermes, by_entry_point], id="both"),
    ],
)
def test_the_plugin_acts_once(sandbox, repository, wheel, routes):
    for route in routes:
        route(sandbox, repository, wheel)
    checkpoint = use("checkpoint", decision="finish", done=["a"], remaining=["b"])

    thread = sandbox.start().mention("hello", [checkpoint, say("done")])

    assert thread.answer() == "done"
    [turn] = belay("turns", "--home", sandbox.home.path, "--json").json["turns"]
    assert (turn["steps"], turn["tool_calls"], len(turn["checkpoints"])) == (2, 1, 1)
    first = thread.model.steps[0]
    assert first.tools.count("checkpoint") == 1
    assert first.system.count("[belay]") == 1


def test_every_manifest_has_the_version(repository):
    plugin = repository / "plugin/hermes_belay"

    assert json.loads((plugin / "dashboard/manifest.json").read_text())["version"] == __version__
    assert f"\nversion: {__version__}\n" in (plugin / "plugin.yaml").read_text()
