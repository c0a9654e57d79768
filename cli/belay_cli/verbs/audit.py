"""The `audit` verb shows where the steps went."""

from typing import Annotated, Any

import typer

from belay_cli import options, output
from belay_cli.output import counted
from belay_cli.spending_view import show_notable, show_spending
from belay_cli.turn_view import show_skipped, show_turns


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay audit --platform slack --since 30d")(audit)


def audit(
    platform: options.Platform = None,
    since: options.Since = None,
    until: options.Until = None,
    session: options.Session = None,
    profile: options.Profiles = None,
    worst: Annotated[int, typer.Option("--worst", min=0, help="How many of the longest turns to show.")] = 10,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Show where steps and money went, from Hermes's own history. Needs no plugin and changes nothing."""
    from belay_upgrade.config.reading import configured_allowance, configured_prices
    from belay_upgrade.install import root_home
    from hermes_belay.insight.audit import audit as run_audit
    from hermes_belay.insight.selection import Selection
    from hermes_belay.store import names

    homes = options.profile_homes(options.resolve_home(home), profile)
    prices = {name: configured_prices(each) for name, each in homes.items()}
    result = run_audit(homes, Selection.parse(platform, since, until, session), worst, prices)
    result.spending.names = names.in_home(root_home(options.resolve_home(home)))
    figures = result.as_json(configured_allowance(next(iter(homes.values()))))
    if as_json:
        output.print_json(figures)
    elif figures["sessions"] or figures["turns"]:
        _show(figures)
    else:
        there = f" There are sessions on: {', '.join(sorted(result.platforms))}." if result.platforms else ""
        output.say(f"No session matches.{there}")
        show_skipped(result.malformed_rows)


def _show(figures: dict[str, Any]) -> None:
    show_notable(figures["spending"])
    marks = ", ".join(f"{count:,} reached {mark}" for mark, count in figures["at_least"].items())
    output.say(
        f"{counted(figures['sessions'], 'session')}, mean {figures['mean_calls']:.1f} model calls: {marks}."
    )
    steps = "median {} steps, 90% within {}, 99% within {}, longest {}".format(
        *figures["percentiles"].values()
    )
    output.say(f"{counted(figures['turns'], 'turn')}: {steps}.")
    if figures["reached"]:
        near = " and ".join(f"{count:,} used {share}" for share, count in figures["reached"].items())
        output.say(f"Of their allowance (mostly {figures['allowance']}), {near}.")
    output.say(f"Exits: {', '.join(f'{why} {count:,}' for why, count in figures['exit_reasons'].items())}.")
    show_spending(figures["spending"])
    if figures["worst_turns"]:
        output.say()
        show_turns(figures["worst_turns"], "Longest turns")
    show_skipped(figures["malformed_rows"])
    for warning in figures["warnings"]:
        output.say(f"warning: {warning}", "yellow")
    output.say()
    output.say(
        "Next: `hermes-belay replay` shows what the plugin would have done; `doctor` checks the config."
    )
