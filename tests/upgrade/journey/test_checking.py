"""`upgrade check` on a real install, from a failed gate to the cutover and back."""

import os

import pytest
from tests.upgrade.journey.world import BRISKLY, new_world, succeeded

from belay_regression.gate.verdict import Outcome, Scenario, ScenarioResult, Status, Verdict
from belay_upgrade import gating
from belay_upgrade.demo.scratch_install import NEW, OLD, git
from belay_upgrade.upgrades import Upgrades
from hermes_belay.store.upgrade import standing

pytestmark = [pytest.mark.real, pytest.mark.slow]


def test_a_week_of_checks(upstream, tmp_path, monkeypatch):
    outcomes = [Status.FAIL, *[Status.PASS] * 4]

    def next_gate(plan, progress):
        result = ScenarioResult(Scenario("own/ours"), Outcome(Status.PASS), Outcome(outcomes.pop(0)))
        return Verdict([result], NEW, OLD)

    def check():
        result = world.look("check")
        return result.json["state"], result.json["new"], len(outcomes)

    monkeypatch.setattr(gating, "run_gate", next_gate)
    monkeypatch.setenv("PATH", os.environ["PATH"])
    monkeypatch.setattr(os, "nice", lambda _: 0)  # this process could not take its priority back
    moving = tmp_path / "moving"
    git(tmp_path, "clone", str(upstream), str(moving))
    with new_world(tmp_path / "bot", moving) as world:
        assert [check(), check()] == [("gate_failed", True, 4), ("gate_failed", False, 4)]
        world.bot.configure({"agent": {"max_turns": 140}})
        assert [check(), check()] == [("ready", True, 3), ("ready", False, 3)]
        assert "3 commits carried" in standing(world.home).line
        world.bot.configure({"agent": {"max_turns": 130}})
        assert check() == ("ready", False, 2)
        world.bot.configure({"delegation": {"max_async_children": 1}})
        assert check() == ("blocked", True, 1)
        assert "delegation.max_async_children" in standing(world.home).line

        succeeded(world.look("run", "--to", "latest", "--accept-loss", "delegation", *BRISKLY), "live")
        assert (standing(world.home).state, check()) == ("live", ("current", False, 1))
        assert world.look("run", "--to", "latest", *BRISKLY).json["state"] == "current"

        for name, old, new in (
            ("pyproject.toml", NEW, f"{NEW}.post1"),
            ("hermes_state.py", "compacted", "kept"),
        ):
            (moving / name).write_text((moving / name).read_text().replace(old, new))
        git(moving, "commit", "--all", "--message", "Rename a column")
        git(moving, "tag", f"v{NEW}.post1")
        assert check() == ("blocked", True, 1)
        assert "messages.compacted" in standing(world.home).line

        world.rollback()
        assert [each.journal.phase for each in Upgrades(world.home).all] == ["rolled_back"]
        assert check() == ("waiting", True, 1)
