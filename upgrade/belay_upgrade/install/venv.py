"""Reads what a virtual environment holds from its files, since it may be too broken to run."""

import json
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from belay_upgrade.errors import NeedsOperator

HERMES = "hermes-agent"
_MAIN = "hermes_cli.main"


def python_of(venv: Path) -> Path:
    return venv / "bin" / "python"


def venv_of(python: Path) -> Path | None:
    """Symlinks are not followed: a venv's interpreter links to the system's."""
    venv = python.parent.parent
    return venv if (venv / "pyvenv.cfg").is_file() else None


def installed(venv: Path) -> dict[str, Distribution]:
    found = ((dist.name, dist) for dist in distributions(path=_site_packages(venv)))
    return {canonicalize_name(name): dist for name, dist in found if name}


def package_in(venv: Path, name: str) -> Distribution | None:
    """It spares the tenth of a second that `installed` takes to parse every package's metadata."""
    return next((dist for dist in distributions(name=name, path=_site_packages(venv)) if dist.name), None)


def hermes_package(venv: Path) -> Distribution:
    if not (package := package_in(venv, HERMES)):
        raise NeedsOperator(f"{venv} has no {HERMES} package; install it there, and stage again")
    return package


def _site_packages(venv: Path) -> list[str]:
    return [str(path) for path in venv.glob("lib/python*/site-packages")]


def hermes_distribution(venv: Path) -> Distribution | None:
    """Third parties publish Hermes under names of their own."""
    return package_in(venv, HERMES) or next(filter(_starts_hermes, installed(venv).values()), None)


def _starts_hermes(dist: Distribution) -> bool:
    return any(entry.module == _MAIN for entry in dist.entry_points)


def direct_url(dist: Distribution) -> dict[str, Any]:
    """Returns where a package came from (PEP 610), or nothing for a package from an index."""
    origin: dict[str, Any] = json.loads(dist.read_text("direct_url.json") or "{}")
    return origin


def editable_source(dist: Distribution) -> Path | None:
    origin = direct_url(dist)
    if not origin.get("dir_info", {}).get("editable"):
        return None
    return Path(url2pathname(urlparse(origin["url"]).path))
