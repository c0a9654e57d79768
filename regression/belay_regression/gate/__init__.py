"""Decides whether a Hermes build may go live, by running it beside the one it would replace."""

from belay_regression.gate.plan import CarriedTests, GatePlan, OtherProfile, TracedCommit
from belay_regression.gate.runner import list_scenarios, run_gate
from belay_regression.gate.verdict import (
    Cause,
    Evidence,
    Finding,
    Outcome,
    Proof,
    Scenario,
    ScenarioResult,
    Status,
    Verdict,
    Weight,
)

__all__ = [
    "CarriedTests",
    "Cause",
    "Evidence",
    "Finding",
    "GatePlan",
    "OtherProfile",
    "Outcome",
    "Proof",
    "Scenario",
    "ScenarioResult",
    "Status",
    "TracedCommit",
    "Verdict",
    "Weight",
    "list_scenarios",
    "run_gate",
]
