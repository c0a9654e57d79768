"""Refuses an install that is laid out in a way that cannot be switched."""

from pathlib import Path

from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install
from belay_upgrade.install.lock import require_owner
from belay_upgrade.install.pm_records import LAUNCHER, PmRecords, is_pms, require_usual_places
from belay_upgrade.install.venv import HERMES, editable_source, package_in, venv_of

_UNFINISHED = ("source-completion-pending", "publication.json", ".repair-incomplete")


def require_checkout(install: Install) -> Path:
    if install.checkout is None or not (install.checkout / ".git").exists():
        raise BadInput(
            f"the Hermes of {install.python} is not a git checkout, so there is nothing to carry or switch; "
            "upgrade it with the tool that installed it, and compare with `hermes-belay gate --python`"
        )
    return install.checkout


def require_known_layout(install: Install) -> None:
    checkout = require_checkout(install)
    require_owner(checkout)
    if (install.home / ".managed").exists():
        raise BadInput(f"{install.home}/.managed says that a package manager owns the install; use that")
    if is_pms(install.python):
        _require_selected(install.python, PmRecords(install.home, checkout))
    else:
        _require_inner_venv(install.python, checkout)


def _require_selected(python: Path, records: PmRecords) -> None:
    if not (records.venv and records.venv.resolve() == python.parent.parent.resolve()):
        raise BadInput(f"{records.checkout} does not use the environment of {python}; leave out --python")
    require_usual_places(records)
    if any((records.folder / name).exists() for name in _UNFINISHED):
        raise BadInput("Hermes has not finished an update of its own; any `hermes` command finishes it")
    if not ((records.checkout / LAUNCHER).is_file() and "python" in records.tools):
        raise BadInput(
            f"{records.checkout} has no launcher, or no Python; run `python3 -m pm.cli install` there"
        )


def _require_inner_venv(python: Path, checkout: Path) -> None:
    venv = venv_of(python)
    if venv is None or venv.is_symlink() or venv.parent.resolve() != checkout.resolve():
        raise BadInput(
            f"the environment of {python} is not a folder directly inside {checkout}, and "
            f"hermes-belay switches no other kind; make one at {checkout / 'venv'}, as the installer does"
        )
    dist = package_in(venv, HERMES)
    source = editable_source(dist) if dist else None
    if source is None or source.resolve() != checkout.resolve():
        raise BadInput(
            f"{venv} runs Hermes from {source or 'a packaged copy'}, not from {checkout}; "
            f"repair it with `uv pip install --python {python} -e {checkout}`"
        )
