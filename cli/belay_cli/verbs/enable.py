"""`enable` and `disable`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from belay_cli import options, output
from belay_cli.options import Profiles

if TYPE_CHECKING:
    from belay_upgrade.enable import Outcome, Plan

Mode = Annotated[
    str | None,
    typer.Option(
        "--mode",
        metavar="observe|advise|enforce",
        help="observe only records; advise adds notes to the model; enforce also refuses and ends. "
        "Default: the configured mode, else enforce.",
    ),
]


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay enable --mode observe")(enable)
    app.command(epilog="Example: hermes-belay disable --profile support")(disable)


def enable(
    mode: Mode = None,
    profile: Profiles = None,
    home: options.Home = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Copy the plugin into the Hermes home and switch it on. Run it again to update the copy."""
    from belay_upgrade.enable import plan_enable

    outcomes = _carry_out(plan_enable(options.resolve_home(home), mode, profile or ()), yes, as_json)
    if not as_json:
        for outcome in outcomes:
            _show(outcome, f"enabled, mode {outcome.mode}")
        output.say("Next: `hermes-belay doctor` checks that the gateway has loaded it.")


def disable(
    profile: Profiles = None,
    home: options.Home = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Switch the plugin off, end its open requests and tell their threads. Settings and records stay."""
    from belay_upgrade.enable import plan_disable

    outcomes = _carry_out(plan_disable(options.resolve_home(home), profile or ()), yes, as_json)
    if not as_json:
        for outcome in outcomes:
            _show(outcome, "disabled")
        output.say("Settings and recorded turns are kept; `hermes-belay enable` switches it on again.")
    if any(request.not_told_because for outcome in outcomes for request in outcome.ended_requests):
        raise typer.Exit(1)


def _carry_out(plan: "Plan", yes: bool, as_json: bool) -> list["Outcome"]:
    if description := plan.describe():
        output.confirm(description, yes=yes)
    outcomes = plan.apply()
    if as_json:
        restart_needed = any(outcome.restart_command for outcome in outcomes)
        output.print_json({"profiles": [*map(asdict, outcomes)], "restart_needed": restart_needed})
    return outcomes


def _show(outcome: "Outcome", state: str) -> None:
    output.say(f"Profile {outcome.profile}: {'' if outcome.changed else 'already '}{state}.", "green")
    for warning in outcome.warnings:
        output.say(f"  Warning: {warning}", "yellow")
    for request in outcome.ended_requests:
        if why := request.not_told_because:
            output.say(f"  Ended request {request.id}. Tell {request.place} yourself ({why}).", "yellow")
        else:
            output.say(f"  Ended request {request.id}, and told {request.place}")
    if outcome.backup:
        output.say(f"  The old config is saved as {outcome.backup}")
    if outcome.restart_command:
        output.say(f"  Its gateway needs a restart for this: {outcome.restart_command}", "yellow")
    elif outcome.changed and outcome.gateway_running:
        output.say("  This applies from the next turn, with no restart.")
    elif outcome.changed:
        output.say("  Its gateway is not running; this takes effect when you start it.")
