"""Gateways under service managers: stand-ins for systemd and launchd, and a real supervisord."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from tests.upgrade.journey.world import BRISKLY, HERE, Chat, assert_killed

from belay_regression.sandbox import Bot
from belay_upgrade.config import lookup, read_config
from belay_upgrade.demo.scratch_install import NEW, OLD
from belay_upgrade.install import Profile
from belay_upgrade.services.systemd import Systemd
from belay_upgrade.waiting import wait_out

UNIT = "hermes-gateway.service"
USER_UNITS = ".config/systemd/user"


class Managers:
    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self.home = Path(world.env["HOME"])
        self.undo = []
        for name in ("systemctl", "launchctl"):
            words = shlex.join([sys.executable, str(HERE / "stand_in_manager.py"), str(folder), name])
            (folder / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            (folder / name).chmod(0o755)
        world.env["PATH"] = f"{folder}:{world.env['PATH']}"

    def run(self, *command, env=None):
        done = subprocess.run(command, env=env or self.world.env, capture_output=True, text=True)
        assert done.returncode == 0, done
        return done.stdout

    def generate(self, function, file, bot):
        """Has Hermes write the definition, as `hermes gateway install` would."""
        code = f"from hermes_cli import gateway; print(gateway.{function}(), end='')"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.run(self.world.sandbox.python, "-I", "-c", code, env=bot.env))
        return file

    def systemd(self, *, user=True, bot=None):
        bot = bot or self.world.bot
        unit = f"hermes-gateway-{bot.profile}.service" if bot.profile else UNIT
        file = self.generate(
            "generate_systemd_unit", (self.home / USER_UNITS if user else self.folder) / unit, bot
        )
        systemctl = ["systemctl", *["--user"] * user]
        self.run(*systemctl, "start", unit)
        self.undo += [file.unlink, lambda: self.run(*systemctl, "stop", unit)]
        self.world.wait_healthy(bot)
        return file

    def launchd(self):
        plist = self.home / "Library/LaunchAgents/ai.hermes.gateway.plist"
        self.generate("generate_launchd_plist", plist, self.world.bot)
        self.run("launchctl", "bootstrap", f"user/{os.getuid()}", plist)
        self.undo += [
            plist.unlink,
            lambda: self.run("launchctl", "bootout", f"user/{os.getuid()}/{plist.stem}"),
        ]
        self.world.wait_healthy()

    def supervisord(self):
        """Returns the start of a supervisorctl command line."""
        config = self.folder / "supervisord.conf"
        config.write_text(
            "[supervisord]\nlogfile=%(here)s/log\npidfile=%(here)s/pid\nchildlogdir=%(here)s\n"
            "[unix_http_server]\nfile=%(here)s/s\n[supervisorctl]\nserverurl=unix://%(here)s/s\n"
            "[rpcinterface:supervisor]\n"
            "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
            f"[program:bot-default]\ncommand={shlex.join(self.world.sandbox.command('gateway', 'run'))}\n"
            "autorestart=true\nstopwaitsecs=200\n"
        )
        programs = Path(sys.executable).parent
        self.run(programs / "supervisord", "-c", config)
        control = [str(programs / "supervisorctl"), "-c", str(config)]
        self.undo.append(lambda: self.run(*control, "shutdown"))
        self.world.wait_healthy()
        return shlex.join(control)


@pytest.fixture
def managers(gated_world, tmp_path_factory):
    gated_world.stop_by_hand()
    managers = Managers(gated_world, tmp_path_factory.mktemp("m"))  # short: it holds a socket
    yield managers
    gated_world.back_to_the_start()
    for undo in reversed(managers.undo):
        undo()
    gated_world.bot.wait_until(lambda: not gated_world.pid, "the gateway to end")


def is_managed(world):
    return "stand_in_manager.py" in " ".join(psutil.Process(world.pid).parent().cmdline())


def test_a_crash_loop_under_systemd_is_rolled_back(gated_world, managers):
    world = gated_world
    unit = managers.systemd()
    chat, definition = Chat(world.bot, Bot.mention), unit.read_text()
    world.sabotage("crash in the soak")

    result = world.upgrade("cutover", *BRISKLY, "--soak", "200")

    assert (result.code, result.json["state"]) == (1, "rolled_back")
    assert "crashed soon after its start" in result.json["failure"]
    world.assert_runs(OLD)
    assert is_managed(world)
    assert unit.read_text() == definition
    chat.go_on()


def test_an_earlier_crash_loop_is_not_held_against_the_next_start(tmp_path, monkeypatch):
    """The operator's sudoers allow `stop` and `start`, and so no `reset-failed`."""
    stand_in = shlex.join([sys.executable, str(HERE / "stand_in_manager.py"), str(tmp_path), "systemctl"])
    scripts = {"systemctl": f'exec {stand_in} "$@"', "sudo": 'shift; [ "$2" != reset-failed ] && exec "$@"'}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / UNIT).write_text("ExecStart=sh -c '[ -e mended ] && exec sleep 600'\n")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    service, profile = Systemd(UNIT, user=False), Profile("default", tmp_path)
    try:
        service.start(profile)
        assert not wait_out(lambda: "the loop is not seen" if service.is_alive(profile) else None, 120)
        service.stop(profile)
        (tmp_path / "mended").touch()

        service.start(profile)

        assert service.is_alive(profile)
    finally:
        service.stop(profile)


def test_launchd(gated_world, managers):
    world = gated_world
    managers.launchd()

    world.cutover()
    world.assert_runs(NEW)
    assert is_managed(world)

    world.rollback()
    world.assert_runs(OLD)
    assert is_managed(world)


def test_supervisord_through_custom_commands(gated_world, managers):
    world = gated_world
    control = managers.supervisord()
    assert "runs under supervisord" in world.upgrade("cutover", *BRISKLY).refusal

    stop, start = (f"{control} {verb} bot-{{profile}}" for verb in ("stop", "start"))
    world.cutover("--stop-command", stop, "--start-command", start)
    world.assert_runs(NEW)

    world.rollback()
    world.assert_runs(OLD)
    assert int(managers.run("sh", "-c", f"{control} pid bot-default")) == world.pid


@pytest.mark.slow
@pytest.mark.parametrize("user", [True, False], ids=["user", "system"])
def test_systemd_that_starts_a_half_switched_install_after_a_reboot(gated_world, managers, user):
    world = gated_world
    if not user and os.geteuid():
        (managers.folder / "sudo").write_text('#!/bin/sh\n[ "$2" = -l ] && exit 0\nshift\nexec "$@"\n')
        (managers.folder / "sudo").chmod(0o755)
    managers.systemd(user=user)
    chat = Chat(world.bot, Bot.mention)
    assert_killed(world.upgrade("cutover", *BRISKLY, killed=("edit_config", "before")))
    managers.run("systemctl", *["--user"] * user, "start", UNIT)
    world.assert_runs(OLD)
    assert world.status["state"] == "rolled_back"
    early = world.pid

    world.cutover()

    world.assert_runs(NEW)
    assert is_managed(world)
    assert world.pid != early
    chat.go_on()


@pytest.mark.slow
def test_a_start_command_that_starts_another_hermes_is_caught(gated_world, managers, hermes):
    world = gated_world
    world.start_by_hand()
    stop = f"""kill $(sed 's/.*"pid": \\([0-9]*\\).*/\\1/' {world.home}/gateway.pid)"""
    python = f"$([ -e {managers.folder}/used ] && echo {world.sandbox.python} || echo {hermes.python})"
    start = f"{python} -m hermes_cli.main gateway run & sleep 1; touch {managers.folder}/used"
    managers.undo.append(world.stop_by_hand)

    result = world.upgrade("cutover", *BRISKLY, "--stop-command", stop, "--start-command", start)

    assert (result.code, result.json["state"]) == (1, "rolled_back")
    assert f"which is not in {world.checkout}" in result.json["failure"]
    world.assert_runs(OLD)


def test_every_profile_moves_together(gated_world, managers):
    """One under systemd, one started by hand and one not running."""
    world = gated_world
    coder, asleep = (
        world.sandbox.add_profile(name, plugins=[HERE / "saboteur"]) for name in ("coder", "asleep")
    )
    managers.undo += [lambda: shutil.rmtree(world.home / "profiles"), lambda: world.stop_by_hand(coder)]
    managers.systemd()
    world.start_by_hand(coder)
    chat = Chat(coder, Bot.mention)
    assert "the config and plugin changed" in world.upgrade("cutover", *BRISKLY).err
    world.pass_gate()

    assert world.cutover()["profiles_restarted"] == ["default", "coder"]

    for bot in (world.bot, coder):
        world.assert_runs(NEW, bot)
    chat.go_on()
    assert lookup(read_config(asleep.home.path / "config.yaml"), "approvals.mode") == "manual"
    assert not (asleep.home.path / "booted.json").exists()

    world.rollback()

    world.assert_runs(OLD, coder)
    chat.go_on()
    assert "approvals" not in read_config(asleep.home.path / "config.yaml")
