"""The installs that can be upgraded in place."""

from pathlib import Path

from belay_upgrade.errors import BadInput
from belay_upgrade.install import Install
from belay_upgrade.install.lock import require_owner
from belay_upgrade.install.venv import HERMES, editable_source, installed, venv_of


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
    venv = venv_of(install.python)
    if venv is None or venv.is_symlink() or venv.parent.resolve() != checkout.resolve():
        raise BadInput(
            f"the environment of {install.python} is not a folder directly inside {checkout}, and "
            f"hermes-belay switches no other kind; make one at {checkout / 'venv'}, as the installer does"
        )
    dist = installed(venv).get(HERMES)
    source = editable_source(dist) if dist else None
    if source is None or source.resolve() != checkout.resolve():
        raise BadInput(
            f"{venv} runs Hermes from {source or 'a packaged copy'}, not from {checkout}; "
            f"repair it with `uv pip install --python {install.python} -e {checkout}`"
        )
