"""Parsing Hermes's source, which is never run here."""

import ast
import warnings
from functools import lru_cache

from belay_upgrade.carry.git import encode

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@lru_cache(maxsize=6)
def parse(source: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(encode(source))
        except (SyntaxError, ValueError, RecursionError):
            return None


def definitions(node: ast.AST) -> list[Definition]:
    """The functions and classes directly in `node`'s scope."""
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            found.append(child)
        elif not isinstance(child, ast.expr):
            found += definitions(child)
    return found


def rows_of(node: Definition) -> range:
    """From 0, with its decorators."""
    return range(
        min(part.lineno for part in (node, *node.decorator_list)) - 1, node.end_lineno or node.lineno
    )
