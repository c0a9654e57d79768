"""Upgrades to releases that build their own environment: the real Hermes 0.19.0, with a stand-in for `pm`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from tests.in_process import belay
from tests.upgrade.journey import stand_in_pm
from tests.upgrade.journey.test_services import Managers
from tests.upgrade.journey.world import BRISKLY, Chat, assert_killed, new_world, succeeded
from uv import find_uv_bin

from belay_regression.sandbox import Bot
from belay_upgrade.demo.scratch_install import NEW, OLD, git
from belay_upgrade.install import find_install, run_snippet
from belay_upgrade.install.pm_records import LAUNCHER, PmRecords
from belay_upgrade.install.venv import package_in
from belay_upgrade.layouts import installs, layout_of, parking
from belay_upgrade.staging.steps import changes_in_live_venv
from belay_upgrade.switch.journal import save_journal

FIRST, SECOND = "0.22.0", "0.23.0"


class PowerCut(Exception):
    pass


@pytest.fixture(scope="module")
def later_upstream(upstream, tmp_path_factory):
    """The second release has one more dependency, and pins another Python."""
    tree = tmp_path_factory.mktemp("later-upstream") / "upstream"
    git(tree.parent, "clone", str(upstream), str(tree))
    git(tree, "config", "uploadpack.allowFilter", "true")
    project = tree / "pyproject.toml"
    with (tree / ".gitignore").open("a") as ignored:
        ignored.write(".hermes/\ninstall-stamp.json\n")
    for version, python, before, after in (
        (FIRST, "a", f'version = "{NEW}"', 'version = "0.0.0"'),
        (SECOND, "b", "\ndependencies = [", '\ndependencies = ["iniconfig",'),
    ):
        stand_in_pm.add_to(tree, python, find_uv_bin())
        project.write_text(project.read_text().replace(before, after, 1))
        git(tree, "add", "--all")
        git(tree, "commit", "--message", f"Release {version}")
        git(tree, "tag", f"v{version}")
    return tree


@pytest.fixture(scope="module")
def moving(later_upstream, tmp_path_factory):
    """It is staged for the first move, from the bot's own HOME, which `pm` must not build in."""
    root = tmp_path_factory.mktemp("later")
    with new_world(root, later_upstream) as world:
        (next(world.checkout.glob("venv/lib/*/site-packages")) / "mine.py").write_text("MINE = 1\n")
        stage(world, FIRST)
        assert not {"installs", "tools"} & {path.name for path in world.home.iterdir()}
        yield world
    shutil.rmtree(root)


def stage(world, version):
    cache = subprocess.check_output([find_uv_bin(), "cache", "dir"], text=True).strip()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CACHE_DIR", cache)
        patch.setenv("HOME", world.env["HOME"])
        succeeded(world.look("stage", "--to", version), "staged")
    world.pass_gate()


def records(world):
    return PmRecords(world.home, world.checkout)


def collect_garbage(world):
    subprocess.run([sys.executable, "-m", "pm.cli", "gc"], cwd=world.checkout, env=world.env, check=True)


def assert_runs_on(world, python):
    world.wait_healthy()
    assert psutil.Process(world.pid).cmdline()[0] == str(world.home / f"tools/python-{python}/bin/python3")
    assert Path(json.loads((world.home / "booted.json").read_text())["file"]).is_relative_to(world.checkout)
    assert not (world.home / "rebuilt-at-boot").exists()
    assert not world.git("status", "--porcelain")


def hermes(world, program, *arguments):
    return subprocess.run(
        [world.checkout / program, *arguments], env=world.env, capture_output=True, text=True
    )


def test_a_cut_at_any_move_can_be_finished_or_taken_back(moving, monkeypatch):
    layout = layout_of(moving.stage)
    layout.park_new()

    def cut_at(number, work):
        calls = iter(range(number))

        def unless_cut(function):
            def called(*arguments):
                if next(calls, None) is None:
                    raise PowerCut
                return function(*arguments)

            return called

        with monkeypatch.context() as patch:
            patch.setattr(parking, "move", unless_cut(parking.move))
            patch.setattr(installs, "write_atomically", unless_cut(installs.write_atomically))
            try:
                work()
            except PowerCut:
                return True
        return False

    for first, other in ((layout.swap_in, layout.swap_back), (layout.swap_back, layout.swap_in)):
        for then in (first, other):
            for number in range(100):
                other()
                was_cut = cut_at(number, first)
                assert os.access(moving.checkout / "venv/bin/python", os.X_OK)
                then()
                is_new = then == layout.swap_in
                assert (layout.is_swapped_in(), layout.can_swap_back()) == (is_new, True)
                assert (moving.checkout / "venv/pyvenv.cfg").exists() != is_new
                assert bool(records(moving).venv and (records(moving).venv / "bin/python").exists()) == is_new
                if not was_cut:
                    break
            assert number > 3
    layout.swap_back()


def test_a_plugin_that_gains_a_dependency_outdates_the_stage(moving):
    needs = moving.home / "plugins/saboteur/dependencies.txt"
    needs.write_text("iniconfig\n")
    try:
        assert changes_in_live_venv(moving.stage) == ["what the plugins depend on"]
    finally:
        needs.unlink()
    assert changes_in_live_venv(moving.stage) == []


@pytest.mark.slow
@pytest.mark.parametrize(("step", "program"), [("switch_code", "venv/bin/hermes"), ("edit_config", LAUNCHER)])
def test_the_next_start_after_a_cut_brings_up_the_old_release(moving, step, program):
    world = moving
    world.start_by_hand()
    assert_killed(world.upgrade("cutover", *BRISKLY, killed=(step, "after")))

    command = ["sh", "-c", '"$@" >/dev/null 2>&1 &', "sh", world.checkout / program, "gateway", "run"]
    subprocess.run(command, env=world.env, cwd=world.home, start_new_session=True, check=True)

    world.assert_runs(OLD)
    assert world.status["state"] == "rolled_back"
    assert not [*world.home.rglob("_hermes_belay_repair*")]
    world.stop_by_hand()


def test_into_installs_and_on_to_a_new_python_and_all_the_way_back(moving, tmp_path_factory):
    world, managers = moving, Managers(moving, tmp_path_factory.mktemp("m"))
    unit = managers.systemd(user=False)  # nobody rewrites a system unit, so it goes on naming the venv
    chat, definition = Chat(world.bot, Bot.mention), unit.read_text()
    try:
        world.cutover()
        assert_runs_on(world, "a")
        chat.go_on()
        install = find_install(world.home)
        assert (install.version, install.python.parents[1]) == (FIRST, records(world).venv)
        seen = run_snippet(
            install.python, "import mine, hermes_constants; result = hermes_constants.__file__"
        )
        assert Path(seen).parent == world.checkout
        assert "Not updated" in hermes(world, LAUNCHER, "update").stderr
        back = belay("upgrade", "plan", "--to", NEW, "--base", world.stage.carry.target, "--home", world.home)
        assert (back.code, "`hermes-belay upgrade rollback`" in back.err) == (2, True)

        stage(world, SECOND)
        world.cutover()
        assert_runs_on(world, "b")
        assert package_in(records(world).venv, "iniconfig")
        collect_garbage(world)
        world.rollback()
        assert_runs_on(world, "a")
        assert not package_in(records(world).venv, "iniconfig")
        chat.go_on()

        save_journal(world.stage, None)  # as if the second release had only been staged
        collect_garbage(world)
        world.rollback()
        world.look("abort")
        world.assert_runs(OLD)
        chat.go_on()
        assert (unit.read_text(), find_install(world.home).version) == (definition, OLD)
        assert OLD in hermes(world, LAUNCHER, "--version").stdout
    finally:
        for undo in reversed(managers.undo):
            undo()
        world.env = dict(world.sandbox.env)
