"""Prints and saves results. Text from commits, people and models is never markup, and loses its secrets."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from belay_upgrade.errors import BadInput, NeedsOperator
from hermes_belay.redaction import redacted, with_texts_redacted

# Control characters and direction overrides could redraw or reorder the operator's terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIPE_WIDTH = 200


def printable(value: object) -> str:
    return _escaped(redacted(str(value)))


def _escaped(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(message: str = "", style: str = "") -> None:
    """Prints a line of the result on stdout."""
    Console().print(Text(printable(message), style=style), soft_wrap=True)


def progress(message: str) -> None:
    """Prints a line about work under way on stderr."""
    Console(stderr=True).print(Text(printable(message)), soft_wrap=True)


def show_code(line: str) -> None:
    """Prints a model's code on stderr with nothing hidden, since whoever is to run it must see all of it."""
    Console(stderr=True).print(Text(_escaped(line)), soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table = Table(title=Text(printable(title)) if title else None, title_justify="left")
    for header in headers:
        table.add_column(Text(printable(header)), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps(with_texts_redacted(document), indent=2, default=str))


def stream_json(key: str, items: Iterable[object], rest: Callable[[], Mapping[str, object]]) -> None:
    """Prints a document whose first key holds a long list, one item a line as it comes."""
    print(f"{{{json.dumps(key)}: [", end="")
    for number, item in enumerate(items):
        print("," * bool(number), "\n  ", json.dumps(with_texts_redacted(item), default=str), sep="", end="")
    print(f"\n], {json.dumps(rest(), default=str)[1:]}")


def confirm(plan: Sequence[str], *, yes: bool, because: str = "this changes a live install") -> None:
    """Shows what is about to happen, and returns only if the operator agrees."""
    for line in plan:
        progress(line)
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInput(f"{because} and there is no terminal to ask on; add --yes")
    if not typer.confirm("Go ahead?", err=True):
        raise NeedsOperator("cancelled; nothing was changed")


def save(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Writes a file that the operator named, so that nobody reads half of it. `mode` is for a new file."""
    from belay_upgrade.config import write_atomically

    path = path.expanduser()
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(content)
        else:
            write_atomically(path, content, mode)
    except OSError as error:
        raise BadInput(f"cannot write {path} ({error.strerror}); name a file in a writable folder") from None
