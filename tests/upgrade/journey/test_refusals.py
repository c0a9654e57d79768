"""What stops a cutover before it stops the bot."""

import json
import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from tests.in_process import belay
from tests.upgrade.journey.world import BRISKLY, succeeded

from belay_regression.model import say, use
from belay_upgrade.config import ConfigEdit
from belay_upgrade.demo.scratch_install import NEW, git
from belay_upgrade.install.plugin_folder import PluginFolder
from belay_upgrade.staging.verdict import save_verdict


def refusal(world, *arguments, code=1):
    pid, head = world.pid, world.git("rev-parse", "HEAD")
    result = world.upgrade("cutover", *(arguments or BRISKLY))
    assert result.code == code, result
    assert (world.pid, world.git("rev-parse", "HEAD")) == (pid, head)
    assert not (world.stage.folder / "journal.json").exists()
    return result.json["error"]


@contextmanager
def with_line_added(file):
    text = file.read_text()
    file.write_text(f"{text}\n# changed\n")
    yield
    file.write_text(text)


@contextmanager
def with_package(venv):
    folder = next(venv.glob("lib/*/site-packages")) / "late-1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: late\nVersion: 1.0\n")
    yield
    shutil.rmtree(folder)


def test_a_missing_or_stale_verdict(world):
    with with_line_added(world.stage.clone / "run_agent.py"):
        assert "the commit changed after the gate" in refusal(world)
    with with_package(world.stage.venv):
        assert "the packages changed after the gate" in refusal(world)
    PluginFolder(world.home).install()
    assert "the plugin changed after the gate" in refusal(world)
    PluginFolder(world.home).remove()

    config = ConfigEdit(world.config)
    config.set("onboarding.seen.busy_input_prompt", True)  # the gateway does this by itself
    config.save()
    with with_line_added(world.config):
        assert world.status["state"] == "ready"
    config.set("agent.max_turns", 151)
    config.save()
    assert "the config changed after the gate" in refusal(world)

    save_verdict(world.stage, None)
    assert "has not been through the whole gate" in refusal(world)


def test_a_production_that_changed_after_staging(world):
    with with_line_added(world.checkout / "run_agent.py"):
        assert "was edited after staging (run_agent.py)" in refusal(world)
        assert world.status["next"] == "Run `hermes-belay upgrade abort` and stage again."
    (world.checkout / ".git/MERGE_HEAD").touch()
    assert "git merge --abort" in world.status["next"]
    (world.checkout / ".git/MERGE_HEAD").unlink()
    with with_package(world.checkout / "venv"):
        assert "packages changed after staging (late)" in refusal(world)
    world.git("commit", "--allow-empty", "--message", "A hotfix")
    assert "moved from" in refusal(world)
    world.git("reset", "--hard", "HEAD^")


def test_nobody_to_ask(world):
    assert "add --yes" in refusal(world, "--soak", "0", code=2)


def test_adapted_commits_must_be_accepted_by_name(world):
    file = world.stage.folder / "carry.json"
    record = file.read_text()
    file.write_text(record.replace('"kept"', '"adapted"', 1).replace('"diff": ""', '"diff": "+moved"', 1))

    try:
        assert "--accept-adapted" in refusal(world)
    finally:
        file.write_text(record)


def test_being_run_by_the_bot_itself(world):
    command = f"env -u _HERMES_GATEWAY {shlex.join(world.command('cutover', *BRISKLY))}"
    thread = world.bot.mention("upgrade yourself", [use("terminal", command=command), say("I cannot")])

    assert thread.answer() == "I cannot"
    assert "was started by the gateway" in thread.model.steps[1].results[0]


def test_another_process_on_the_same_environment(world):
    with subprocess.Popen([world.sandbox.python, "-c", "input()"], stdin=subprocess.PIPE) as chat:
        assert f"process {chat.pid} " in refusal(world, *BRISKLY, "--idle-timeout", "0")
        chat.kill()


def test_another_owner(gated_world, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: gated_world.home.stat().st_uid + 1)

    assert "run this as that user" in gated_world.look("cutover", "--service", "process").refusal


def test_too_little_disk(gated_world, monkeypatch):
    nearly_full = shutil.disk_usage("/")._replace(free=50_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    stage = gated_world.stage.folder

    for arguments in (("cutover", "--service", "process"), ("stage", "--to", NEW)):
        result = gated_world.look(*arguments)
        assert (result.code, "which has 50 MB free" in result.err) == (1, True)
    assert gated_world.stage.folder == stage


@pytest.mark.parametrize("name", ["stage.json", "verdict.json"])
def test_a_record_from_a_newer_version(gated_world, name):
    file = gated_world.stage.folder / name
    record = file.read_text()
    file.write_text(json.dumps(json.loads(record) | {"format": 2}))

    result = gated_world.look("status")

    file.write_text(record)
    assert "has format 2, and this hermes-belay reads format 1" in result.refusal


def test_a_commit_that_breaks_slack_replies_fails_the_gate_and_blocks_the_cutover(world):
    clone = world.stage.clone
    adapter = clone / "plugins/platforms/slack/adapter.py"
    adapter.write_text(adapter.read_text().replace(".chat_postMessage(", ".chat_postMesage("))
    git(clone, "commit", "--all", "--message", "Tidy the Slack adapter")
    broken = git(clone, "rev-parse", "HEAD")
    scenario = "slack/a_mention_is_answered_once_in_its_thread"
    built_at = (settings := world.stage.venv / "pyvenv.cfg").stat().st_mtime_ns

    try:
        gate = belay("gate", "--home", world.home, "--only", scenario, "--json")

        assert (gate.code, gate.json["verdict"]) == (1, "fail")
        assert [(each["baseline"], each["candidate"]) for each in gate.json["scenarios"]] == [
            ("pass", "fail")
        ]
        assert "the stage failed the gate" in refusal(world)
        assert world.status["state"] == "gate_failed"
    finally:
        succeeded(world.look("continue", "--drop", broken), "staged")
    assert settings.stat().st_mtime_ns == built_at, "a change of modules needs no new environment"
    assert "the commit changed after the gate" in refusal(world)
