"""Cutovers of a bot that is never idle, with the plugin and without."""

import subprocess

import pytest
from benchmarks._traffic import Traffic, offer_tool
from tests.in_process import Result
from tests.plugin.gateway.support import PLUGIN
from tests.upgrade.journey.world import BRISKLY, succeeded

from belay_regression.model import say, use
from belay_upgrade.demo.scratch_install import NEW, OLD
from belay_upgrade.install.plugin_folder import PluginFolder
from belay_upgrade.switch.holds import why_not_held
from hermes_belay.wording import to_people


@pytest.fixture
def held_world(gated_world):
    """Slack never retries here, so an answer can only be the plugin's doing."""
    world = gated_world
    world.stop_by_hand()
    world.bot.home.install_plugin(PLUGIN)
    offer_tool(world.sandbox)
    world.pass_gate()
    world.start_by_hand()
    world.bot.slack.socket.speed = 0
    yield world
    world.bot.slack.socket.speed = 1
    world.back_to_the_start()
    world.stop_by_hand()
    PluginFolder(world.home).remove()


@pytest.mark.slow
def test_no_message_and_no_job_is_lost_in_a_failed_cutover_a_cutover_and_a_rollback(held_world):
    world = held_world
    with Traffic(world.sandbox, steps=100, seconds=4) as traffic:
        world.sabotage("exit")
        assert world.upgrade("cutover", *BRISKLY).json["state"] == "rolled_back"
        (world.home / "sabotage").unlink()
        results = [world.cutover(), world.rollback()]

    traffic.require_all_answered_once_and_in_order()
    assert to_people.PAUSED in traffic.job.text
    assert [(each["profiles_held"], each["notes"]) for each in results] == [(["default"], [])] * 2
    world.assert_runs(OLD)


@pytest.mark.slow
def test_the_operator_is_told_why_messages_cannot_be_held(held_world):
    world = held_world
    assert why_not_held(world.stage, world.profile) is None
    (file := PluginFolder(world.home).path / "store/held.py").rename(file.with_suffix(".away"))
    assert "too old" in why_not_held(world.stage, world.profile)
    world.bot.configure({"plugins": {"entries": {"belay": {"settings": {"mode": "observe"}}}}})
    assert "observe" in why_not_held(world.stage, world.profile)


def test_without_the_plugin_it_says_so_names_the_busy_thread_and_lists_what_was_lost(world):
    release = world.sandbox.workdir / "release-the-drain"
    job = world.bot.mention("work", [use("terminal", command=f"until [ -e {release} ]; do sleep 0.1; done")])
    job.wait_for_step(1)
    command = world.command("cutover", *BRISKLY, "--idle-timeout", "0", "--interrupt")

    with subprocess.Popen(
        command, env=world.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as cutover:
        try:
            job.wait_for("shutting down")
            lost = world.bot.mention("is anybody there?", [say("never said")])
            world.bot.post("just talk")
            lost.wait_for("not accepting new work")
        finally:
            release.touch()
        told = cutover.communicate()

    result = Result(cutover.returncode, *told)
    assert "messages are NOT held and requests not paused, because the plugin is not enabled" in result.err
    assert f"(thread {job.ts} in {job.channel})" in result.err
    (listed,) = succeeded(result, "live")["unanswered"]
    assert (listed["ts"], listed["text"].startswith("is anybody there?")) == (lost.ts, True)
    world.assert_runs(NEW)
