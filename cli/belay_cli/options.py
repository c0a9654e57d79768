"""Options that several verbs share."""

import os
from pathlib import Path
from typing import Annotated

import typer

Home = Annotated[
    Path | None, typer.Option("--home", help="The Hermes home. Default: $HERMES_HOME, then ~/.hermes.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document; progress goes to stderr.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before changing the install.")]
Checkout = Annotated[Path | None, typer.Option("--checkout", help="Hermes's git checkout, if not found.")]
Python = Annotated[Path | None, typer.Option("--python", help="Hermes's interpreter, if not found.")]


def in_panel(name: str, panel: str, help: str, metavar: str | None = None, min: int | None = None) -> object:
    """An option that `--help` shows under a heading."""
    return typer.Option(name, help=help, rich_help_panel=panel, metavar=metavar, min=min)


def resolve_home(home: Path | None) -> Path:
    return (home or Path(os.environ.get("HERMES_HOME") or "~/.hermes")).expanduser().absolute()
