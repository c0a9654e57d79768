"""What keeps a commit from being proven though its scenario holds: its own tests, and warnings."""

from collections.abc import Sequence
from dataclasses import replace

from belay_regression.gate import Proof, Verdict, run_gate
from belay_upgrade.carry import CarriedCommit, short
from belay_upgrade.carry.checkout import some
from belay_upgrade.carry.checks.names import is_of_an_abandoned_idiom
from belay_upgrade.gate_plans import staged_plan
from belay_upgrade.proof.table import ProofResult
from belay_upgrade.staging.stage import Stage

_MOST_FILES = 3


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


def standing_warnings(warnings: Sequence[str], result: ProofResult) -> list[str]:
    """To run code shows that it is not dead, but not that it keeps what upstream's new idiom is for."""
    unreached = tuple(f"{path}:" for path in result.unreached_files)
    return [each for each in warnings if each.startswith(unreached) or is_of_an_abandoned_idiom(each)]


def in_the_light_of(failure: str, warnings: Sequence[str], result: ProofResult) -> ProofResult:
    if result.proof != Proof.PROVEN:
        return result
    if failure:
        doubt = "the commit's own tests fail on the new build"
    elif standing := standing_warnings(warnings, result):
        doubt = f"it does not answer the warning about {standing[0].partition(':')[0]}"
    elif files := result.unreached_files:
        limit = f"It does not reach what the commit changes in {some(files, _MOST_FILES)}."
        return replace(result, reason=f"{result.reason} {limit}")
    else:
        return result
    return replace(result, proof=Proof.PROVES_NOTHING, reason=f"Its scenario holds, but {doubt}.")
