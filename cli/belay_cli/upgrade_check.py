"""`hermes-belay upgrade check`. Cron mails what a job prints, so without a terminal it prints only news."""

import sys
from typing import Annotated

import typer

from belay_cli import output
from belay_cli import upgrade_options as flags
from belay_cli.error_handler import CHECK_FAILED
from belay_cli.options import Checkout, Home, Json, Python, Verbose, resolve_home
from belay_upgrade.install import root_home

_BUSY = "Another hermes-belay command is at work on this install, so this check was left out."
Fresh = Annotated[
    bool,
    typer.Option("--fresh", help="Try again what failed, or what you dropped, though nothing has changed."),
]


def check(
    fresh: Fresh = False,
    upstream: flags.Upstream = None,
    skip_node: flags.SkipNode = False,
    home: Home = None,
    checkout: Checkout = None,
    python: Python = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Stage and gate the newest release beside production, and say whether it is ready. Made for cron."""
    from belay_cli.progress_bar import progress_bar
    from belay_upgrade.check import run

    options = run.Options(checkout, python, upstream, skip_node, fresh)
    with progress_bar(verbose=verbose) as bar:
        found = run.check(root_home(resolve_home(home)), options, bar.step)
    result, is_new = found or (None, False)
    if as_json:
        output.print_json(
            (result.to_json() if result else {"state": "busy", "message": _BUSY}) | {"new": is_new}
        )
    elif is_new or verbose or fresh or sys.stdout.isatty():
        output.say(result.message if result else _BUSY)
    if result and result.needs_a_person:
        raise typer.Exit(CHECK_FAILED)
