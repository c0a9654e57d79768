"""Warns when a commit uses a module, name, key or idiom that upstream has removed."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from pyflakes import checker, messages

from belay_upgrade.carry.checks.change import Change, Finding, Statement
from belay_upgrade.carry.code import Code
from belay_upgrade.carry.history import History
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.carry.source import Definition, is_telling, parse
from belay_upgrade.git import Git

Import = tuple[str, str]
"""A module, and the name taken from it or nothing."""
# A name or key with a joint in it is Hermes's own; a plain word may be anybody's.
_DISTINCT = re.compile(r"[A-Za-z0-9]*[_:.][\w:.]{3,}")
_DEFAULTS = "DEFAULT_CONFIG"
_DEFAULTS_TABLE = re.compile(rb"(?m)^DEFAULT_CONFIG(:.*)? = \{")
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


def broken(history: History, source: str, commit: str) -> Iterator[str]:
    """`commit` is what became of `source`."""
    git = history.git
    paths = [path for path in git.changed_paths(f"{commit}^", commit, "AM") if path.endswith(".py")]
    if not paths:
        return
    modules = Modules(history, commit, source)
    edited = {
        path: git.text(f"{source}^", path) or "" for path in git.changed_paths(f"{source}^", source, "M")
    }
    left_behind = "\n".join(
        text for path, text in edited.items() if path not in paths and not is_test_code(path)
    )
    for path in paths:
        before, after = git.text(f"{commit}^", path) or "", git.text(commit, path) or ""
        found = list(modules.broken_imports(path, before, after))
        if not is_test_code(path):
            old = edited.get(path, left_behind if before else "")
            found += [*new_faults(before, after), *abandoned_idioms(old, before, after)]
        yield from (f"{path}: {warning}" for warning in dict.fromkeys(found))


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


def abandoned_idioms(old: str, before: str, after: str) -> Iterator[str]:
    """`old` is the file that the commit was written for, `before` the one that it has now been put into."""
    old_lines, new_lines = _code(old), _code(before)
    added = _code(after) - new_lines
    for line in added:
        if is_telling(line) and old_lines[line] > 1 and not new_lines[line]:
            yield f"adds `{line}`, which upstream has removed from all {old_lines[line]} places in this file"


def gone(old: Change, new: Change) -> Iterator[Finding]:
    """Finds the config keys, attributes, other keys and data files that Hermes knew and knows no more."""
    strings = {text for statement in new.statements for text in _strings(statement)}
    settings = _removed_settings(old, new, strings)
    for statement in new.statements:
        for text in _strings(statement):
            if text in settings:
                yield statement.place, f"uses the config key `{settings[text]}`, which upstream has removed"
            elif _DISTINCT.fullmatch(text) and _is_gone(old, new, text):
                yield statement.place, f"uses `{text!r}`, which upstream no longer has anywhere"
        for name in (each.attr for each in statement.expressions if isinstance(each, ast.Attribute)):
            if _DISTINCT.fullmatch(name) and _is_gone(old, new, name):
                yield statement.place, f"uses `.{name}`, which upstream has removed"
    for path in new.paths:
        if not path.endswith(".py") and _is_gone(old, new, PurePosixPath(path).name):
            yield path, "upstream's code no longer names this file"


def is_of_an_abandoned_idiom(warning: str) -> bool:
    return bool(re.search(r", which upstream has removed from all \d+ places in this file$", warning))


def removed_settings_in(warnings: list[str]) -> list[str]:
    """The config keys that `gone` has warned of."""
    return re.findall(r"uses the config key `([^`]+)`", "\n".join(warnings))


def _is_gone(old: Change, new: Change, text: str) -> bool:
    return not any(file.mentions(text) for file in new.code_before.files.values()) and bool(
        old.code_before.mentioning(text)
    )


def _strings(statement: Statement) -> Iterator[str]:
    for node in statement.expressions:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and statement.is_added(node):
            yield node.value


def _removed_settings(old: Change, new: Change, strings: set[str]) -> dict[str, str]:
    """A removed key lives on in migrations and hints, so Hermes's table of defaults is what counts."""
    before, after = (_settings(change.code_before) if strings else set() for change in (old, new))
    leaves = {key[-1] for key in after}
    removed: dict[str, str] = {}
    for key in sorted(before - after) if after else ():
        dotted = ".".join(key)
        if dotted in strings or strings.issuperset(key[-2:]) or ("_" in key[-1] and key[-1] not in leaves):
            removed |= {dotted: dotted, key[-1]: dotted}
    return removed


def _settings(code: Code) -> set[tuple[str, ...]]:
    def keys(table: ast.AST | None, *above: str) -> Iterator[tuple[str, ...]]:
        for key, value in zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ():
            if isinstance(key, ast.Constant):
                yield (*above, str(key.value))
                yield from keys(value, *above, str(key.value))

    files = (file for file in code.mentioning(_DEFAULTS) if _DEFAULTS_TABLE.search(file.content))
    tables = (symbol.node for file in files for symbol in file.defining(_DEFAULTS))
    return {key for table in tables for key in keys(getattr(table, "value", None))}


def _code(source: str) -> Counter[str]:
    return Counter(key for line in source.split("\n") if (key := line.strip()) and not key.startswith("#"))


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
