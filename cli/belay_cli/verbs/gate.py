"""`hermes-belay gate`."""

from pathlib import Path
from typing import Annotated

import typer

from belay_cli import gate_options as flags
from belay_cli import output
from belay_cli.options import Checkout, Json


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay gate --markdown verdict.md")(gate)


def gate(
    python: flags.Candidate = None,
    baseline_python: flags.Baseline = None,
    config: flags.Config = None,
    plugin: flags.Plugin = None,
    no_plugin: flags.NoPlugin = False,
    scenarios: flags.Scenarios = None,
    only: flags.Only = None,
    waivers: flags.Waivers = None,
    fail_fast: flags.FailFast = False,
    jobs: flags.Jobs = 3,
    timeout: flags.Timeout = 120,
    junit: flags.Junit = None,
    markdown: flags.Markdown = None,
    list_only: Annotated[bool, typer.Option("--list", help="Show the scenarios and run none.")] = False,
    home: Annotated[
        Path | None,
        typer.Option(
            "--home",
            help="The Hermes home. Default: $HERMES_HOME, then ~/.hermes; with --python, none.",
        ),
    ] = None,
    checkout: Checkout = None,
    as_json: Json = False,
) -> None:
    """Decide whether a build may go live, by running real gateways, old beside new. Exits 1 if not.

    By default the staged upgrade runs against the live Hermes. With --python it needs no install.
    """
    from belay_cli import gate_view
    from belay_cli.gate_files import ReportFiles
    from belay_cli.gate_request import GateRequest, parse_waivers

    request = GateRequest(
        home=home,
        checkout=checkout,
        python=python,
        baseline_python=baseline_python,
        config=config,
        plugin=plugin,
        no_plugin=no_plugin,
        scenarios=scenarios,
        only=only or (),
        waivers=parse_waivers(waivers or ()),
        fail_fast=fail_fast,
        jobs=jobs,
        timeout=timeout,
    )
    if list_only:
        gate_view.show_list(request.list_scenarios(), as_json=as_json)
        return
    files = ReportFiles(junit, markdown)
    staged = request.is_about_a_stage()
    verdict = request.run(output.progress)
    files.save(verdict)
    if as_json:
        output.print_json(verdict.to_json())
    else:
        gate_view.show(verdict)
        output.say(gate_view.next_step(verdict, staged=staged))
    if not verdict.passed:
        raise typer.Exit(1)
