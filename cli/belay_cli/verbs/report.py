"""The `report` verb writes the dashboard as a file."""

from pathlib import Path
from typing import Annotated

import typer

from belay_cli import options, output
from belay_cli.output import counted


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay report --html belay.html --since 30d")(report)


def report(
    file: Annotated[Path, typer.Option("--html", help="The file to write.")],
    platform: options.Platform = None,
    since: options.Since = None,
    until: options.Until = None,
    session: options.Session = None,
    profile: options.Profiles = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Write the dashboard as one file that works offline. Without the plugin it shows Hermes's history."""
    from belay_upgrade.config.reading import configured_allowance
    from belay_upgrade.install import root_home
    from hermes_belay.dashboard import views
    from hermes_belay.dashboard.report import render_report
    from hermes_belay.errors import BadInput
    from hermes_belay.insight.selection import Selection
    from hermes_belay.store import names

    folder = options.resolve_home(home)
    homes, selection = (
        options.profile_homes(folder, profile),
        Selection.parse(platform, since, until, session),
    )
    scope = root_home(folder), selection, options.profile_filter(folder, profile)
    recorded, requests = views.recorded_view(*scope), views.requests_view(*scope)
    try:
        history = views.history_view(
            homes,
            selection,
            configured_allowance(next(iter(homes.values()))),
            names.in_home(root_home(folder)),
        )
    except BadInput as error:
        if not recorded["turns"]:
            raise
        output.progress(f"warning: {error}")
        history = views.failed_view("history", error)
    counts = {"recorded_turns": recorded["turns"], "history_turns": history.get("turns", 0)}
    filters = {"--platform": platform, "--since": since, "--until": until, "--session": session}
    given = [f"{name} {value}" for name, value in filters.items() if value]
    given += [f"--profile {name}" for name in profile or ()]
    mismatch = ""
    if given and not (any(counts.values()) or requests["total"]):
        known = sorted({*requests["platforms"], *history.get("platforms", ())})
        mismatch = f"Nothing matches {' '.join(given)}."
        if platform and known and selection.platform not in known:
            mismatch += f" The platforms here are {', '.join(known)}."
    page = {"recorded": recorded, "history": history, "requests": requests, "mismatch": {"text": mismatch}}
    output.save(file, render_report(page | {"upgrade": views.upgrade_line(root_home(folder))}).encode())
    if as_json:
        output.print_json({"file": file.absolute(), **counts, "requests": requests["total"]})
    elif mismatch:
        output.say(f"{mismatch} Wrote {file}, which says so.")
    else:
        sources = (
            f"{counted(counts['recorded_turns'], 'recorded turn')}, {counts['history_turns']:,} from history"
        )
        output.say(f"Wrote {file} ({sources}). Open it in a browser.")
