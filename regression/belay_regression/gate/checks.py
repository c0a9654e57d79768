"""Refuses a plan that cannot mean what its author wanted, before anything is run."""

import difflib
from collections.abc import Sequence

from belay_regression.errors import BadInput
from belay_regression.gate.plan import GatePlan, matches


def check_paths(plan: GatePlan) -> None:
    if plan.plugin and not (plan.plugin / "plugin.yaml").is_file():
        raise BadInput(f"{plan.plugin} has no plugin.yaml; give the folder of the belay plugin")
    for folder in filter(None, (plan.scenario_dir, *plan.other_plugins)):
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder; check the path")
    for file in (file for tests in plan.carried_tests for file in (*tests.baseline, *tests.candidate)):
        if not file.is_file():
            raise BadInput(f"the carried test {file} is missing; stage the upgrade again")


def check_names(plan: GatePlan, names: Sequence[str]) -> None:
    for name in {name for name in names if names.count(name) > 1}:
        raise BadInput(f"two scenarios are called {name}; rename one")
    for pattern in plan.only:
        if not any(matches(name, pattern) for name in names):
            raise BadInput(f"no scenario matches {pattern!r}; {_way_out(pattern, names)}")
    for name, reason in plan.waivers.items():
        if name not in names:
            raise BadInput(f"there is no scenario {name!r} to waive; {_way_out(name, names)}")
        if not reason.strip():
            raise BadInput(f"the waiver of {name} has no reason; write it as '{name}=why this is acceptable'")


def _way_out(wanted: str, names: Sequence[str]) -> str:
    close = [name for name in names if wanted and wanted in name] or difflib.get_close_matches(
        wanted, names, n=1
    )
    return f"did you mean {close[0]}?" if close else "`hermes-belay gate --list` shows them all"
