"""What the gate is asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

Rekey = Callable[[Path, Path, Path], object]
"""Given a stopped home, the interpreter that ran it and the one that will, carries its Slack threads over."""


@dataclass(frozen=True)
class CarriedTests:
    commit: str
    """Its short id, which names the scenario. Its subject may follow."""
    baseline: Sequence[Path]
    candidate: Sequence[Path]
    names: Sequence[str] = ()
    """The test functions that are the commit's own. With none, every test in its files counts."""


@dataclass(frozen=True)
class GatePlan:
    candidate: Path
    """An interpreter, as is `baseline`."""
    baseline: Path | None = None
    plugin: Path | None = None
    """The folder of the belay plugin, which is on for both builds."""
    baseline_plugin: Path | None = None
    """Only where the baseline has another version of it."""
    config: Mapping[str, Any] | None = None
    """The operator's config.yaml. Only its harmless part is used."""
    baseline_config: Mapping[str, Any] | None = None
    other_plugins: Sequence[Path] = ()
    carried_tests: Sequence[CarriedTests] = ()
    scenario_dir: Path | None = None
    rekey: Rekey | None = None
    """Must be a module-level function, since another process calls it."""
    only: Sequence[str] = ()
    """Scenario names, suite names or shell-style patterns."""
    waivers: Mapping[str, str] = field(default_factory=dict)
    """The reason for each scenario whose failure is accepted."""
    fail_fast: bool = False
    jobs: int = 3
    timeout: float = 120
    """Seconds that a scenario waits for any one thing."""

    def selects(self, name: str) -> bool:
        return not self.only or any(matches(name, pattern) for pattern in self.only)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or name.startswith(f"{pattern.rstrip('/')}/") or fnmatchcase(name, pattern)
