"""The options of `gate`."""

from pathlib import Path
from typing import Annotated

import typer

_WHAT, _HOW, _REPORTS = "What to test", "Which scenarios, and how", "Reports"


def _option(name: str, panel: str, help: str, metavar: str | None = None, min: int | None = None) -> object:
    return typer.Option(name, help=help, rich_help_panel=panel, metavar=metavar, min=min)


Candidate = Annotated[Path | None, _option("--python", _WHAT, "The interpreter of the Hermes to test.", "P")]
Baseline = Annotated[
    Path | None, _option("--baseline-python", _WHAT, "That of the Hermes which it would replace.", "P")
]
Config = Annotated[Path | None, _option("--config", _WHAT, "A config.yaml that is not live yet.", "FILE")]
Plugin = Annotated[Path | None, _option("--plugin", _WHAT, "A belay plugin that is not live yet.", "FOLDER")]
NoPlugin = Annotated[bool, _option("--no-plugin", _WHAT, "Test Hermes without the belay plugin.")]

Scenarios = Annotated[
    Path | None, _option("--scenarios", _HOW, "Your own scenarios. Default: HOME/belay/scenarios.", "FOLDER")
]
Only = Annotated[
    list[str] | None,
    _option("--only", _HOW, "A suite, scenario or pattern. Repeatable. Allows no cutover.", "NAME"),
]
Waivers = Annotated[
    list[str] | None, _option("--waive", _HOW, "Accept this scenario's failure. Repeatable.", "NAME=REASON")
]
FailFast = Annotated[bool, _option("--fail-fast", _HOW, "Stop at the first failure that blocks.")]
Jobs = Annotated[int, _option("--jobs", _HOW, "Batches of scenarios that run at a time.", "N", 1)]
Timeout = Annotated[
    float, _option("--timeout", _HOW, "How long a scenario waits for one thing.", "SECONDS", 1)
]

Junit = Annotated[Path | None, _option("--junit", _REPORTS, "Also write JUnit XML.", "FILE")]
Markdown = Annotated[
    Path | None, _option("--markdown", _REPORTS, "Also write Markdown for a pull request.", "FILE")
]
