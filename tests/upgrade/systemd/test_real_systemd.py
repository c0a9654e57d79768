"""Cutovers under real systemd, with the units that `hermes gateway install` writes. Run `nox -s systemd`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from tests.in_process import Result
from tests.plugin.gateway.support import PLUGIN
from tests.upgrade.journey.world import new_world, succeeded
from tests.upgrade.systemd.machine import USER, Machine

from belay_regression.model import say, use
from belay_upgrade.demo.scratch_install import NEW, OLD, make_upstream

pytestmark = pytest.mark.systemd

# Hermes writes no unit for a home under the temporary folder.
CACHE = Path.home() / ".cache/hermes-belay-tests"
UNIT = "hermes-gateway.service"
PATIENTLY = ("--yes", "--start-timeout", "900")


@pytest.fixture(scope="module")
def world(request):
    if request.config.option.markexpr != "systemd":
        pytest.skip("builds a virtual machine: run `nox -s systemd`")
    shutil.rmtree(root := CACHE / "world", ignore_errors=True)
    root.mkdir(parents=True)
    make_upstream(root / "upstream.git")
    with new_world(root, root / "upstream.git", plugins=[PLUGIN], timeout=900) as world:
        world.start_by_hand()  # Hermes completes its config at its first start
        world.stop_by_hand()
        succeeded(world.look("stage", "--to", NEW), "staged")
        world.pass_gate()
        variables = {name: value for name, value in world.env.items() if name != "PATH"}
        world.machine = Machine(CACHE, world.sandbox, variables)
        yield world
    for folder in (root, world.machine.folder):
        shutil.rmtree(folder)


class Operator:
    def __init__(self, world, is_system):
        self.world, self.machine = world, world.machine
        self.systemctl = ["systemctl", *["--user"] * (not is_system)]
        hermes = ["sh", "-c", 'yes n | "$@"', "sh", *world.sandbox.command("gateway", "install")]
        if is_system:
            self.machine.output(*hermes, "--system", "--run-as-user", USER, user="root")
            self.machine.output("chown", "-R", f"{USER}:", world.sandbox.root, user="root")
            allowed = ", ".join(f"/usr/bin/systemctl {verb} {UNIT}" for verb in ("stop", "start"))
            self.write("/etc/sudoers.d/bot", f"{USER} ALL=NOPASSWD: {allowed}\n", user="root")
        else:
            self.machine.output("loginctl", "enable-linger", USER, user="root")
            self.machine.output(*hermes)
        self.machine.output(*self.systemctl, "enable", "--now", UNIT, user="root" if is_system else USER)

    def write(self, path, text, user=USER):
        self.machine.output("sh", "-c", 'printf %s "$1" > "$2"', "sh", text, path, user=user)

    def upgrade(self, *arguments, killed=None):
        done = self.machine.ssh(*self.world.command(*arguments, killed=killed))
        print(done.stderr)
        return Result(done.returncode, done.stdout, done.stderr)

    def cut_the_power_in(self, verb, step):
        killed = self.upgrade(verb, *PATIENTLY, killed=(step, "before"))
        assert f"fault: before at {step}" in killed.err
        self.machine.cut_the_power()
        self.world.bot.drop_connection()
        self.machine.boot()

    def assert_runs(self, version):
        """The unit's own process is that Hermes, and answers in Slack."""
        bot = self.world.bot
        bot.wait_until(lambda: bot.slack.socket.connected, "the gateway to connect")
        bot.mention("Are you there?", [say("Yes.")]).wait_for("Yes.")
        booted = json.loads(self.machine.output("cat", self.world.home / "booted.json"))
        main_pid = self.machine.output(*self.systemctl, "show", "--value", "--property=MainPID", UNIT)
        assert (booted["code"], booted["package"], booted["pid"]) == (version, version, int(main_pid))


@pytest.fixture(scope="module", params=["user", "system"])
def machine_with_unit(world, request):
    with world.machine.fresh():
        yield Operator(world, request.param == "system")
    world.bot.drop_connection()


@pytest.fixture
def operator(machine_with_unit):
    machine_with_unit.assert_runs(OLD)
    return machine_with_unit


def test_a_cutover_from_inside_the_unit_is_refused(operator):
    """It has left the gateway's family and variables behind, so only its control group gives it away."""
    script, result = (operator.world.sandbox.workdir / name for name in ("upgrade.sh", "refusal"))
    cutover = shlex.join(operator.world.command("cutover", *PATIENTLY))
    detached = shlex.quote(f"{cutover} > {result}.part 2>&1; mv {result}.part {result}")
    wait = f"until [ -e {result} ]; do sleep 1; done; cat {result}"
    operator.write(script, f"env -u _HERMES_GATEWAY setsid -f sh -c {detached}\n{wait}\n")

    thread = operator.world.bot.mention(
        "Upgrade yourself.", [use("terminal", command=f"sh {script}"), say("No.")]
    )

    thread.wait_for("No.")
    assert "would die when it stops the gateway" in thread.model.steps[1].last_text


def test_a_cutover_and_a_rollback(operator):
    result = operator.upgrade("cutover", *PATIENTLY, "--soak", "10")
    assert succeeded(result, "live")["profiles_held"] == ["default"]
    assert "systemd" in result.err
    operator.assert_runs(NEW)

    succeeded(operator.upgrade("rollback", *PATIENTLY), "rolled_back")
    operator.assert_runs(OLD)


def test_a_crash_loop_is_rolled_back(operator):
    operator.write(sabotage := operator.world.home / "sabotage", "exit")

    result = operator.upgrade("cutover", *PATIENTLY, "--soak", "0")

    operator.write(sabotage, "")
    assert (result.code, result.json["state"]) == (1, "rolled_back")
    assert "900 s" not in result.json["failure"], "the loop is seen, and not waited out"
    operator.assert_runs(OLD)


def test_after_a_power_cut_in_a_cutover_the_unit_starts_the_old_release(operator):
    """The new code is in place beside the old venv, and nothing has been flushed."""
    operator.cut_the_power_in("cutover", "switch_environment")

    operator.assert_runs(OLD)
    status = operator.upgrade("status").json
    assert (status["state"], "cut short at switch_environment" in status["failure"]) == ("rolled_back", True)


def test_after_a_power_cut_in_a_rollback_the_unit_starts_the_old_release(operator):
    """The old venv is in place beside the new code."""
    succeeded(operator.upgrade("cutover", *PATIENTLY, "--soak", "0"), "live")

    operator.cut_the_power_in("rollback", "restore_code")

    operator.assert_runs(OLD)
    assert operator.upgrade("status").json["state"] == "rolled_back"
