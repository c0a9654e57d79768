"""Turns the options of `gate` into a plan, and saves the reports that they ask for."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import hermes_belay
from belay_cli import output
from belay_cli.options import resolve_home
from belay_regression.gate import GatePlan, Scenario, Verdict, list_scenarios, reports, run_gate
from belay_upgrade import gate_plans, gating
from belay_upgrade.config import read_config
from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install, find_install
from belay_upgrade.progress import Progress
from belay_upgrade.threads import rekey_between
from belay_upgrade.upgrades import Upgrades


@dataclass(frozen=True, kw_only=True)
class GateRequest:
    home: Path | None
    checkout: Path | None
    python: Path | None
    baseline_python: Path | None
    config: Path | None
    plugin: Path | None
    no_plugin: bool
    scenarios: Path | None
    only: Sequence[str]
    waivers: Mapping[str, str]
    fail_fast: bool
    fresh: bool
    jobs: int
    timeout: float

    def __post_init__(self) -> None:
        if self.baseline_python and not self.python:
            raise BadInput("--baseline-python needs a Hermes to compare with; add --python")
        if self.plugin and self.no_plugin:
            raise BadInput("--plugin and --no-plugin contradict each other; leave one out")
        if self.config and not self.config.expanduser().is_file():
            raise BadInput(f"there is no file {self.config}; give --config the path of a config.yaml")

    def is_about_a_stage(self) -> bool:
        return not self.python and Upgrades(self._install().home).pending is not None

    def run(self, progress: Progress) -> Verdict:
        if self.python:
            return run_gate(self._adjusted(self._plan_without_stage()), progress)
        if (self.config or self.plugin or self.no_plugin) and self.is_about_a_stage():
            raise BadInput(
                "a stage is gated with the config and the plugin that production will load; "
                "to try others, name the interpreters with --python and --baseline-python"
            )
        return gating.gate_stage(self._install(), progress, self._adjusted)

    def list_scenarios(self) -> list[Scenario]:
        plan = self._plan_without_stage() if self.python else gating.current_plan(self._install())
        return list_scenarios(self._adjusted(plan))

    def _install(self) -> Install:
        return find_install(resolve_home(self.home), self.checkout, self.python)

    def _plan_without_stage(self) -> GatePlan:
        assert self.python
        if self.home:
            return replace(gate_plans.live_plan(self._install()), baseline=self.baseline_python)
        bundled = Path(hermes_belay.__file__).parent
        named = {self.python: self.checkout.expanduser().absolute()} if self.checkout else {}
        return GatePlan(
            self.python, self.baseline_python, plugin=bundled, rekey=rekey_between, checkouts=named
        )

    def _adjusted(self, plan: GatePlan) -> GatePlan:
        if self.config:
            plan = replace(plan, config=read_config(self.config.expanduser()), baseline_config=plan.config)
        if self.plugin:
            plan = replace(plan, plugin=self.plugin.expanduser(), baseline_plugin=plan.plugin)
        return replace(
            plan,
            plugin=None if self.no_plugin else plan.plugin,
            scenario_dir=self.scenarios.expanduser() if self.scenarios else plan.scenario_dir,
            only=self.only,
            waivers=self.waivers,
            fail_fast=self.fail_fast,
            kept_results=plan.kept_results or _cache_folder(),
            fresh=self.fresh,
            jobs=self.jobs,
            timeout=self.timeout,
        )


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "hermes-belay"


def parse_waivers(texts: Iterable[str]) -> dict[str, str]:
    """A commit may be named by its id alone, short or whole."""
    waivers = {}
    for text in texts:
        name, _, reason = (part.strip() for part in text.partition("="))
        if not reason:
            raise BadInput(f"the waiver of {name} has no reason; write it as '{name}=why this is acceptable'")
        sha = re.fullmatch(r"(?:commit/)?([0-9a-f]{10})[0-9a-f]*", name.lower())
        waivers[f"commit/{sha[1]}" if sha else name] = reason
    return waivers


@dataclass(frozen=True)
class ReportFiles:
    junit: Path | None
    markdown: Path | None

    def __post_init__(self) -> None:
        """Finding out after the run would cost the operator minutes."""
        for path in (each.expanduser() for each in (self.junit, self.markdown) if each):
            if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise BadInput(f"cannot write {path}; name a file in a writable folder")

    def save(self, verdict: Verdict) -> None:
        for path, render in ((self.junit, reports.junit), (self.markdown, reports.markdown)):
            if path:
                output.save(path, render(verdict).encode(), 0o644)
