"""An install laid out as Hermes's installer does it, with three commits of the operator's on top."""

import sys
from pathlib import Path

from belay_upgrade import carry
from belay_upgrade.demo.upstream import OLD, TAGS, git
from belay_upgrade.environment.build import build_venv
from belay_upgrade.environment.inventory import Inventory
from belay_upgrade.install.venv import python_of


def make_install(home: Path, upstream: Path, *, tag: str = TAGS[OLD]) -> Path:
    """A shallow clone of main in the home, with an editable venv. Returns its interpreter."""
    checkout = home / "hermes-agent"
    checkout.mkdir(parents=True)
    git(checkout, "init", "--initial-branch=main")
    git(checkout, "remote", "add", "--track", "main", "origin", upstream.as_uri())
    git(checkout, "fetch", "--depth=1", "--no-tags", "origin", f"refs/tags/{tag}")
    git(checkout, "update-ref", "refs/remotes/origin/main", "FETCH_HEAD^{commit}")
    git(checkout, "checkout", "-B", "main", "--track", "origin/main")
    carry.apply_series(checkout, carry.series_dir())
    inventory = Inventory(extras=["mcp", "slack"], added=[])
    build_venv(checkout, checkout / "venv", Path(sys.executable).resolve(), inventory, lambda _: None)
    return python_of(checkout / "venv")
