"""Runs in Hermes's interpreter, in a scratch home, and looks for the names of `needs.py`."""

import inspect
import re
import sqlite3
import sys
from contextlib import closing, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

_ASSIGNMENT = re.compile(r"\.(\w+)(?=(?:, [\w.]+)* *(?::[^=\n]+)? = )")


def survey(needs: list[dict[str, str]]) -> tuple[str, list[list[str]]]:
    """Hermes's version, and for each need what is missing of it."""
    version = ""
    with suppress(ImportError, AttributeError):
        version = str(import_module("hermes_cli").__version__)
    return version, [_missing(need["kind"], need["place"], need["names"]) for need in needs]


def _missing(kind: str, place: str, names: str) -> list[str]:
    has, label = _KINDS[kind]
    places, first = place.split("|"), place.partition("|")[0].replace(":", ".")
    try:
        return [
            label.format(place=first, name=name.replace("|", " or "))
            for name in (map(str.strip, names.strip().splitlines()) if kind == "text" else names.split())
            if not any(has(each, spelling) for each in _there(kind, places) for spelling in name.split("|"))
        ]
    except (Exception, SystemExit) as error:
        return [f"{'state.db' if kind == 'column' else first} [{type(error).__name__}: {str(error)[:100]}]"]


def _there(kind: str, places: list[str]) -> list[Any]:
    """The modules or classes that exist among these. If none does, it raises the first one's error."""
    if kind not in ("name", "member"):
        return list(places)
    found, errors = [], []
    for place in places:
        module, _, name = place.partition(":")
        try:
            found.append(getattr(import_module(module), name) if name else import_module(module))
        except (ImportError, AttributeError) as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def _has_name(owner: Any, name: str) -> bool:
    name, _, parameter = name.removesuffix(")").partition("(")
    if hasattr(owner, name):
        return not parameter or parameter in inspect.signature(getattr(owner, name)).parameters
    return isinstance(owner, type) and (
        name in getattr(owner, "__dataclass_fields__", ()) or name in _assigned(owner)
    )


@cache
def _assigned(owner: Any) -> set[str]:
    """An instance would need a running gateway, so its attributes are looked for in the source."""
    homes = {each.__module__.partition(".")[0] for each in owner.__mro__} - sys.stdlib_module_names
    if owner.__name__ == "AIAgent":  # its functions are spread over these
        homes |= {"agent", "tools"}
    source = "".join(_source(home if home != "plugins" else "plugins/platforms/slack") for home in homes)
    return {*_ASSIGNMENT.findall(source), *inspect.signature(owner).parameters}


@cache
def _source(place: str) -> str:
    root = Path(str(import_module("hermes_constants").__file__)).parent
    files = [*root.glob(f"{place}.py"), *root.glob(f"{place}/**/*.py")]
    return "".join(file.read_text("utf-8", "replace") for file in files)


@cache
def _columns(table: str) -> set[str]:
    database = import_module("hermes_state").SessionDB()
    path = Path(import_module("hermes_constants").get_hermes_home(), "state.db")
    with closing(database), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as opened:
        return {name for (name,) in opened.execute("SELECT name FROM pragma_table_info(?)", [table])}


_KINDS: dict[str, tuple[Any, str]] = {
    "name": (_has_name, "{place}.{name}"),
    "module": (lambda module, _: import_module(module).__name__ == module, "{place}, which has moved"),
    "member": (lambda collection, name: name in collection, "{name} in {place}"),
    "column": (lambda table, name: name in _columns(table), "{place}.{name} in state.db"),
    "text": (lambda place, text: text in _source(place), "the text '{name}' in {place}"),
}
