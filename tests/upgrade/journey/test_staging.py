"""Stories that stage by themselves, each on an install of its own."""

import os
import subprocess
from dataclasses import replace

import pytest
from tests.in_process import belay
from tests.upgrade.journey.world import BRISKLY, Chat, new_world, succeeded

from belay_regression.gate import Scenario, ScenarioResult, Verdict, run_gate
from belay_regression.gate.verdict import Outcome, Status
from belay_regression.sandbox import Bot
from belay_upgrade import gating
from belay_upgrade.demo.scratch_install import NEW, OLD, git

pytestmark = pytest.mark.slow
VERSION_FILE = "hermes_cli/__init__.py"


def files_of_production(world):
    """All but git's own folder, ours, and SQLite's scratch files."""
    paths = (path for path in world.home.rglob("*") if path.is_file() and "state.db-" not in path.name)
    ours = (world.home / "belay", world.checkout / ".git")
    return {path: path.stat().st_mtime_ns for path in paths if not any(map(path.is_relative_to, ours))}


def test_a_conflict_and_a_failed_build_leave_production_alone(upstream, tmp_path, monkeypatch):
    with new_world(tmp_path / "with a space", upstream) as world:
        file = world.checkout / VERSION_FILE
        file.write_text(file.read_text().replace('"2026.6.19"', '"ours"'))
        world.git("commit", "--all", "--message", "Mark our build")
        before = files_of_production(world)

        conflict = world.look("stage", "--to", NEW)
        assert (conflict.code, conflict.json["state"], world.status["state"]) == (1, "conflict", "conflict")
        assert f"(Mark our build) conflicts in {VERSION_FILE}" in conflict.err
        assert "holds a conflict or your own work" in world.look("stage", "--to", NEW).err
        assert "staging is not finished" in world.upgrade("cutover", *BRISKLY).err

        git(world.stage.clone, "checkout", "--ours", VERSION_FILE)
        with (world.stage.clone / VERSION_FILE).open("a") as resolved:
            resolved.write('__release_date__ = "ours"\n')
        with monkeypatch.context() as no_index:
            no_index.setenv("UV_OFFLINE", "1")
            no_index.setenv("UV_CACHE_DIR", str(tmp_path / "pruned"))
            failed = world.look("continue")
        assert (failed.code, world.status["state"]) == (1, "staging")
        assert "the environment did not build" in failed.err

        staged = succeeded(world.look("continue", "--accept-default", "approvals.mode"), "staged")
        assert [commit["status"] for commit in staged["commits"]] == ["kept", "kept", "kept", "resolved"]
        defaults = {each["key"]: each["pinned"] for each in staged["profiles"]["default"]["defaults"]}
        assert (defaults["approvals.mode"], defaults["display.show_reasoning"]) == (False, True)

        assert world.look("abort").json["state"] == "none"
        assert not list(world.home.glob("belay/upgrades/*"))
        assert files_of_production(world) == before


def test_a_run_goes_on_from_each_stop(upstream, tmp_path, monkeypatch):
    played = []

    def gate_with_one_failure(plan, progress):
        played.append(plan)
        result = ScenarioResult(Scenario("own/ours"), Outcome(Status.PASS), Outcome(Status.FAIL))
        return Verdict([result], NEW, OLD).waiving(plan.waivers)

    monkeypatch.setattr(gating, "run_gate", gate_with_one_failure)
    with new_world(tmp_path, upstream) as world:
        file, packages = world.checkout / VERSION_FILE, next(world.checkout.glob("venv/lib/*/site-packages"))
        file.write_text(file.read_text().replace('"2026.6.19"', '"ours"'))
        world.git("commit", "--all", "--message", "Mark our build")
        file.write_text("stashed")
        world.git("stash", "push", "--message", "hermes-update-autostash-20260701-101010")
        world.git("checkout", "-b", "aside")
        (world.checkout / "gateway/picked.py").touch()
        world.git("add", "gateway/picked.py")
        world.git("commit", "--message", "A later fix")
        world.git("checkout", "main")
        (packages / "ours.py").write_text("MARK = 1\n")
        world.bot.configure({"delegation": {"max_async_children": 1}})
        run = ("run", "--to", NEW, "--yes")

        assert world.look(*run, "--soak", "7", "--service", "process").json["state"] == "conflict"
        assert "conflict markers remain" in world.look(*run).err
        git(world.stage.clone, "checkout", "--ours", VERSION_FILE)
        with (world.stage.clone / VERSION_FILE).open("a") as resolved:
            resolved.write('__release_date__ = "ours"\n')

        stopped = world.look("continue", "--pick", "aside")
        assert (stopped.code, stopped.json["state"], world.status["state"], played) == (1, "loss", "loss", [])
        assert "--accept-loss delegation.max_async_children" in world.upgrade("cutover", *BRISKLY).err
        failed = world.look("continue", "--accept-loss", "delegation")
        assert (failed.code, failed.json["state"]) == (1, "gate_failed")
        assert "own/mistyped" in world.look("continue", "--waive", "own/mistyped=why").err
        succeeded(world.look("continue", "--waive", "own/ours=We do without."), "ready")
        assert len(played) == 1

        (packages / "ours.py").write_text("MARK = 2\n")
        assert "changed after staging (ours.py)" in world.upgrade("cutover", *BRISKLY).err
        succeeded(world.look("continue", "--waive", "own/ours=We do without."), "ready")
        screen = world.status["review"]
        for part in (
            "Mark our build",
            "We do without.",
            "ours.py (added)",
            "stash@{0}",
            "children (accepted)",
        ):
            assert [line for line in screen if part in line], screen

        done = belay("upgrade", "run", "--yes", "--home", world.home)
        assert (done.code, len(played), world.journal.patience.soak_seconds) == (0, 2, 7), done.err
        assert "".join(f"  {line}\n" for line in screen) in done.err
        assert (packages / "ours.py").read_text() == "MARK = 2\n"
        assert world.git("log", "-2", "--format=%s").splitlines() == ["A later fix", "Mark our build"]
        assert succeeded(world.look(*run), "live")["notes"] == ["The upgrade is live already."]

        world.rollback()
        succeeded(world.look("continue", "--yes"), "staged")


def test_later_upgrades_start_from_the_last_and_prune_all_but_the_way_back(upstream, tmp_path, monkeypatch):
    def short_gate(plan, progress):
        return replace(run_gate(replace(plan, only=["carried"]), progress), complete=True)

    monkeypatch.setattr(gating, "run_gate", short_gate)
    git(tmp_path, "clone", str(upstream), "moving")
    with new_world(tmp_path / "bot", tmp_path / "moving") as world:
        heads = []
        for number in range(3):
            (tmp_path / "moving/NEWS").write_text(f"{number}\n")
            git(tmp_path / "moving", "add", "NEWS")
            git(tmp_path / "moving", "commit", "--message", "More news")
            ran = succeeded(world.look("run", "--to", "main", "--expect-commits", "3", *BRISKLY), "live")
            assert (ran["gate"]["verdict"], [each["status"] for each in ran["commits"]]) == (
                "pass",
                ["kept"] * 3,
            )
            assert (world.checkout / "NEWS").read_text() == f"{number}\n"
            heads.append(world.git("rev-parse", "HEAD"))

        for folder in (world.home / "belay/upgrades", world.checkout / ".belay"):
            assert sorted(path.name for path in folder.glob("[0-9]*")) == ["2", "3"]
        world.rollback()
        assert world.git("rev-parse", "HEAD") == heads[1]
        assert NEW in world.sandbox.run("--version").stdout


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid() or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=1500m", "tmpfs", tmp_path]):
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_disk_that_fills_up_while_the_bot_is_down(upstream, small_disk):
    with new_world(small_disk, upstream) as world:
        world.start_by_hand()
        chat, config = Chat(world.bot, Bot.mention), world.config.read_text()
        succeeded(world.look("stage", "--to", NEW), "staged")
        world.pass_gate()
        for step in ("snapshot", "switch_code", "edit_config"):  # those that need space
            result = world.upgrade("cutover", *BRISKLY, killed=(step, "disk-full"))

            assert (result.code, result.json["state"]) == (1, "rolled_back"), result.err
            assert "No space left" in result.json["failure"]
            world.assert_runs(OLD)
            assert world.config.read_text() == config
            chat.go_on()
            (world.home / "filler").unlink()
