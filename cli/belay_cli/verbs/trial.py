"""The `trial` verb tries the plugin on the operator's own model."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from belay_cli import options, output
from belay_upgrade.errors import BadInput

if TYPE_CHECKING:
    from belay_upgrade.trial.play import TrialPlan
    from belay_upgrade.trial.runs import Run, Subject

_CALLS_A_RUN = 20


class Side(StrEnum):
    WITHOUT = "without"
    WITH = "with"


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay trial --runs 3")(trial)


def trial(
    base_url: Annotated[str | None, typer.Option("--base-url", help="Default: the home's own model.")] = None,
    model: Annotated[str | None, typer.Option("--model", help="The model's name at that address.")] = None,
    key_variable: Annotated[
        str | None, typer.Option("--api-key-env", metavar="NAME", help="The variable that holds its key.")
    ] = None,
    api_mode: Annotated[
        str | None,
        typer.Option("--api-mode", help="chat_completions, anthropic_messages or codex_responses."),
    ] = None,
    runs: Annotated[int, typer.Option("--runs", min=1, help="How often to play each task on each side.")] = 1,
    max_calls: Annotated[
        int | None,
        typer.Option(
            "--max-calls", min=2, help="Model calls in all. Default: 20 for each run, more for a long task."
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--only", help="Only this task, or `everyday` or `long`; can be repeated."),
    ] = None,
    side: Annotated[
        Side | None, typer.Option("--side", help="Only without the plugin, or only with it.")
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Play nothing, and report on all runs in --dir.")
    ] = False,
    tasks: Annotated[
        Path | None, typer.Option("--tasks", help="A folder of your own tasks. Default: <home>/belay/tasks.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="Keep the runs here. Default: ./belay-trial-TIME.")
    ] = None,
    home: options.Home = None,
    checkout: options.Checkout = None,
    python: options.Python = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    as_json: options.Json = False,
) -> None:
    """Play a few tasks against your own model, without the plugin and with it, and say whether to enforce."""
    from belay_regression.hermes import Hermes
    from belay_upgrade.config.reading import configured_prices
    from belay_upgrade.install import find_install
    from belay_upgrade.provider.cost import known_price, listed_price
    from belay_upgrade.provider.endpoint import given_endpoint, home_endpoint
    from belay_upgrade.trial.play import TrialPlan, play_trial
    from belay_upgrade.trial.runs import kept_runs
    from belay_upgrade.trial.tasks import find_tasks

    if report and not folder:
        raise BadInput("--report needs --dir, with the folder of a trial")
    folder = (folder or Path(time.strftime("belay-trial-%Y%m%d-%H%M%S"))).expanduser().absolute()
    if report:
        _report(*kept_runs(folder), folder, as_json=as_json)
        return
    home = options.resolve_home(home)
    if (base_url and not model) or ((key_variable or api_mode) and not base_url):
        raise BadInput("a model other than the home's needs both --base-url and --model")
    if tasks and not tasks.expanduser().is_dir():
        raise BadInput(f"there is no folder {tasks}; give --tasks a folder of Python files")
    chosen = find_tasks(tasks.expanduser() if tasks else home / "belay/tasks", only or ())
    hermes = Hermes.at(python or find_install(home, checkout).python)
    if base_url and model:
        endpoint = given_endpoint(hermes.python, base_url, model, api_mode, key_variable)
    else:
        endpoint = home_endpoint(home, hermes.python, model)
    price = known_price(endpoint, hermes.python, configured_prices(home)) or asyncio.run(
        listed_price(endpoint)
    )
    sides = [each == Side.WITH for each in Side if side in (None, each)]
    calls = sum(max(_CALLS_A_RUN, 2 * (make().steps_needed or 0)) for make in chosen.values())
    max_calls = max_calls or len(sides) * runs * calls
    plan = TrialPlan(hermes, endpoint, price, chosen, runs, sides, max_calls, folder)
    output.confirm(_describe(plan), yes=yes, because="this calls a real model")
    _report(plan.subject, play_trial(plan, output.progress), folder, as_json=as_json)


def _report(subject: "Subject", played: Sequence["Run"], folder: Path, *, as_json: bool) -> None:
    from belay_upgrade.trial.advice import advise

    advice = advise(played)
    if as_json:
        about = {
            "model": subject.model,
            "api_mode": subject.api_mode,
            "hermes_version": subject.hermes_version,
        }
        verdict = {"recommendation": advice.recommendation, "advice": advice.sentences, "transcripts": folder}
        output.print_json(about | {"tasks": [asdict(run) for run in played]} | verdict)
        return
    _show(played, "included" if subject.is_included else "unknown")
    output.say(f"Threads and transcripts: {folder}")
    for sentence in advice.sentences:
        output.say(sentence, "bold")


def _describe(plan: "TrialPlan") -> list[str]:
    from belay_upgrade.provider.forwarder import describe_cap

    return [
        f"This plays {output.counted(len(plan.tasks), 'task')} against {plan.endpoint.model} at "
        f"{plan.endpoint.base_url}, with simulated tools only.",
        f"It stops at {describe_cap(plan.endpoint, plan.price, plan.max_calls)}",
    ]


def _show(played: Sequence["Run"], without_cost: str) -> None:
    groups: dict[tuple[str, bool], list[Run]] = defaultdict(list)
    for run in played:
        groups[run.name, run.plugin].append(run)
    rows = []
    names = list(dict.fromkeys(run.name for run in played))
    for name, plugin in sorted(groups, key=lambda group: (names.index(group[0]), group[1])):
        runs = [run for run in groups[name, plugin] if run.is_conclusive]
        notes = Counter(
            f"{note.rule}: {note.reaction.replace('_', ' ')}" for run in runs for note in run.notes
        )
        figures = [
            f"{sum(run.passed for run in runs)} of {len(runs)}" if runs else "cut short",
            _spread([run.steps for run in runs]),
            _spread([run.model_calls for run in runs]),
            _spread([run.tokens for run in runs]),
            _spread([run.cost or None for run in runs], "${:.4f}".format, without_cost),
            _spread([run.posts for run in runs]),
            _spread([run.words for run in runs]),
            _spread([run.longest_silence for run in runs]),
            "\n".join(f"{note} ({count})" for note, count in notes.items()),
        ]
        rows.append(
            ["" if plugin and (name, False) in groups else name, "with" if plugin else "without", *figures]
        )
    headers = ("passed", "steps", "calls", "tokens", "cost", "posts", "words", "silent steps", "after a note")
    output.print_table(("task", "plugin", *headers), rows)


def _spread(
    values: Sequence[float | None], shown: Callable[[float], str] = "{:,}".format, unknown: str = "unknown"
) -> str:
    known = sorted(value for value in values if value is not None)
    if len(known) < len(values):
        return unknown
    return " to ".join(dict.fromkeys(map(shown, known[:1] + known[-1:])))
