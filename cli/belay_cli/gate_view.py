"""A verdict on the terminal."""

from typing import TYPE_CHECKING

from rich.text import Text

from belay_cli import output

if TYPE_CHECKING:
    from belay_regression.gate import ScenarioResult, Verdict

_MOST_DETAILS = 3


def show(verdict: "Verdict") -> None:
    from belay_regression.gate.reports import HEADERS, row

    for result in verdict.blocking[:_MOST_DETAILS]:
        output.say(f"===== {result.name} =====", "bold red")
        output.say(result.scenario.summary)
        output.say(result.candidate.detail)
    if more := verdict.blocking[_MOST_DETAILS:]:
        output.say(f"{len(more)} more block. To see one, add `--only {more[0].name}`; --json has them all.")
    rows = [[Text(output.printable(cell), _style(each)) for cell in row(each)] for each in verdict.scenarios]
    output.print_table(HEADERS, rows)
    for reason in verdict.left_out:
        output.say(f"Left out: {reason}.")
    output.say(verdict.headline, "bold green" if verdict.passed else "bold red")


def _style(result: "ScenarioResult") -> str:
    if not result.candidate.passed:
        return "red" if result.blocking else "yellow"
    return "green" if result.baseline and not result.baseline.passed else ""
