"""A verdict on the terminal."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.text import Text

from belay_cli import output

if TYPE_CHECKING:
    from belay_regression.gate import Finding, Scenario, ScenarioResult, Verdict

_MOST_DETAILS = 3


def show_list(scenarios: Sequence["Scenario"], *, as_json: bool) -> None:
    if as_json:
        output.print_json({"scenarios": [asdict(scenario) for scenario in scenarios]})
        return
    rows = [(each.name, each.weight.replace("_", " "), each.summary) for each in scenarios]
    output.print_table(("Scenario", "Counts as", "Details"), rows)
    output.say("To run one, or a suite: the same command with `--only NAME` in place of `--list`.")


def next_step(verdict: "Verdict", *, staged: bool) -> str:
    if not verdict.passed:
        where = " in the staged clone" if staged else ""
        return f"Next: fix it{where} and run the gate again, or accept it with {waiver_example(verdict)}."
    if not verdict.complete:
        return "Next: the same without `--only`."
    return "Next: `hermes-belay upgrade cutover`." if staged else "This build may go live."


def waiver_example(verdict: "Verdict") -> str:
    commits = [f"commit/{each.sha}" for each in verdict.commits if each.blocking]
    name = next(iter([*commits, *(result.name for result in verdict.blocking)]), "NAME")
    return f"`--waive {shlex.quote(f'{name}=REASON')}`"


def show(verdict: "Verdict", *, verbose: bool = False) -> None:
    from belay_regression.gate.reports import HEADERS, news_first, row

    blocking = news_first(verdict.blocking)
    _show_failures(blocking[:_MOST_DETAILS])
    if more := blocking[_MOST_DETAILS:]:
        output.say(f"{len(more)} more block. `gate --only {more[0].name}` shows one, and --json all.")
    if listed := [each for each in verdict.scenarios if verbose or each.is_notable]:
        rows = [[Text(output.printable(cell), _style(each)) for cell in row(each)] for each in listed]
        output.print_table(HEADERS, rows)
    if suites := Counter(each.scenario.suite for each in verdict.scenarios if each not in listed):
        counts = ", ".join(f"{suite} {count}" for suite, count in suites.items())
        output.say(f"Passing, and not listed without --verbose: {counts}.")
    if verdict.reused:
        scenarios = output.counted(verdict.reused, "scenario")
        output.say(
            f"Reused the unchanged baseline's results of {scenarios}; `gate --fresh` plays them again."
        )
    for reason in verdict.left_out:
        output.say(f"Left out: {reason}.")
    show_commits(verdict.commits)
    output.say(verdict.headline, "bold green" if verdict.passed else "bold red")


def show_what_blocks(verdict: "Verdict") -> None:
    """With no table to follow, this has to name each failure: a waiver needs the name."""
    from belay_regression.gate.reports import news_first

    blocking = news_first(verdict.blocking)
    detailed = [each for each in blocking if not each.candidate.declared][:_MOST_DETAILS]
    _show_failures(detailed)
    if len(detailed) < len(blocking):
        output.say("What blocks (`hermes-belay gate --only NAME` plays one, and shows why it fails):", "bold")
        for result in blocking:
            output.say(f"  {result.name}{f' ({result.note})' if result.note else ''}")
    show_commits([each for each in verdict.commits if each.blocking])
    output.say(verdict.headline, "bold red")


def _show_failures(results: Sequence["ScenarioResult"]) -> None:
    from belay_regression.gate.reports import suspects

    for result in results:
        output.say(f"===== {result.name} =====", "bold red")
        output.say(f"Expected: {result.scenario.summary}")
        output.say(result.candidate.detail)
        for line in suspects(result):
            output.say(line, "yellow")


def show_commits(findings: Sequence["Finding"]) -> None:
    if findings:
        output.say("Carried commits:", "bold")
    for finding in findings:
        is_fine = finding.standing == "proven" and not finding.warnings
        output.say(f"  {finding.title}", "red" if finding.blocking else "green" if is_fine else "yellow")
        for line in finding.details:
            output.say(f"      {line}")


def _style(result: "ScenarioResult") -> str:
    if not result.candidate.passed:
        return "red" if result.blocking else "yellow"
    return "green" if result.baseline and not result.baseline.passed else ""
