"""Puts an install through the gate: its stage against what is live, or what is live against itself."""

from collections.abc import Callable

from belay_regression.gate import GatePlan, Verdict, run_gate
from belay_regression.gate.plan import check_waivers
from belay_upgrade.check.ownership import drop_if_stale
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.gate_plans import live_plan, staged_plan
from belay_upgrade.install import Install, changing
from belay_upgrade.progress import Progress
from belay_upgrade.proof.findings import with_proofs
from belay_upgrade.staging.commits import offer_scenarios
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.staging.steps import continue_staging
from belay_upgrade.staging.verdict import (
    BoundVerdict,
    binding_of,
    load_verdict,
    save_verdict,
    scenarios_digest,
    standing_verdict,
)
from belay_upgrade.upgrades import Upgrades


def gate_stage(
    install: Install,
    progress: Progress,
    adjust: Callable[[GatePlan], GatePlan] = lambda plan: plan,
    *,
    reuse_pass: bool = False,
) -> Verdict:
    """Brings the stage up to date first. Only the verdict of a complete run allows a cutover.

    Nothing is played to add waivers to a verdict that still holds, nor, with `reuse_pass`, to repeat a pass.
    """
    with changing(install.home):
        drop_if_stale(install.home)
        upgrades = Upgrades(install.home)
        upgrades.require_at_rest()
        if upgrades.pending is None:
            progress("Nothing is staged, so the live Hermes goes through the gate as it is")
            return run_gate(adjust(live_plan(install)), progress)
        stage = _brought_up_to_date(upgrades.pending, progress)
        return _gate(stage, adjust(staged_plan(stage)), progress, reuse_pass=reuse_pass)


def _gate(stage: Stage, plan: GatePlan, progress: Progress, *, reuse_pass: bool) -> Verdict:
    now = BoundVerdict(False, {}, binding_of(stage), scenarios_digest(plan.scenario_dir))
    earlier = standing_verdict(stage)
    full = earlier if earlier and earlier.complete else None
    then = (full and load_verdict(stage)) or now
    is_same_run = not (plan.only or plan.fresh) and then.own_scenarios == now.own_scenarios
    if full and is_same_run and (plan.waivers or (reuse_pass and full.passed)):
        check_waivers(plan.waivers, full.names)
        progress("Nothing has changed since the last gate, so its results stand")
        verdict = full.waiving(plan.waivers)
    else:
        verdict = with_proofs(stage, plan, run_gate(plan, progress), progress)
    if verdict.complete:
        verdict = offer_scenarios(stage, verdict)
        save_verdict(stage, now.about(verdict))
    elif not verdict.passed:
        kept = full.corrected_by(verdict) if full else verdict
        save_verdict(stage, then.about(kept))
        if full and full.passed:
            fate = "still stands" if kept.passed else "is withdrawn, since this run shows it to be wrong"
            progress(f"The pass of the last full gate {fate}")
    return verdict


def current_plan(install: Install) -> GatePlan:
    """What `gate_stage` would run, as things stand. It takes no lock and stages nothing."""
    stage = Upgrades(install.home).pending
    return staged_plan(stage) if stage and stage.rehearsals else live_plan(install)


def _brought_up_to_date(stage: Stage, progress: Progress) -> Stage:
    if not stage.carry.conflict:
        continue_staging(stage, (), Choices(), progress)
    if stage.carry.conflict:
        raise NeedsOperator("the stage has a conflict; resolve it, then run `hermes-belay upgrade continue`")
    return stage
