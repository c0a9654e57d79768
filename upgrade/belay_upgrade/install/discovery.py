"""Finds the Hermes that serves a home."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from belay_upgrade.errors import BadInput
from belay_upgrade.install.gateway import running_gateway
from belay_upgrade.install.home import Profile, belay_dir, find_profiles, root_home
from belay_upgrade.install.pm_records import (
    PM_SOURCE,
    ROOT_CHECKOUT,
    PmRecords,
    checkout_behind,
    likely_checkouts,
)
from belay_upgrade.install.snippet import run_snippet
from belay_upgrade.install.venv import (
    HERMES,
    editable_source,
    hermes_distribution,
    python_of,
    venv_of,
)
from belay_upgrade.install.version import source_version, stamped_version

_LAUNCHER_TARGET = re.compile(r"""^(?:#!|'*exec'? +["']?)(/.+?)/bin/(?:hermes|python[\d.]*)\b""", re.M)
_LAUNCHER_BYTES = 4096


class NoHermes(BadInput):
    """The home may be a container's volume, or belong to another packaged install."""


@dataclass(frozen=True)
class Install:
    home: Path
    """This is the root home, also when a profile's was asked for."""
    python: Path
    checkout: Path | None
    """There is no checkout when Hermes was installed as a package."""
    version: str

    @property
    def profiles(self) -> list[Profile]:
        return find_profiles(self.home)

    @property
    def belay_dir(self) -> Path:
        return belay_dir(self.home)


def find_install(home: Path, checkout: Path | None = None, python: Path | None = None) -> Install:
    root = root_home(home)
    checkout = checkout.expanduser().absolute() if checkout else None
    if checkout and source_version(checkout) is None:
        raise BadInput(f"{checkout} is not a Hermes checkout (no pyproject.toml of {HERMES}); fix --checkout")
    python = python.expanduser().absolute() if python else _find_python(root, checkout)
    if not (python.is_file() and os.access(python, os.X_OK)):
        raise BadInput(f"there is no interpreter at {python}; name Hermes's with --python")
    source, packaged_version = _hermes_in(python)
    checkout = checkout or checkout_behind(python) or source
    return Install(root, python, checkout, (checkout and source_version(checkout)) or packaged_version)


def checkout_in(home: Path) -> Path | None:
    """This needs no environment, so it looks only where the installer puts a checkout."""
    return next((each for each in likely_checkouts(root_home(home)) if (each / ".git").exists()), None)


def _hermes_in(python: Path) -> tuple[Path | None, str]:
    venv = venv_of(python)
    if venv and (dist := hermes_distribution(venv)):
        return editable_source(dist), stamped_version(Path(str(dist.locate_file("")))) or dist.version
    code = "import hermes_cli; result = [hermes_cli.__file__, hermes_cli.__version__]"
    file, version = run_snippet(python, code)
    source = Path(file).parent.parent
    return (source if source_version(source) else None), version


def _find_python(root: Path, checkout: Path | None) -> Path:
    selected = [_selected_venv(root, each) for each in ([checkout] if checkout else likely_checkouts(root))]
    others = _venvs_in(checkout) if checkout else _likely_venvs(root)
    for venv in chain(filter(None, selected), others):
        if python_of(venv).exists() and hermes_distribution(venv):
            return python_of(venv)
    raise NoHermes(f"found no Hermes environment for {checkout or root}; name it with --checkout or --python")


def _selected_venv(root: Path, checkout: Path) -> Path | None:
    """The record outlives a return by hand to a release that has its venv inside the checkout."""
    has_gone_back = not (checkout / PM_SOURCE).exists() and any(map(Path.exists, _venvs_in(checkout)))
    return None if has_gone_back else PmRecords(root, checkout).venv


def _likely_venvs(root: Path) -> Iterator[Path]:
    for profile in find_profiles(root):
        if (gateway := running_gateway(profile.home)) and gateway.command:
            if venv := venv_of(Path(gateway.command[0])):
                yield venv
            yield from _venvs_in(gateway.script.parent.parent)
    for checkout in list(likely_checkouts(root))[:-1]:
        yield from _venvs_in(checkout)
    for launcher in (shutil.which("hermes"), Path.home() / ".local/bin/hermes"):
        if launcher and Path(launcher).is_file():
            yield from _launched_venvs(Path(launcher))
    yield from _venvs_in(ROOT_CHECKOUT)


def _venvs_in(checkout: Path) -> list[Path]:
    return [checkout / "venv", checkout / ".venv"] if checkout.is_absolute() else []


def _launched_venvs(launcher: Path) -> list[Path]:
    """The installer's launcher is a shell shim; pip's and uv's name their interpreter."""
    with launcher.open(errors="replace") as script:
        return [Path(venv) for venv in _LAUNCHER_TARGET.findall(script.read(_LAUNCHER_BYTES))]
