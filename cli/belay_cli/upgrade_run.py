"""Takes `upgrade run` and `upgrade continue` from a stage through the gate to the cutover."""

import sys
from dataclasses import dataclass, replace
from typing import Any

from belay_cli import output, upgrade_inputs, upgrade_view
from belay_cli.progress_bar import progress_bar
from belay_upgrade import gating, operations
from belay_upgrade.staging.review import review
from belay_upgrade.staging.stage import Stage


@dataclass(frozen=True, kw_only=True)
class Manner:
    yes: bool
    accept_adapted: bool
    verbose: bool
    as_json: bool


def go_on(stage: Stage, manner: Manner) -> dict[str, Any]:
    """Stops short of the cutover if there is nobody to ask."""
    assert stage.run
    document = gate(stage, None, manner)
    if not (manner.yes or sys.stdin.isatty()):
        return ready(stage, document, manner)
    control, timeouts = upgrade_inputs.control_of(stage.run), stage.run.timeouts
    switching = upgrade_inputs.switching(
        control, timeouts, yes=manner.yes, accept_adapted=manner.accept_adapted
    )
    upgrade = operations.cutover(stage.install.home, switching, output.progress)
    return upgrade_view.report_switch(upgrade, as_json=manner.as_json, earlier=document)


def gate(stage: Stage, waivers: dict[str, str] | None, manner: Manner) -> dict[str, Any]:
    """Without `waivers`, those that the stage has kept are used."""
    as_json, verbose = manner.as_json, manner.verbose
    document = upgrade_view.report_stage(stage, as_json=as_json, verbose=verbose, goes_on=True)
    waived = waivers or operations.take_waivers(stage)
    with progress_bar(verbose=verbose or as_json) as bar:
        verdict = gating.gate_stage(
            stage.install, bar.gate_step, lambda plan: replace(plan, waivers=waived), reuse_pass=True
        )
    return upgrade_view.report_gate(verdict, document, as_json=as_json, verbose=verbose)


def ready(stage: Stage, document: dict[str, Any], manner: Manner) -> dict[str, Any]:
    if not manner.as_json:
        for line in review(stage):
            output.say(line)
        output.say("Ready; production is untouched. Next: `hermes-belay upgrade cutover`.", "bold")
    return document | {"state": "ready"}
