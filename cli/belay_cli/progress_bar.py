"""Shows long work as one bar at a terminal, in place of a line for each small step."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from belay_cli import output
from belay_regression.gate.runner import Played


class Bar:
    """With `verbose` there is no bar, and every step gets its line."""

    def __init__(self, display: Progress, *, verbose: bool) -> None:
        self._display, self._verbose = display, verbose
        self._task = display.add_task("", total=None)

    def step(self, message: str) -> None:
        """Shows a step until the next one comes."""
        if self._verbose:
            output.progress(message)
            return
        done, total = (message.done, message.total) if isinstance(message, Played) else (0, None)
        self._display.tasks[0].total = total  # `update` takes None for "as before".
        text = " ".join(output.printable(message).split())
        self._display.update(self._task, completed=done, description=text)

    def gate_step(self, message: str) -> None:
        """Of the scenarios, only an unexpected failure keeps a line."""
        if isinstance(message, Played) and not message.is_surprise:
            self.step(message)
        else:
            output.progress(message)


@contextmanager
def progress_bar(*, verbose: bool) -> Iterator[Bar]:
    latest = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    display = Progress(
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False, table_column=latest),
        console=Console(stderr=True),
        disable=verbose or not sys.stderr.isatty(),
        transient=True,
        expand=True,
        refresh_per_second=2,
        redirect_stdout=False,
    )
    with nullcontext() if display.disable else display:  # older Rich ends even a hidden bar with a line
        yield Bar(display, verbose=verbose)
