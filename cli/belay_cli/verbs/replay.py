"""`replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from belay_cli import options, output
from hermes_belay.errors import BadInput

if TYPE_CHECKING:
    from hermes_belay.insight.selection import Selection
    from hermes_belay.insight.what_if import ReplayedRun
    from hermes_belay.settings import Configured, Settings

Files = Annotated[
    list[Path] | None,
    typer.Argument(help="Session exports or logs, request dumps or trajectories. Default: your history."),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", help="A setting to try, as KEY=VALUE; can be repeated.")
]
Allowance = Annotated[int | None, typer.Option("--max-turns", min=1, help="The steps that a turn may take.")]


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay replay --since 30d --set dead_end.refuse_after=4")(replay)


def replay(
    files: Files = None,
    overrides: Overrides = None,
    allowance: Allowance = None,
    platform: options.Platform = None,
    since: options.Since = None,
    until: options.Until = None,
    session: options.Session = None,
    profile: options.Profiles = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Show what the policy would have done to your history, or to transcripts. Changes nothing."""
    from belay_cli.replay_view import show_replay
    from hermes_belay.insight.selection import Selection
    from hermes_belay.insight.what_if import refusal_rates

    if not files:
        homes = options.profile_homes(options.resolve_home(home), profile)
        runs = _history(homes, Selection.parse(platform, since, until, session), overrides, allowance)
    elif since or until or session or profile:
        raise BadInput(
            "--since, --until, --session and --profile select from history; give them without files"
        )
    else:  # the defaults, unless a home is named: figures for a file must not depend on the machine
        settings = _configured(options.resolve_home(home) if home else None, overrides).on(platform or "")
        runs = [run for path in files for run in _file(path, settings, allowance)]
    if as_json:
        output.print_json({"runs": [run.as_json() for run in runs], "refusal_rates": refusal_rates(runs)})
    else:
        show_replay(runs, "run" if files else "turn")


def _file(path: Path, settings: "Settings", allowance: int | None) -> "list[ReplayedRun]":
    from belay_cli.transcripts import read_runs
    from hermes_belay.insight.what_if import replay_run

    runs, has_calls = [], False
    try:
        for run in read_runs(path):
            has_calls = has_calls or any(message.get("tool_calls") for message in run.messages)
            runs.append(replay_run(run, settings, allowance))
    except MemoryError as error:
        error.__traceback__ = None  # its frames hold the run, and the message needs some memory too
        raise BadInput(f"a run in {path} does not fit in memory; split it into shorter ones") from None
    if not has_calls:
        output.progress(f"warning: found no tool call in {path}, so the loop rules had nothing to judge")
    return runs


def _history(
    homes: dict[str, Path], selection: "Selection", overrides: list[str] | None, allowance: int | None
) -> "list[ReplayedRun]":
    from hermes_belay.insight.history import History
    from hermes_belay.insight.what_if import replay_history

    runs: list[ReplayedRun] = []
    for name, home in homes.items():
        configured = _configured(home, overrides)
        if len(homes) == 1 or (home / "state.db").exists():
            with History(home / "state.db", configured.on().prices) as history:
                found = list(replay_history(history, name, selection, configured, allowance))
            given = (configured.general, *configured.platforms.values())
            limits_money = any(value for each in given for key, value in each.items() if "max_cost" in key)
            if limits_money and (unknown := sum(run.about["cost"] is None for run in found)):
                output.progress(
                    f"warning: no cost is known for {unknown:,} turns, so limits on money miss them"
                )
            runs += found
    return runs


def _configured(home: Path | None, overrides: list[str] | None) -> "Configured":
    from belay_upgrade.config import read_profile_config
    from hermes_belay.insight.what_if import with_overrides
    from hermes_belay.settings import parse_settings, settings_in

    configured = parse_settings(settings_in(read_profile_config(home)) if home else None)
    for warning in configured.warnings:
        output.progress(f"warning: {warning}")
    return with_overrides(configured, overrides or ())
