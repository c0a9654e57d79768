"""What one scenario process is told about its run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from belay_regression.gate.plan import GatePlan
from belay_regression.gate.scoreboard import BASELINE
from belay_regression.hermes import Hermes

JOB_VARIABLE = "BELAY_GATE_JOB"


@dataclass(frozen=True)
class Job:
    plan: GatePlan
    hermes: Hermes
    baseline: Hermes | None
    config: dict[str, Any]
    """The operator's config for this build, made harmless. The rest never leaves the gate's process."""
    api_mode: str
    is_candidate: bool

    @classmethod
    def of(cls, plan: GatePlan, builds: Mapping[str, Hermes], side: str) -> "Job":
        from belay_regression.gate.harmless import api_mode_of, harmless  # Loads aiohttp, which is slow.

        own = side == BASELINE and plan.baseline_config is not None
        config = (plan.baseline_config if own else plan.config) or {}
        plugin = plan.plugin and ((side == BASELINE and plan.baseline_plugin) or plan.plugin)
        shareable = replace(
            plan,
            config=None,
            baseline_config=None,
            plugin=plugin and plugin.absolute(),
            other_plugins=[folder.absolute() for folder in plan.other_plugins],
        )
        own_setup = harmless(config), api_mode_of(config)
        return cls(shareable, builds[side], builds.get(BASELINE), *own_setup, is_candidate=side != BASELINE)
