"""Cutover and rollback of a real gateway that was started by hand."""

import json
import signal
import subprocess
import threading
from dataclasses import replace

import psutil
import pytest
from tests.upgrade.journey.world import BRISKLY, Chat, assert_killed, succeeded

from belay_regression.model import fail, say, use
from belay_regression.sandbox import Bot
from belay_upgrade.config import ConfigEdit, lookup, read_config
from belay_upgrade.database import STATE_DB, message_mark, opened
from belay_upgrade.demo.scratch_install import NEW, OLD
from belay_upgrade.losses import Loss
from belay_upgrade.protection import missing
from belay_upgrade.rehearsal.profile import WAY_BACK
from belay_upgrade.watch.idle import why_busy


def assert_no_secret_was_copied_or_told(world, told):
    """But for the snapshot of config.yaml, which a rollback needs, and which only its owner can read."""
    secrets = [world.bot.slack.bot_token, world.bot.slack.app_token, "scripted-key"]
    search = ["grep", "-rlF", *(f"--regexp={secret}" for secret in secrets), world.home / "belay"]
    snapshot = world.stage.folder / "snapshot/default/config.yaml"
    assert subprocess.run(search, capture_output=True, text=True).stdout.splitlines() == [str(snapshot)]
    assert snapshot.stat().st_mode & 0o077 == 0
    assert not any(secret in told for secret in secrets)


def test_up_and_back_and_up_keeps_every_commit_conversation_and_comment(world):
    chats = [Chat(world.bot, Bot.mention), Chat(world.bot, Bot.dm)]
    original, variables = world.config.read_text(), psutil.Process(world.pid).environ()
    messages_before = message_mark(world.home / "state.db")
    world.env["ONLY_IN_THE_OPERATORS_SHELL"] = "1"

    cut_over = world.cutover()
    assert cut_over["downtime_seconds"] > 0
    world.assert_runs(NEW)
    assert psutil.Process(world.pid).environ() == variables
    assert message_mark(world.stage.folder / "snapshot/default/state.db") == messages_before
    assert lookup(read_config(world.config), "approvals.mode") == "manual"
    assert "# Our bot." in world.config.read_text()
    assert "_config_version: 33  # Leave this." in world.config.read_text()
    assert_no_secret_was_copied_or_told(world, json.dumps([world.staged, cut_over, world.status]))
    chats.append(Chat(world.bot, Bot.mention))
    for chat in chats:
        chat.go_on()
    (world.home / "auth.json").write_text('{"refreshed": true}')

    world.rollback()
    world.assert_runs(OLD)
    assert world.config.read_text() == original
    assert world.git("branch", "--show-current") == "main"
    assert (world.home / "auth.json").read_text() == '{"refreshed": true}'
    chats.append(Chat(world.bot, Bot.mention))
    for chat in chats:
        chat.go_on()

    world.cutover()
    world.assert_runs(NEW)
    for chat in chats:
        chat.go_on()


def test_what_the_operator_did_after_the_cutover_survives_the_rollback(world):
    world.cutover()
    pid = world.pid
    assert succeeded(world.upgrade("cutover", *BRISKLY), "live")["downtime_seconds"] == 0
    assert world.pid == pid
    config = ConfigEdit(world.config)
    config.set("agent.max_turns", 300)
    config.set("approvals.mode", "smart")
    config.save()
    world.config.write_text(world.config.read_text() + "# Raised after the upgrade.\n")

    world.git("checkout", "--detach", "HEAD~3")  # where `hermes update` leaves it
    drifted = world.look("status")
    assert drifted.code == 1
    assert f"--pick {world.stage.carry.head[:10]}" in drifted.json["drift"]
    (world.checkout / "README.md").write_text("a late edit\n")

    notes = world.rollback()["notes"]

    world.assert_runs(OLD)
    settings = read_config(world.config)
    assert (settings["agent"]["max_turns"], settings["approvals"]) == (300, {"mode": "smart"})
    assert (settings["_config_version"], settings.get("session_reset")) == (30, None)
    assert "# Raised after the upgrade." in world.config.read_text()
    assert world.git("show", f"{notes[0].split()[-1]}:README.md") == "a late edit"
    assert "agent.max_turns" in notes[1]
    status = world.status
    assert "the config changed after the gate" in status["obstacle"]
    assert status["next"] == "Run `hermes-belay gate` again."
    pid = world.pid
    world.rollback()
    assert world.pid == pid


def test_a_turn_in_progress_is_waited_for(world):
    release = world.sandbox.workdir / "release"
    wait = use("terminal", command=f"until [ -e {release} ]; do sleep 0.1; done")
    thread = world.bot.mention("take your time", [wait, say("finished in peace")])
    thread.wait_for_step(1)
    pid = world.pid

    refused = world.upgrade("cutover", *BRISKLY, "--idle-timeout", "1")

    assert refused.code == 1
    assert "has 1 turn in progress" in refused.json["error"]
    assert (world.pid, world.status["state"]) == (pid, "ready")

    with subprocess.Popen(
        world.command("cutover", *BRISKLY), env=world.env, stderr=subprocess.PIPE
    ) as waiting:
        next(line for line in waiting.stderr if line.startswith(b"Waiting: "))
        second = world.upgrade("cutover", *BRISKLY)
        assert (second.code, "another hermes-belay command" in second.err) == (1, True)
        assert world.status["under_way"]
        release.touch()
        next(line for line in waiting.stderr if line.startswith(b"Stopping"))
        waiting.send_signal(signal.SIGHUP)  # the SSH connection drops
        waiting.stderr.close()

    assert thread.posts[-1].text == "finished in peace"
    world.assert_runs(NEW)
    assert world.status["state"] == "live"
    snapshot = world.stage.folder / "snapshot/default/state.db"
    assert message_mark(snapshot) == message_mark(world.home / "state.db")


def test_a_turn_that_failed_does_not_count_as_in_progress(world):
    world.bot.mention("fail", [fail(400)]).wait_idle()

    world.bot.wait_until(lambda: why_busy(world.profile) is None, "idleness", timeout=60)


def test_with_a_quiet_log_the_database_tells_that_a_turn_is_in_progress(world):
    answered = threading.Event()
    world.bot.configure({"logging": {"level": "WARNING"}})
    thread = world.bot.mention("think", [say("done").after(answered)])

    try:
        world.bot.wait_until(lambda: why_busy(world.profile) == "has 1 turn in progress", "a turn")
    finally:
        answered.set()
    assert thread.answer() == "done"
    world.bot.wait_until(lambda: why_busy(world.profile) is None, "idleness", timeout=60)


def test_a_gateway_that_does_not_start_is_rolled_back(world):
    chat, config = Chat(world.bot, Bot.mention), world.config.read_bytes()
    world.sabotage("exit")

    result = world.upgrade("cutover", *BRISKLY)

    assert (result.code, result.json["state"]) == (1, "rolled_back")
    assert "exited" in result.json["failure"]
    world.assert_runs(OLD)
    assert world.config.read_bytes() == config
    chat.go_on()


@pytest.mark.slow
def test_a_slack_socket_that_never_opens_is_rolled_back(world):
    outages = world.bot.slack.outages
    command = world.command("cutover", "--yes", "--start-timeout", "45")
    outages["apps.connections.open"] = "invalid_auth"
    with subprocess.Popen(command, env=world.env, stderr=subprocess.PIPE, text=True) as cutover:
        reason = next((line for line in cutover.stderr if line.startswith("Rolling back")), "")
        outages.clear()
        cutover.stderr.read()

    assert cutover.returncode == 1
    assert "slack" in reason.lower()
    world.assert_runs(OLD)


@pytest.mark.slow
def test_a_corrupt_database_is_replaced_on_request(world):
    chat = Chat(world.bot, Bot.mention)
    world.cutover()
    world.stop_by_hand()
    for file in world.home.glob("state.db*"):
        file.write_bytes(b"not a database" * 100)

    refused = world.upgrade("rollback", "--yes")
    assert (refused.code, "--restore-database" in refused.err) == (1, True)
    world.rollback("--restore-database")

    world.assert_runs(OLD)
    chat.go_on()
    assert next(world.home.glob("state.db.before-rollback-*/state.db")).read_bytes().startswith(b"not a")


def test_an_update_is_refused_after_a_cutover_and_a_retry_after_the_rollback_keeps_the_archive(world):
    def archived():
        with opened(world.home / STATE_DB) as database:
            return database.execute("SELECT id, content FROM messages WHERE active = 0").fetchall()

    world.cutover()
    thread = world.bot.mention("Say hello.", [say("Hello, archive.")])
    thread.answer()
    with opened(world.home / STATE_DB, write=True) as database:  # as a compaction leaves it
        database.execute("UPDATE messages SET active = 0, compacted = 1 WHERE content = 'Hello, archive.'")
    thread.reply("Explain tides.", [say("The moon."), say("A better answer.")])
    thread.answer()
    thread.reply("!update")
    thread.wait_for("hermes-belay upgrade run")
    world.assert_runs(NEW)
    before = archived()

    world.rollback()
    thread.reply("!retry")
    thread.wait_for("A better answer.")

    assert "Hello, archive." in dict(before).values()
    assert archived() == before
    update = subprocess.run(world.sandbox.command("update"), env=world.env, capture_output=True, text=True)
    assert (update.returncode, "Not updated" in update.stderr) == (1, True)
    assert missing(world.checkout) == []


@pytest.mark.slow
def test_with_no_way_back_a_rollback_takes_the_old_database_and_says_so_first(world):
    def with_losses(*losses):
        stage = world.stage
        stage.rehearsals["default"].losses[:] = losses
        stage.choices = replace(stage.choices, accepted_losses=())
        stage.save()

    def restored():
        return len(list(world.home.glob("state.db.before-rollback-*")))

    chat, before = Chat(world.bot, Bot.mention), restored()
    with_losses(Loss(WAY_BACK, "the old Hermes cannot read it"))
    try:
        assert "--accept-loss way-back" in world.upgrade("cutover", *BRISKLY).err
        succeeded(world.look("continue", "--accept-loss", WAY_BACK), "staged")
        world.sabotage("exit")
        assert world.upgrade("cutover", *BRISKLY).json["state"] == "rolled_back"
        assert restored() == before + 1
        chat.go_on()

        (world.home / "sabotage").unlink()
        world.cutover()
        assert "--restore-database" in world.status["next"]
        assert "add --restore-database" in world.upgrade("rollback", "--yes").err
        world.assert_runs(NEW)
        world.rollback("--restore-database")
        chat.go_on()
    finally:
        with_losses()


@pytest.mark.slow
def test_a_rollback_that_was_called_off_does_not_choose_for_the_next(world):
    world.cutover()
    chat = Chat(world.bot, Bot.mention)
    assert_killed(
        world.upgrade("rollback", "--yes", "--restore-database", killed=("wait_for_idle", "before"))
    )

    world.rollback()

    chat.go_on()
