"""`hermes-belay upgrade ...`. The library is imported inside each verb, so that other verbs start fast."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from belay_cli import carry_view, output, upgrade_check
from belay_cli import upgrade_options as flags
from belay_cli.options import Checkout, Home, Json, Python, Verbose, Yes, resolve_home
from belay_upgrade.install import find_install, root_home
from belay_upgrade.waiting import Timeouts

if TYPE_CHECKING:
    from belay_upgrade.carry import Request

_STAGED = "Staged; production is untouched. Next: `hermes-belay gate`."


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True)
    examples: dict[Callable[..., None], str] = {
        upgrade_check.check: "check",
        plan: "plan --to 0.19.1",
        stage: "stage --to 0.19.1 --expect-commits 3",
        continue_: "continue",
        abort: "abort",
        status: "status --json",
        cutover: "cutover --soak 120",
        rollback: "rollback --yes",
        run: "run --to 0.19.1",
    }
    for verb, example in examples.items():
        group.command(example.split()[0], epilog=f"Example: hermes-belay upgrade {example}")(verb)
    app.add_typer(
        group,
        name="upgrade",
        help="Move to another Hermes release, with every commit and conversation.",
        epilog="Example: hermes-belay upgrade run --to latest",
    )


def plan(
    to: flags.To,
    picks: flags.Picks = None,
    no_known_fixes: flags.NoKnownFixes = False,
    with_patches: flags.WithPatches = False,
    include_dirty: flags.IncludeDirty = False,
    expect_commits: flags.ExpectCommits = None,
    upstream: flags.Upstream = None,
    base: flags.Base = None,
    assist: flags.Assist = False,
    assist_calls: flags.AssistCalls = flags.CALLS_A_COMMIT,
    home: Home = None,
    checkout: Checkout = None,
    python: Python = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Predict what becomes of each carried commit. Changes nothing."""
    from belay_cli import upgrade_assist
    from belay_cli.upgrade_inputs import checkout_of
    from belay_upgrade import carry, operations
    from belay_upgrade.carry.run import WILL_STOP
    from belay_upgrade.staging.review import left_stashes

    root = root_home(resolve_home(home))
    request = carry.Request(
        to, picks or [], with_patches, include_dirty, expect_commits, upstream, base, not no_known_fixes
    )
    helped, checkout = upgrade_assist.Assist(assist, assist_calls, yes), checkout_of(root, checkout, python)
    request = _with_release(request, root, checkout, as_json)
    planned, efforts = upgrade_assist.plan(
        checkout, root, request, helped, lambda: find_install(root, checkout, python)
    )
    planned.notes += left_stashes(planned.checkout)
    if obstacle := operations.why_not_staged(root, checkout, python, request.to):
        planned.notes.append(WILL_STOP + obstacle)
    if not as_json:
        carry_view.show(planned)
    first = "see to what would stop the staging, then " * any(n.startswith(WILL_STOP) for n in planned.notes)
    changed = "Only the proposals were saved" if planned.proposed else "Nothing was changed"
    document = planned.to_json() | {"assist": efforts}
    _finish(document, as_json, f"{changed}. Next: {first}the same with `upgrade run`.")


def stage(
    to: flags.To,
    picks: flags.Picks = None,
    no_known_fixes: flags.NoKnownFixes = False,
    with_patches: flags.WithPatches = False,
    include_dirty: flags.IncludeDirty = False,
    expect_commits: flags.ExpectCommits = None,
    upstream: flags.Upstream = None,
    base: flags.Base = None,
    assist: flags.Assist = False,
    assist_calls: flags.AssistCalls = flags.CALLS_A_COMMIT,
    accept_defaults: flags.AcceptDefaults = None,
    accept_losses: flags.AcceptLosses = None,
    slack_teams: flags.SlackTeams = None,
    skip_node: flags.SkipNode = False,
    home: Home = None,
    checkout: Checkout = None,
    python: Python = None,
    yes: Yes = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Carry the commits, build the environment and rehearse the migration, beside production."""
    from belay_cli import upgrade_assist, upgrade_inputs, upgrade_view
    from belay_upgrade import carry, operations
    from belay_upgrade.layouts import require_checkout

    request = carry.Request(
        to, picks or [], with_patches, include_dirty, expect_commits, upstream, base, not no_known_fixes
    )
    choices = upgrade_inputs.choices(accept_defaults, accept_losses, slack_teams, skip_node)
    helped = upgrade_assist.Assist(assist, assist_calls, yes)
    install = find_install(resolve_home(home), checkout, python)
    request = _with_release(request, install.home, require_checkout(install), as_json)
    staged = helped.finish(operations.stage(install, request, choices, output.progress))
    _finish(upgrade_view.report_stage(staged, as_json=as_json, verbose=verbose), as_json, _STAGED)


def continue_(
    drop: flags.Drop = None,
    picks: flags.Picks = None,
    assist: flags.Assist = False,
    assist_calls: flags.AssistCalls = flags.CALLS_A_COMMIT,
    accept_adapted: flags.AcceptAdapted = False,
    accept_defaults: flags.AcceptDefaults = None,
    accept_losses: flags.AcceptLosses = None,
    slack_teams: flags.SlackTeams = None,
    skip_node: flags.SkipNode = False,
    waivers: flags.Waivers = None,
    service: flags.ServiceKind = None,
    stop_command: flags.StopCommand = None,
    start_command: flags.StartCommand = None,
    accept: flags.Accept = False,
    home: Home = None,
    yes: Yes = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Go on from wherever an upgrade stopped. One that `run` began goes on to the gate and the cutover."""
    from belay_cli import upgrade_assist, upgrade_inputs, upgrade_run, upgrade_view
    from belay_upgrade import operations
    from belay_upgrade.install import changing

    root = root_home(resolve_home(home))
    choices = upgrade_inputs.choices(accept_defaults, accept_losses, slack_teams, skip_node)
    control = upgrade_inputs.control(service, stop_command, start_command)
    told = upgrade_inputs.run_with(control, Timeouts(), waivers)
    manner = upgrade_run.Manner(yes=yes, accept_adapted=accept_adapted, verbose=verbose, as_json=as_json)
    switching = upgrade_inputs.switching(control, Timeouts(), yes=yes)
    helped = upgrade_assist.Assist(assist, assist_calls, yes)
    with changing(root):
        if upgrade := operations.resume_switching(root, switching, output.progress, accept=accept):
            _finish(upgrade_view.report_switch(upgrade, as_json=as_json), as_json)
            return
        staged = helped.go_on(
            root,
            lambda: operations.resume_staging(root, drop or (), picks or (), choices, told, output.progress),
        )
        if operations.is_in_a_run(staged):
            _finish(upgrade_run.go_on(staged, manner), as_json)
        elif waivers:
            _finish(
                upgrade_run.ready(staged, upgrade_run.gate(staged, told.waivers, manner), manner), as_json
            )
        else:
            _finish(upgrade_view.report_stage(staged, as_json=as_json, verbose=verbose), as_json, _STAGED)


def abort(home: Home = None, as_json: Json = False) -> None:
    """Drop the staged upgrade. Production, the rescue ref and the exported patches stay."""
    from belay_upgrade import operations
    from belay_upgrade.status import status_of

    root = root_home(resolve_home(home))
    dropped = operations.abort(root)
    _finish(status_of(root), as_json, "Dropped the stage." if dropped else "No upgrade was staged.")


def status(home: Home = None, as_json: Json = False) -> None:
    """Show where the upgrade stands and what to run next. Exits 1 if a person is needed."""
    from belay_cli import upgrade_view
    from belay_upgrade.status import status_of

    found = status_of(root_home(resolve_home(home)))
    if as_json:
        output.print_json(found)
    else:
        upgrade_view.show_status(found)
    if found["drift"] or (found["step"] and not found["under_way"]):
        raise typer.Exit(1)


def cutover(
    accept_adapted: flags.AcceptAdapted = False,
    service: flags.ServiceKind = None,
    stop_command: flags.StopCommand = None,
    start_command: flags.StartCommand = None,
    idle_timeout: flags.IdleTimeout = Timeouts.idle_seconds,
    interrupt: flags.Interrupt = False,
    start_timeout: flags.StartTimeout = Timeouts.start_seconds,
    soak: flags.Soak = Timeouts.soak_seconds,
    home: Home = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Switch production to the gated stage. Rolls back by itself if the bot does not come up healthy."""
    from belay_cli import upgrade_inputs, upgrade_view
    from belay_upgrade import operations

    control = upgrade_inputs.control(service, stop_command, start_command)
    timeouts = Timeouts(idle_timeout, start_timeout, soak, interrupt)
    switching = upgrade_inputs.switching(control, timeouts, yes=yes, accept_adapted=accept_adapted)
    upgrade = operations.cutover(root_home(resolve_home(home)), switching, output.progress)
    _finish(upgrade_view.report_switch(upgrade, as_json=as_json), as_json)


def rollback(
    restore_database: flags.RestoreDatabase = False,
    service: flags.ServiceKind = None,
    stop_command: flags.StopCommand = None,
    start_command: flags.StartCommand = None,
    idle_timeout: flags.IdleTimeout = Timeouts.idle_seconds,
    interrupt: flags.Interrupt = False,
    start_timeout: flags.StartTimeout = Timeouts.start_seconds,
    home: Home = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Undo the last cutover, keeping every message written since."""
    from belay_cli import upgrade_inputs, upgrade_view
    from belay_upgrade import operations

    control = upgrade_inputs.control(service, stop_command, start_command)
    timeouts = Timeouts(idle_timeout, start_timeout, interrupt=interrupt)
    switching = upgrade_inputs.switching(control, timeouts, yes=yes)
    root = root_home(resolve_home(home))
    upgrade = operations.rollback(root, switching, output.progress, restore_database=restore_database)
    _finish(upgrade_view.report_switch(upgrade, as_json=as_json), as_json)


def run(
    to: flags.ToOrStaged = None,
    picks: flags.Picks = None,
    no_known_fixes: flags.NoKnownFixes = False,
    with_patches: flags.WithPatches = False,
    include_dirty: flags.IncludeDirty = False,
    expect_commits: flags.ExpectCommits = None,
    upstream: flags.Upstream = None,
    base: flags.Base = None,
    assist: flags.Assist = False,
    assist_calls: flags.AssistCalls = flags.CALLS_A_COMMIT,
    accept_adapted: flags.AcceptAdapted = False,
    accept_defaults: flags.AcceptDefaults = None,
    accept_losses: flags.AcceptLosses = None,
    slack_teams: flags.SlackTeams = None,
    skip_node: flags.SkipNode = False,
    waivers: flags.Waivers = None,
    service: flags.ServiceKind = None,
    stop_command: flags.StopCommand = None,
    start_command: flags.StartCommand = None,
    idle_timeout: flags.IdleTimeout = Timeouts.idle_seconds,
    interrupt: flags.Interrupt = False,
    start_timeout: flags.StartTimeout = Timeouts.start_seconds,
    soak: flags.Soak = Timeouts.soak_seconds,
    home: Home = None,
    checkout: Checkout = None,
    python: Python = None,
    yes: Yes = False,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Stage, gate and cut over. If it stops for you, run it again: it goes on from there."""
    from belay_cli import upgrade_assist, upgrade_inputs, upgrade_run, upgrade_view
    from belay_upgrade import carry, operations
    from belay_upgrade.install.pm_records import is_pms
    from belay_upgrade.upgrades import Upgrades

    root = root_home(resolve_home(home))
    upgrades = Upgrades(root)
    if not to or (to == carry.LATEST and upgrades.unfinished):
        to = upgrades.require_target()
    request = carry.Request(
        to, picks or [], with_patches, include_dirty, expect_commits, upstream, base, not no_known_fixes
    )
    choices = upgrade_inputs.choices(accept_defaults, accept_losses, slack_teams, skip_node)
    control = upgrade_inputs.control(service, stop_command, start_command)
    told = upgrade_inputs.run_with(control, Timeouts(idle_timeout, start_timeout, soak, interrupt), waivers)
    manner = upgrade_run.Manner(yes=yes, accept_adapted=accept_adapted, verbose=verbose, as_json=as_json)
    upgrade_inputs.require_a_way_to_ask(yes=yes)
    helped = upgrade_assist.Assist(assist, assist_calls, yes)
    switching = upgrade_inputs.switching(control, told.timeouts, yes=yes)
    if to == carry.LATEST:
        known = checkout or (upgrades.pending.checkout if upgrades.pending else None)
        request = _with_release(request, root, upgrade_inputs.checkout_of(root, known, python), as_json)
    if upgrade := operations.finish_cutover(root, request, switching, output.progress):
        _finish(upgrade_view.report_switch(upgrade, as_json=as_json), as_json)
        return
    if (earlier := upgrades.pending) and earlier.run and earlier.is_for(request.to):
        told = earlier.run | told
        checkout = checkout or earlier.checkout
        if not is_pms(earlier.install.python):  # there Hermes may have selected another venv since
            python = python or earlier.install.python
    install = find_install(resolve_home(home), checkout, python)
    with operations.one_go(install, upgrade_inputs.control_of(told)):
        staged = helped.go_on(
            root, lambda: operations.stage_or_go_on(install, request, choices, told, output.progress)
        )
        _finish(upgrade_run.go_on(staged, manner), as_json)


def _with_release(request: "Request", home: Path, checkout: Path, as_json: bool) -> "Request":
    """Ends the command if it asks for the latest release, and has that."""
    from belay_upgrade.operations import named_latest

    named = named_latest(home, checkout, request)
    if isinstance(named, str):
        _finish({"state": "current", "message": named}, as_json, named)
        raise typer.Exit
    return named


def _finish(document: dict[str, Any], as_json: bool, last_line: str | None = None) -> None:
    if as_json:
        output.print_json(document)
    elif last_line:
        output.say(last_line, "bold")
