"""The marks that say how much a scenario's failure weighs."""

import pytest
from packaging.specifiers import SpecifierSet

from belay_regression.hermes import Hermes

MARKERS = (
    "advisory: a failure is listed, but never fails the gate",
    "no_worse: a failure fails the gate unless the baseline fails too",
    "known_failure(versions, reason): stock Hermes fails this in the versions of a specifier such as '<0.19'",
)


def declared_failure(item: pytest.Item, hermes: Hermes) -> str:
    """The reason why this version is known to fail the scenario, if it is."""
    for marker in item.iter_markers("known_failure"):
        versions, reason = _arguments(*marker.args, **marker.kwargs)
        if SpecifierSet(versions).contains(hermes.version, prereleases=True):
            return reason
    return ""


def _arguments(versions: str, reason: str) -> tuple[str, str]:
    return versions, reason
