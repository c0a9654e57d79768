"""The options of `gate`."""

from pathlib import Path
from typing import Annotated

from belay_cli.options import in_panel

_WHAT, _HOW, _REPORTS = "What to test", "Which scenarios, and how", "Reports"


Candidate = Annotated[Path | None, in_panel("--python", _WHAT, "The interpreter of the Hermes to test.", "P")]
Baseline = Annotated[
    Path | None, in_panel("--baseline-python", _WHAT, "That of the Hermes which it would replace.", "P")
]
Config = Annotated[Path | None, in_panel("--config", _WHAT, "A config.yaml that is not live yet.", "FILE")]
Plugin = Annotated[Path | None, in_panel("--plugin", _WHAT, "A belay plugin that is not live yet.", "FOLDER")]
NoPlugin = Annotated[bool, in_panel("--no-plugin", _WHAT, "Test Hermes without the belay plugin.")]

Scenarios = Annotated[
    Path | None, in_panel("--scenarios", _HOW, "Your own scenarios. Default: HOME/belay/scenarios.", "FOLDER")
]
Only = Annotated[
    list[str] | None,
    in_panel("--only", _HOW, "A suite, scenario or pattern. Repeatable. Allows no cutover.", "NAME"),
]
Waivers = Annotated[
    list[str] | None, in_panel("--waive", _HOW, "Accept this scenario's failure. Repeatable.", "NAME=REASON")
]
FailFast = Annotated[bool, in_panel("--fail-fast", _HOW, "Stop at the first failure that blocks.")]
Jobs = Annotated[int, in_panel("--jobs", _HOW, "Batches of scenarios that run at a time.", "N", 1)]
Timeout = Annotated[
    float, in_panel("--timeout", _HOW, "How long a scenario waits for one thing.", "SECONDS", 1)
]

Junit = Annotated[Path | None, in_panel("--junit", _REPORTS, "Also write JUnit XML.", "FILE")]
Markdown = Annotated[
    Path | None, in_panel("--markdown", _REPORTS, "Also write Markdown for a pull request.", "FILE")
]
