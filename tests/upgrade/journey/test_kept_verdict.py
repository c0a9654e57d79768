"""What a waiver and a partial run do to a stage's full verdict."""

import shutil

import pytest
from tests.in_process import belay

from belay_regression.gate import Evidence, Finding, Outcome, Scenario, ScenarioResult, Status, Verdict
from belay_upgrade import gating
from belay_upgrade.carry import short
from belay_upgrade.staging.verdict import BoundVerdict, binding_of, save_verdict, scenarios_digest

PASS, FAIL = Outcome(Status.PASS), Outcome(Status.FAIL)


def save_full_verdict(world, *outcomes):
    """No gate has these scenarios, so a verdict that lists them was not played again."""
    stage = world.stage
    results = [ScenarioResult(Scenario(f"slack/kept_{n}"), PASS, each) for n, each in enumerate(outcomes)]
    commits = [Finding(short(c.sha), c.subject, c.status, (), Evidence.RUNS, "") for c in stage.carry.commits]
    bound = BoundVerdict(False, {}, binding_of(stage), scenarios_digest(None))
    save_verdict(stage, bound.about(Verdict(results, "2", "1", commits=commits)))


def gate(world, *arguments):
    return belay("gate", "--home", world.home, "--json", *arguments)


def test_waivers_add_up_and_nothing_is_played(gated_world):
    save_full_verdict(gated_world, FAIL, FAIL)

    assert "did you mean slack/kept_0?" in gate(gated_world, "--waive", "kept_0=typo").refusal
    assert gate(gated_world, "--waive", "slack/kept_0=first").code == 1
    assert gated_world.status["state"] == "gate_failed"
    waived = gate(gated_world, "--waive", "slack/kept_1=second")

    assert (waived.code, waived.json["waivers"]) == (0, {"slack/kept_0": "first", "slack/kept_1": "second"})
    assert gated_world.status["state"] == "ready"
    again = gating.gate_stage(gated_world.stage.install, print, reuse_pass=True)
    assert again.waivers == waived.json["waivers"]


@pytest.mark.parametrize(
    ("assertion", "state"), [("False", "ready"), ("'baseline' in hermes.root.parts", "gate_failed")]
)
def test_a_partial_run_takes_back_a_pass_only_if_it_finds_a_regression(
    gated_world, request, assertion, state
):
    save_full_verdict(gated_world, PASS)
    (own := gated_world.home / "belay/scenarios").mkdir()
    request.addfinalizer(lambda: shutil.rmtree(own))
    (own / "test_ours.py").write_text(f"def test_it(hermes): assert {assertion}\n")

    assert gate(gated_world, "--only", "own").code == 1

    status = gated_world.status
    assert (status["state"], [each["evidence"] for each in status["commits"]]) == (state, ["runs"] * 3)
