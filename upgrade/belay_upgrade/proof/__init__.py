"""Shows whether a carried commit does its job, by playing its scenario with and without it on both builds."""

from importlib.resources import files

from belay_regression.gate import Proof
from belay_upgrade.proof.keeping import keep_scenario
from belay_upgrade.proof.prover import Prover, prove, proving
from belay_upgrade.proof.table import Build, Play, ProofResult

__all__ = [
    "Build",
    "Play",
    "Proof",
    "ProofResult",
    "Prover",
    "keep_scenario",
    "prove",
    "proving",
    "scenario_guide",
]


def scenario_guide() -> str:
    """The manual's page on scenarios. In the source tree, this package has a link to it."""
    return files(__name__).joinpath("scenarios.md").read_text(encoding="utf-8")
