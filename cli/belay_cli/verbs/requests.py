"""The `requests` verbs list, show and cancel requests."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from belay_cli import options, output

if TYPE_CHECKING:
    from hermes_belay.insight.requests import Requests

RequestId = Annotated[str, typer.Argument(metavar="ID", help="The request's id, or how it begins.")]
Request = Mapping[str, Any]
_TITLE_WIDTH = 40
_LINKS = {"continues": "Continues", "part_of": "Written during", "continued_in": "Went on in"}


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="See and cancel open requests, with their budgets.")
    group.command("list", epilog="Example: hermes-belay requests list --all")(list_requests)
    group.command(epilog="Example: hermes-belay requests show 4916b2")(show)
    group.command(epilog="Example: hermes-belay requests cancel 4916b2 --yes")(cancel)
    app.add_typer(group, name="requests")


def list_requests(
    closed_too: Annotated[bool, typer.Option("--all", help="Also those that are over.")] = False,
    outcome: Annotated[
        list[str] | None,
        typer.Option("--outcome", help="Only this outcome, such as failed or not_found; can be repeated."),
    ] = None,
    search: Annotated[
        str, typer.Option("--search", help="Only those with these words in their message, sender or channel.")
    ] = "",
    limit: Annotated[int, typer.Option("--limit", min=0, max=10**9, help="At most so many; 0 is all.")] = 50,
    profile: options.Profiles = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """List the requests that are running, about to continue, or waiting for a person."""
    only = [_outcome_named(each) for each in outcome or ()]
    with _requests(home) as requests:
        profiles = options.profile_filter(options.resolve_home(home), profile)
        found = requests.listed(
            profiles, limit, closed_too=closed_too or bool(search), only=only, typed=search
        )
    if as_json:
        output.print_json({"requests": found})
    elif search and not found:
        output.say("No request matches that search.")
    elif only and not found:
        output.say("No request has that outcome.")
    else:
        show_requests(found, closed_too=closed_too)


def show(request_id: RequestId, home: options.Home = None, as_json: options.Json = False) -> None:
    """Show one request's outcome, budget and checkpoints."""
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
    with reading(root) as db, Requests(db, root) as requests:
        yield requests


def _outcome_named(typed: str) -> str:
    """Takes an outcome's name or its words."""
    from hermes_belay.errors import BadInput
    from hermes_belay.wording.outcomes import WORDS

    words = " ".join(typed.lower().replace("_", " ").replace("-", " ").split())
    for outcome, text in WORDS.items():
        if words in (outcome, text):
            return outcome
    raise BadInput(f"there is no outcome {typed!r}; use one of {', '.join(WORDS)}")


def headline(request: Request) -> str:
    place = " ".join(filter(None, (request["platform"], request["channel"])))
    facts = (f"profile {request['profile']}", place, f"began {_began(request)}", request["outcome_text"])
    return f"request {request['id']} ({'; '.join(facts)})"


def show_requests(requests: Sequence[Request], *, closed_too: bool) -> None:
    if not requests:
        output.say("No request is recorded." if closed_too else "No request is open. --all shows past ones.")
        return
    budgets = ("model_calls", "minutes", "phases", "cost")
    rows = [
        [
            *(each["id"], _began(each), each["platform"], each["outcome_text"]),
            _cut(each["title"] or ""),
            *(_used(each, name) for name in budgets),
        ]
        for each in requests
    ]
    headers = ["Request", "Began", "Platform", "Outcome", "About", "Model calls", "Minutes", "Phases", "Cost"]
    output.print_table(headers, rows)
    output.say("Next: `hermes-belay requests show ID`, or `requests cancel ID`.")


def show_request(request: Request) -> None:
    output.say(headline(request), "bold")
    facts = {
        "About": request["title"],
        "Asked by": request["asked_by"],
        "Thread": request["thread_url"],
        "Why": request["reason"],
        "Details": request["log"],
        **{label: _linked(request, request[link]) for link, label in _LINKS.items()},
    }
    for label, value in facts.items():
        if value:
            output.say(f"{label}: {value}")
    if missing := request["not_found"]:
        output.say(f"Not found: {'; '.join(missing['looking_for']) or 'what it searched for'}")
        for search in missing["searches"]:
            output.say(f'  "{search["query"]}" with {search["tool"]}{" (failed)" * search["failed"]}')
        for search in missing["refused"]:
            output.say(f'  Refused, and not run: "{search["query"]}" with {search["tool"]}')
        for attempt in missing["attempts"]:
            output.say(f"  The model says it tried: {attempt}")
    output.print_table(
        ["Budget", "Used"], [[name.replace("_", " "), _used(request, name)] for name in request["used"]]
    )
    for number, checkpoint in enumerate(request["checkpoints"], 1):
        author = "the plugin" if checkpoint["by_plugin"] else "the model"
        output.say(f"Checkpoint {number}: {checkpoint['decision']}, by {author}", "bold")
        for name in ("done", "remaining", "next_step", "evidence", "question"):
            if value := checkpoint[name]:
                output.say(
                    f"  {name.replace('_', ' ')}: {value if isinstance(value, str) else '; '.join(value)}"
                )


def _linked(request: Request, other: str | None) -> str | None:
    return other and ", ".join(filter(None, [other, request["linked_titles"][other]]))


def _began(request: Request) -> str:
    return f"{datetime.fromtimestamp(request['started_at']):%Y-%m-%d %H:%M}"


def _cut(title: str) -> str:
    """Not between words: a Japanese title, or a link, has none."""
    return title if len(title) <= _TITLE_WIDTH else f"{title[: _TITLE_WIDTH - 1]}…"


def _used(request: Request, name: str) -> str:
    used, limit = request["used"][name], request["limits"].get(f"max_{name}")
    if name == "cost":
        return f"{request['cost_text']} of ${limit:,.2f}" if limit else str(request["cost_text"])
    return f"{round(used, 1):,} of {limit:,.10g}" if limit else f"{round(used, 1):,}"
