"""`requests list`, `show` and `cancel`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from belay_cli import filter_options as only
from belay_cli import options, output
from belay_cli.request_view import headline, show_request, show_requests

if TYPE_CHECKING:
    from hermes_belay.insight.requests import Requests

RequestId = Annotated[str, typer.Argument(metavar="ID", help="The request's id, or how it begins.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="See and cancel open requests, with their budgets.")
    group.command("list", epilog="Example: hermes-belay requests list --all")(list_requests)
    group.command(epilog="Example: hermes-belay requests show 4916b2")(show)
    group.command(epilog="Example: hermes-belay requests cancel 4916b2 --yes")(cancel)
    app.add_typer(group, name="requests")


def list_requests(
    closed_too: Annotated[bool, typer.Option("--all", help="Also those that are over.")] = False,
    limit: Annotated[int, typer.Option("--limit", min=0, max=10**9, help="At most so many; 0 is all.")] = 50,
    profile: only.Profiles = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """List the requests that are running, about to continue, or waiting for a person."""
    with _requests(home) as requests:
        profiles = only.profile_filter(options.resolve_home(home), profile)
        found = requests.listed(profiles, limit, closed_too=closed_too)
    if as_json:
        output.print_json({"requests": found})
    else:
        show_requests(found, closed_too=closed_too)


def show(request_id: RequestId, home: options.Home = None, as_json: options.Json = False) -> None:
    """Show one request's budget and checkpoints."""
    with _requests(home) as requests:
        request = requests.summary(requests.named(request_id))
    if as_json:
        output.print_json(request)
    else:
        show_request(request)


def cancel(
    request_id: RequestId, yes: options.Yes = False, home: options.Home = None, as_json: options.Json = False
) -> None:
    """End a request, with its subagents, workers and phases. Its thread gets a report."""
    from belay_upgrade.install import root_home
    from belay_upgrade.install.lock import require_owner

    require_owner(root_home(options.resolve_home(home)))
    with _requests(home) as requests:
        row = requests.named(request_id)
        output.confirm([f"This ends {headline(requests.summary(row))}."], yes=yes)
        requests.cancel(row)
        request = requests.summary(row)
    if as_json:
        output.print_json(request)
    elif request["running_turns"]:
        output.say(
            f"Cancelled. It is being interrupted; `hermes-belay requests show {row.id}` shows its end."
        )
    else:
        output.say("Cancelled. Nothing of it is running, and it will make no more model calls.")


@contextmanager
def _requests(home: Path | None) -> "Iterator[Requests]":
    from belay_upgrade.install import root_home
    from hermes_belay.insight.requests import Requests
    from hermes_belay.store.reader import reading

    root = root_home(options.resolve_home(home))
    with reading(root) as db:
        yield Requests(db, root)
