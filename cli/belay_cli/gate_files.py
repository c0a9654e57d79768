"""A verdict in the files that the operator asked for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from belay_cli import saving
from belay_upgrade.errors import BadInput

if TYPE_CHECKING:
    from belay_regression.gate import Verdict


@dataclass(frozen=True)
class ReportFiles:
    junit: Path | None
    markdown: Path | None

    def __post_init__(self) -> None:
        """Finding out after the run would cost the operator minutes."""
        for path in (each.expanduser() for each in (self.junit, self.markdown) if each):
            if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise BadInput(f"cannot write {path}; name a file in a writable folder")

    def save(self, verdict: "Verdict") -> None:
        from belay_regression.gate import reports

        for path, render in ((self.junit, reports.junit), (self.markdown, reports.markdown)):
            if path:
                saving.save(path, render(verdict).encode(), 0o644)
