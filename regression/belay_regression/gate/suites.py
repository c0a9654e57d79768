"""Which folders of scenarios a plan calls for."""

from dataclasses import dataclass
from pathlib import Path

from belay_regression.gate.plan import GatePlan

SCENARIOS = Path(__file__).parent.parent / "scenarios"
_CHECKOUT_SUITES = ("carried", "upstream")


@dataclass(frozen=True)
class Batch:
    """Folders that one process runs, so that they can share a gateway."""

    root: Path
    folders: tuple[Path, ...]
    on_baseline: bool = True

    @property
    def suites(self) -> set[str]:
        return {folder.name for folder in self.folders} if self.root == SCENARIOS else {"own"}


def batches(plan: GatePlan) -> list[Batch]:
    """The longest first."""
    absent = left_out(plan)
    suites = {
        folder.name: folder for folder in sorted(SCENARIOS.glob("[a-z]*/")) if folder.name not in absent
    }
    # The Slack suite is quick and basic, so a broken build shows at once.
    shared = [suites.pop("slack"), *(suites.pop(name) for name in list(suites) if name != "state")]
    found = [Batch(SCENARIOS, tuple(shared))]
    if plan.scenario_dir:
        found.append(Batch(plan.scenario_dir.absolute(), (plan.scenario_dir.absolute(),)))
    if "state" in suites:
        found.append(Batch(SCENARIOS, (suites["state"],), on_baseline=False))
    return _needed(found, plan)


def _needed(found: list[Batch], plan: GatePlan) -> list[Batch]:
    """Even listing a batch takes seconds. A name that does not begin with a suite may be anywhere."""
    named = {name.partition("/")[0] for name in (*plan.only, *plan.waivers)} - set(_CHECKOUT_SUITES)
    if not plan.only or not named <= {suite for batch in found for suite in batch.suites}:
        return found
    return [batch for batch in found if named & batch.suites]


def left_out(plan: GatePlan) -> dict[str, str]:
    needs = {
        "plugin": (plan.plugin, "no plugin was given"),
        "state": (plan.baseline, "there is no baseline to begin a thread on"),
        "setup": (plan.config is not None or plan.other_plugins, "no config or other plugin was given"),
    }
    return {suite: reason for suite, (given, reason) in needs.items() if not given}
