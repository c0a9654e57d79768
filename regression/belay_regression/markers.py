"""The marks that say how much a scenario's failure weighs."""

import pytest
from packaging.specifiers import SpecifierSet

from belay_regression.hermes import Hermes

MARKERS = (
    "advisory: a failure is only listed, unless the baseline passes",
    "no_worse: a failure fails the gate unless the baseline fails too",
    "known_failure(versions, reason): stock Hermes fails this in the versions of a specifier such as '<0.19'",
    "needs(package): a build without this optional package of Hermes's, 'anthropic' or 'mcp', fails this",
    "reaches(subject): this fails unless it runs a line of the carried commit with that subject",
)


def declared_failure(item: pytest.Item, hermes: Hermes, baseline: Hermes | None) -> str:
    """Why this build is known to fail the scenario, if it is. To have lost a package is no excuse."""
    for marker in item.iter_markers("needs"):
        if marker.args[0] not in (*hermes.extras, *(baseline.extras if baseline else ())):
            return f"the optional package {marker.args[0]} is not installed"
    for marker in item.iter_markers("known_failure"):
        versions, reason = _arguments(*marker.args, **marker.kwargs)
        if SpecifierSet(versions).contains(hermes.version, prereleases=True):
            return reason
    return ""


def require_packages(item: pytest.Item, hermes: Hermes) -> None:
    """Without its package a scenario could only fail by a timeout."""
    for marker in item.iter_markers("needs"):
        if marker.args[0] not in hermes.extras:
            pytest.fail(f"This Hermes lacks the optional package {marker.args[0]}.", pytrace=False)


def _arguments(versions: str, reason: str) -> tuple[str, str]:
    return versions, reason
