"""Notes each module of Hermes that a gateway loads from other code than its twin's.

A twin's interpreter imports this file as it starts.
"""

import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType

_watched: list[str] = []


def watch(code: str, snapshot: str | None, log: str) -> None:
    """A twin of a twin runs this for both, and its own call comes first."""
    if _watched or "gateway" not in sys.orig_argv:
        return
    _watched.append(code)
    from pathlib import Path  # It would slow the start of every other process.

    own_names = {entry.stem for entry in Path(code).iterdir()}
    get_code = SourceFileLoader.get_code

    def is_stray(name: str, path: str) -> bool:
        if path.startswith(code + os.sep):
            return False
        if snapshot and path.startswith(snapshot + os.sep):
            return True
        if name.partition(".")[0] not in own_names:
            return False
        place = Path(code, *name.split("."))
        own = next(
            (each for each in (place / "__init__.py", place.with_suffix(".py")) if each.exists()), None
        )
        return own is not None and own.read_bytes() != Path(path).read_bytes()

    def get_code_and_note(loader: SourceFileLoader, name: str) -> CodeType | None:
        if is_stray(name, str(loader.path)):
            with Path(log).open("a", encoding="utf-8", errors="replace") as file:
                print(name, "from", loader.path, file=file)
        return get_code(loader, name)

    SourceFileLoader.get_code = get_code_and_note  # type: ignore[method-assign, assignment]
