"""Reads what a virtual environment holds from its files, since it may be too broken to run."""

import json
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

HERMES = "hermes-agent"
_MAIN = "hermes_cli.main"


def python_of(venv: Path) -> Path:
    return venv / "bin" / "python"


def venv_of(python: Path) -> Path | None:
    """Symlinks are not followed: a venv's interpreter links to the system's."""
    venv = python.parent.parent
    return venv if (venv / "pyvenv.cfg").is_file() else None


def installed(venv: Path, only: str | None = None) -> dict[str, Distribution]:
    """With `only`, the other packages' metadata is not parsed, which takes a tenth of a second."""
    folders = [str(path) for path in venv.glob("lib/python*/site-packages")]
    found = ((dist.name, dist) for dist in distributions(name=only, path=folders))
    return {canonicalize_name(name): dist for name, dist in found if name}


def hermes_distribution(venv: Path) -> Distribution | None:
    """Third parties publish Hermes under names of their own."""
    packages = (installed(venv, HERMES) or installed(venv)).items()
    return next((each for name, each in packages if name == HERMES or _starts_hermes(each)), None)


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
