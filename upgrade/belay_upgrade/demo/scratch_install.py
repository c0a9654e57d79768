"""An install laid out as Hermes's installer does it, with three commits of the operator's on top."""

import subprocess
import sys
from pathlib import Path

from belay_regression.sandbox import Bot
from belay_upgrade import carry
from belay_upgrade.demo.upstream import OLD, TAGS, git
from belay_upgrade.environment.build import build_venv
from belay_upgrade.environment.inventory import Inventory
from belay_upgrade.errors import BadInput
from belay_upgrade.install.venv import python_of
from belay_upgrade.programs import ProgramFailed


def make_install(home: Path, upstream: Path) -> Path:
    """A shallow clone of main in the home, with an editable venv. Returns its interpreter."""
    checkout = home / "hermes-agent"
    checkout.mkdir(parents=True)
    git(checkout, "init", "--initial-branch=main")
    git(checkout, "remote", "add", "--track", "main", "origin", upstream.as_uri())
    git(checkout, "fetch", "--depth=1", "--no-tags", "origin", f"refs/tags/{TAGS[OLD]}")
    git(checkout, "update-ref", "refs/remotes/origin/main", "FETCH_HEAD^{commit}")
    git(checkout, "checkout", "-B", "main", "--track", "origin/main")
    carry.apply_series(checkout, carry.series_dir())
    inventory = Inventory(extras=["mcp", "slack"], added=[])
    try:
        build_venv(checkout, checkout / "venv", Path(sys.executable).resolve(), inventory, lambda _: None)
    except ProgramFailed as failure:
        raise BadInput(f"cannot install Hermes {OLD} ({failure}); check the package index") from None
    return python_of(checkout / "venv")


def start_by_hand(bot: Bot) -> None:
    """As with nohup, so that the gateway is nobody's child. Closing the sandbox ends it all the same."""
    command = bot.sandbox.command(*(["--profile", bot.profile] if bot.profile else []), "gateway", "run")
    with (bot.home.path / "nohup.out").open("ab") as log:
        subprocess.run(
            ["sh", "-c", '"$@" &', "sh", *command],
            env=bot.env,
            cwd=bot.sandbox.workdir,
            stdout=log,
            stderr=log,
            start_new_session=True,
            check=True,
        )
    bot.wait_ready()
