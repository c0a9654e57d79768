"""Imports of Hermes's own modules that lead nowhere. Inside `try`, such an import fails without a sound."""

import ast
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from belay_upgrade.carry.git import Git
from belay_upgrade.carry.history import History
from belay_upgrade.carry.python_source import Definition, parse

Import = tuple[str, str]
"""A module, and the name taken from it or nothing."""


class Modules:
    def __init__(self, history: History, commit: str, old_commit: str) -> None:
        git, self._history, self._commit = history.git, history, commit
        self._modules = _modules_in(git, commit)
        self._own = {name.split(".")[0] for name in (*self._modules, *_modules_in(git, old_commit))}

    def broken_imports(self, path: str, before: str, after: str) -> Iterator[str]:
        for module, name in Counter(_imports(path, after)) - Counter(_imports(path, before)):
            if module.split(".")[0] not in self._own:
                continue
            if module not in self._modules:
                yield f"imports {module}, which {self._fate_of(module)}"
            elif name and f"{module}.{name}" not in self._modules and not self._defines(module, name):
                yield f"imports {name} from {module}, which does not have it"

    def _fate_of(self, module: str) -> str:
        new = self._history.new_module(module)
        return f"upstream moved to {new}" if new else "does not exist"

    def _defines(self, module: str, name: str) -> bool:
        path = self._modules[module]
        tree = parse((path and self._history.git.text(self._commit, path)) or "")
        return tree is None or name == "*" or not {name, "*", "__getattr__"}.isdisjoint(_bound_in(tree))


def _modules_in(git: Git, commit: str) -> dict[str, str | None]:
    """Each module's file; None for a folder without an __init__.py."""
    modules: dict[str, str | None] = {}
    for path in git.paths(commit):
        if path.endswith(".py"):
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            modules[".".join(parts)] = path
            for length in range(1, len(parts)):
                modules.setdefault(".".join(parts[:length]), None)
    return modules


def _imports(path: str, source: str) -> Iterator[Import]:
    for node in _statements(parse(source) or ast.Module([], []), into_definitions=True):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = PurePosixPath(path).parts[: -node.level] if node.level else ()
            module = ".".join(filter(None, (*package, node.module)))
            yield from ((module, alias.name) for alias in node.names)


def _bound_in(module: ast.Module) -> Iterator[str]:
    for node in _statements(module, into_definitions=False):
        if isinstance(node, Definition):
            yield node.name
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from (alias.asname or alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def _statements(node: ast.AST, *, into_definitions: bool) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            if into_definitions or not isinstance(child, Definition):
                yield from _statements(child, into_definitions=into_definitions)
