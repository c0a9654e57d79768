"""A commit whose own tests have stopped passing is not proven, whatever its scenario shows."""

from dataclasses import replace

from belay_regression.gate import Proof, Verdict, run_gate
from belay_upgrade.carry import CarriedCommit, short
from belay_upgrade.gate_plans import staged_plan
from belay_upgrade.proof.table import ProofResult
from belay_upgrade.staging.stage import Stage


def run_own_tests(stage: Stage, commit: CarriedCommit) -> str:
    """Returns what failed."""
    plan, sha = staged_plan(stage), short(commit.sha)
    if not any(tests.commit.startswith(sha) for tests in plan.carried_tests):
        return ""
    only = replace(plan, only=[f"carried/{sha}"], commits=(), other_profiles=())
    return failure_in(run_gate(only, lambda _: None), sha)


def failure_in(verdict: Verdict, sha: str) -> str:
    """A waiver says that the test is at fault."""
    return "\n".join(each.candidate.detail for each in verdict.blocking if each.name == f"carried/{sha}")


def in_the_light_of(failure: str, result: ProofResult) -> ProofResult:
    if not failure or result.proof != Proof.PROVEN:
        return result
    reason = "Its scenario holds, but the commit's own tests fail on the new build."
    return replace(result, proof=Proof.PROVES_NOTHING, reason=reason)
