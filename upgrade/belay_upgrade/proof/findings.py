"""Adds to a stage's verdict what the scenarios that are marked `reaches` prove about their commits."""

import difflib
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from belay_regression.gate import Finding, GatePlan, Proof, ScenarioResult, Verdict
from belay_regression.gate.bench import Selection
from belay_upgrade.carry import CarriedCommit, short
from belay_upgrade.progress import Progress
from belay_upgrade.proof.doubts import failure_in, in_the_light_of
from belay_upgrade.proof.prover import Prover, proving
from belay_upgrade.proof.table import Build, ProofResult
from belay_upgrade.staging.stage import Stage


def with_proofs(stage: Stage, plan: GatePlan, verdict: Verdict, progress: Progress) -> Verdict:
    """Only the main profile counts, since a scenario was not written with the others in mind."""
    others = tuple(f"@{profile.name}" for profile in plan.other_profiles)
    marked = [each for each in verdict.scenarios if each.scenario.reaches and not each.name.endswith(others)]
    if not (marked and plan.scenario_dir) or (plan.fail_fast and not verdict.passed):
        return verdict
    commits, root = (
        {short(commit.sha): commit for commit in stage.carry.commits},
        plan.scenario_dir.absolute(),
    )
    subjects = [commit.subject for commit in commits.values()]

    def proved(prover: Prover, finding: Finding) -> Finding:
        by_file = defaultdict[str, list[ScenarioResult]](list)
        for result in marked:
            if finding.subject in result.scenario.reaches:
                by_file[result.scenario.file].append(result)
        # The gate's own plays do not say which of two namesakes has run, or which of two marks was missed.
        is_alone = subjects.count(finding.subject) == 1
        found = [
            _judge(prover, commits[finding.sha], Selection(root, Path(file)), results, reuse=is_alone)
            for file, results in by_file.items()
        ]
        if not found:
            return finding
        failure = failure_in(verdict, finding.sha)
        found = [(in_the_light_of(failure, finding.warnings, result), names) for result, names in found]
        proof = min((result.proof for result, _ in found), key=list(Proof).index)
        reason = next(result.reason for result, _ in found if result.proof == proof)
        names = tuple(name for result, names in found if result.proof == proof for name in names)
        return replace(finding, proof=proof, proof_reason=reason, proof_scenarios=names)

    for result in marked:
        for subject in set(result.scenario.reaches) - set(subjects):
            for meant in difflib.get_close_matches(subject, subjects, n=1):
                progress(f"{result.name} is marked for {subject!r}, which no commit has. Is it {meant!r}?")
    started = time.monotonic()
    with proving(stage, progress, plan) as prover:
        findings = [proved(prover, finding) for finding in verdict.commits]
    seconds = verdict.seconds + time.monotonic() - started
    return replace(verdict, commits=findings, seconds=seconds).waiving(plan.waivers)


def _judge(
    prover: Prover, commit: CarriedCommit, selection: Selection, results: list[ScenarioResult], *, reuse: bool
) -> tuple[ProofResult, list[str]]:
    """Also returns the scenarios that the result rests on."""
    names = [result.name for result in results]
    played = {
        Build.OLD_WITH: {each.name: each.baseline for each in results if each.baseline},
        Build.NEW_WITH if commit.new_sha else Build.NEW_WITHOUT: {
            each.name: each.candidate for each in results
        },
    }
    reuse = reuse and all(len(each.scenario.reaches) == 1 for each in results)
    whole = {build: outcomes for build, outcomes in played.items() if reuse and len(outcomes) == len(names)}
    result = prover.judge(commit, replace(selection, names=names), whole)
    failed = [each.name for each in results if not each.candidate.passed]
    return result, failed if failed and result.proof == Proof.BROKEN else names
