"""Faults that a change brings into a Python file."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from pyflakes import checker, messages

from belay_upgrade.carry.python_source import parse

_SERIOUS = (
    messages.UndefinedName,
    messages.UndefinedLocal,
    messages.RedefinedWhileUnused,
    messages.MultiValueRepeatedKeyLiteral,
    messages.DuplicateArgument,
    messages.ReturnOutsideFunction,
    messages.ContinueOutsideLoop,
    messages.BreakOutsideLoop,
)
_LINE_REFERENCE = re.compile(r" (from|on) line \d+")


def new_faults(before: str, after: str) -> list[str]:
    faults = Counter(_faults(after))
    return list(faults - Counter(_faults(before))) if faults else []


@lru_cache(maxsize=16)
def _faults(source: str) -> tuple[str, ...]:
    module = parse(source)
    if module is None:
        return ("it is no longer valid Python",)
    found = (each for each in checker.Checker(module).messages if isinstance(each, _SERIOUS))
    described = (_LINE_REFERENCE.sub("", each.message % each.message_args) for each in found)
    return (*described, *_repeated_keywords(module))


def _repeated_keywords(module: ast.Module) -> Iterator[str]:
    """A syntax error that neither the parser nor pyflakes reports."""
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and len(call.keywords) > 1:
            counts = Counter(keyword.arg for keyword in call.keywords if keyword.arg)
            yield from (f"keyword argument {name!r} repeated" for name, count in counts.items() if count > 1)
