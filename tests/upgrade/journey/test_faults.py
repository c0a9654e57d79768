"""Whatever strikes a cutover or a rollback, at whichever step, the bot is not left down."""

import shutil
import subprocess

import pytest
from tests.upgrade.journey.world import BRISKLY, Chat, assert_killed, new_world, succeeded

from belay_regression.sandbox import Bot
from belay_upgrade.demo.scratch_install import NEW, OLD
from belay_upgrade.switch.runner import withdraw
from belay_upgrade.switch.steps import CUTOVER, ROLLBACK

UP, BACK = ([*map(str, plan)] for plan in (CUTOVER, ROLLBACK))
COMMANDS = {"cutover": ("cutover", *BRISKLY), "rollback": ("rollback", "--yes", "--start-timeout", "300")}

pytestmark = pytest.mark.slow


def strike(world, verb, steps, fault):
    result = world.upgrade(*COMMANDS[verb], killed=(",".join(steps), fault))
    assert [step for step in steps if f"fault: {fault} at {step}\n" not in result.err] == [], result.err
    return result


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_signal_to_the_group_calls_a_switch_off_before_the_stop_and_is_outlasted_after_it(world, name):
    chat = Chat(world.bot, Bot.mention)
    for verb, plan, state, version in (("cutover", UP, "live", NEW), ("rollback", BACK, "rolled_back", OLD)):
        before, stop = (world.pid, world.status["state"]), plan.index("stop")
        for step in plan[:stop]:
            assert strike(world, verb, [step], name).code == 130
            assert (world.pid, world.status["state"]) == before

        result = strike(world, verb, [step for step in plan[stop:] if step != "soak"], name)

        succeeded(result, state)
        assert "Trying again" not in result.err
        world.assert_runs(version)
    chat.go_on()


@pytest.mark.parametrize(("name", "state"), [("SIGINT", "cutting_over"), ("SIGHUP", "live")])
def test_a_signal_in_the_soak_leaves_the_new_bot_up(world, name, state):
    strike(world, "cutover", ["soak"], name)

    world.assert_runs(NEW)
    assert world.status["state"] == state


def test_the_guard_finishes_what_a_killed_command_has_begun(world):
    def kill_at(verb, step):
        assert_killed(strike(world, verb, [step], "SIGKILL"))
        world.bot.wait_until(lambda: world.is_at_rest, f"the guard, after {verb} was killed at {step}")

    chat = Chat(world.bot, Bot.mention)
    strike_each_step(world, kill_at, may_turn_back=False)
    chat.go_on()


def strike_each_step(world, strike_at, *, may_turn_back):
    """It goes up and down, so that each switch is the way to the next one's start."""
    left = {"cutover": list(UP), "rollback": list(BACK)}
    while any(left.values()):
        verb, plan, start, goal = (
            ("rollback", BACK, NEW, OLD) if world.status["state"] == "live" else ("cutover", UP, OLD, NEW)
        )
        if not left[verb]:
            getattr(world, verb)()
            continue
        step, pid = left[verb].pop(0), world.pid
        strike_at(verb, step)
        assert world.is_at_rest, (verb, step)
        version = NEW if world.status["state"] == "live" else OLD
        world.assert_runs(version)
        if plan.index(step) < plan.index("stop"):
            # It was called off with nothing stopped, or found room all the same and went through.
            went_through = may_turn_back and version == goal
            assert (version, world.pid) == (start, pid) or went_through, (verb, step)
        else:
            assert version == goal or (may_turn_back and verb == "cutover"), (verb, step)


@pytest.fixture(scope="module")
def cramped_world(upstream, tmp_path_factory):
    root = tmp_path_factory.mktemp("cramped")
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2g", "tmpfs", root], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        with new_world(root, upstream) as world:
            succeeded(world.look("stage", "--to", NEW), "staged")
            world.pass_gate()
            world.start_by_hand()
            yield world
    finally:
        subprocess.run(["umount", "--lazy", root], check=True)


def test_a_disk_that_fills_up(cramped_world):
    world = cramped_world

    def fill_at(verb, step):
        strike(world, verb, [step], "disk-full")
        assert world.pid, f"a full disk at {step} of the {verb} has left the bot down"
        (world.home / "filler").unlink()
        if not world.is_at_rest:  # there was no room to record that nothing had been stopped
            assert world.journal.stopped_at is None, (verb, step)
            withdraw(world.stage, world.journal)

    chat = Chat(world.bot, Bot.mention)
    strike_each_step(world, fill_at, may_turn_back=True)
    chat.go_on()


def test_a_disk_that_keeps_filling_does_not_stop_a_rollback(cramped_world):
    world = cramped_world
    world.back_to_the_start()
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()

    for verb, step in (
        ("cutover", "switch_code"),
        ("cutover", "rekey_threads"),
        ("rollback", "restore_code"),
    ):
        if verb == "rollback":
            world.cutover()
        result = strike(world, verb, [step], "disk-filling")
        (world.home / "filler").unlink()
        assert (world.status["state"], bool(world.pid)) == ("rolled_back", True), result.err
        world.assert_runs(OLD)
        assert world.config.read_text() == config
        chat.go_on()


def test_a_rollback_without_room_stops_and_moves_nothing(world, monkeypatch):
    world.cutover()
    pid, files = world.pid, sorted(world.home.glob("state.db*"))
    nearly_full = shutil.disk_usage("/")._replace(free=50_000_000)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: nearly_full)
        result = world.look("rollback", "--yes", "--restore-database", "--service", "process")

    assert (result.code, "the rollback needs about" in result.err) == (1, True)
    assert (world.pid, sorted(world.home.glob("state.db*")), world.status["state"]) == (pid, files, "live")


def test_a_rollback_that_git_cannot_begin_names_the_cause_and_stops_nothing(world):
    world.cutover()
    pid, settings = world.pid, world.checkout / ".git/config"
    text = settings.read_text()
    settings.write_text(f"[user\n{text}")

    result = world.upgrade(*COMMANDS["rollback"])

    settings.write_text(text)
    assert "bad config line 1 in file .git/config" in result.refusal
    assert (world.pid, world.status["state"]) == (pid, "live")


def test_a_rollback_whose_git_keeps_failing_starts_the_new_bot_again(world, tmp_path):
    world.cutover()
    git, old = tmp_path / "git", world.stage.carry.old_head
    git.write_text(
        f'#!/bin/sh\ncase "$*" in *" checkout "*{old}*) exit 1;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    git.chmod(0o755)
    world.env["PATH"] = f"{tmp_path}:{world.env['PATH']}"

    result = world.upgrade(*COMMANDS["rollback"])

    assert "stopped at restore_code: git checkout failed" in result.json["error"]
    assert "The gateway is running" in result.json["error"]
    world.assert_runs(NEW)
    git.unlink()
    succeeded(world.upgrade("continue", "--yes"), "rolled_back")
    world.assert_runs(OLD)


@pytest.mark.parametrize("is_restarted", [True, False])
def test_a_platform_that_was_removed_after_the_cutover(world, is_restarted):
    world.cutover()
    secrets = (file := world.home / ".env").read_text()
    file.write_text("".join(line for line in secrets.splitlines(True) if "_TOKEN" not in line))
    try:
        if is_restarted:
            world.stop_by_hand()
            world.start_without_slack()
            world.rollback()
        else:
            stuck = world.upgrade("rollback", "--yes", "--start-timeout", "45")
            assert "is not connected to slack" in stuck.json["error"]
            assert "--accept" in stuck.json["error"]
            accepted = succeeded(world.upgrade("continue", "--yes", "--accept"), "rolled_back")
            assert accepted["notes"] == ["Accepted: profile default is without slack."]
        assert world.pid
        assert world.is_at_rest
    finally:
        file.write_text(secrets)
        world.stop_by_hand()
