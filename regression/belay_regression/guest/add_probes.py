"""Compiles the files that carried commits have changed, with a counting probe at each changed line.

Hermes's interpreter runs this once for a twin. No source file changes, and line numbers stay. Before
Python 3.12, `sys.settrace` and coverage.py slow every function of the gateway, not only the watched ones.

Stdin has the `root` of the code, a `folder` for the result, and the `lines` by commit and file. Stdout gets
the `probes`, the probed `code` by source file, and the probes of other `files`, which count each opening.
It also gets the lines of the `timers`, by source file.
"""

import ast
import gc
import json
import marshal
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
Lines = dict[str, set[int]]
"""The changed lines of one file, by commit."""
Change = tuple[str, str, str, int]
"""A commit, and the name, file and line of the data that it changed."""
Names = dict[str, dict[str, set[Change]]]
"""The changes that each name holds, by its owner: a module, or a class with a dot in front."""

_DECLARATIONS = (ast.Global, ast.Nonlocal, ast.Try, ast.TryStar, ast.ClassDef)
_FILLING = ("add", "append", "extend", "insert", "setdefault", "update")
_NOT_EVALUATED = ("annotation", "returns", "pattern", "type_params")
_WHILE_LOOP = re.compile(rb"^( *)while\b.*\n(?:\1[ )\]].*\n|[ \t]*(?:#.*)?\r?\n)*", re.MULTILINE)
_WAITS = ("sleep", "wait", "wait_for", "select", "poll")
_WAITS_WITH_A_TIMEOUT = ("join", "get", "result", "acquire")


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.content = path, content
        self.module = Path(path.removesuffix("/__init__.py")).stem

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.content)

    @cached_property
    def imports(self) -> dict[str, tuple[str, str]]:
        """The original name and module of what it imports."""
        return {
            alias.asname or alias.name: (alias.name.rpartition(".")[2], module.rpartition(".")[2])
            for node in _statements(self.tree)
            if isinstance(node, ast.ImportFrom | ast.Import)
            for module in [getattr(node, "module", None) or ""]
            for alias in node.names
        }

    def lines_that_mention(self, names: Names) -> set[int]:
        aliases = (alias for alias, (name, _) in self.imports.items() if name in names)
        wanted = [word for word in map(str.encode, {*names, *aliases}) if word in self.content]
        lines = list(enumerate(self.content.splitlines(), 1))
        return {number for word in wanted for number, line in lines if word in line}

    def changes_read_by(self, node: ast.AST, names: Names) -> set[Change]:
        """Names are matched without types, so a lower-case field counts only in the file of its class."""
        if isinstance(node, ast.Name):
            name, module = self.imports.get(node.id, (node.id, self.module))
            passed_on = name.isupper() and node.id in self.imports
            owners = names.get(name, {})
            return {
                c
                for owner in owners
                if owner == module or (passed_on and owner[0] != ".")
                for c in owners[owner]
            }
        if not isinstance(node, ast.Attribute):
            return set()
        base = getattr(node.value, "id", getattr(node.value, "attr", ""))
        base = self.imports.get(base, (base,))[0]
        return {
            change
            for owner, changes in names.get(node.attr, {}).items()
            for change in changes
            if base == owner.lstrip(".")
            or (
                owner[0] == "." and not base[:1].isupper() and (node.attr.isupper() or change[2] == self.path)
            )
        }


class Prober(ast.NodeTransformer):
    def __init__(self, source: Source, lines: Lines, names: Names, probes: list[Any]) -> None:
        self._source, self._lines, self._names, self._probes = source, lines, names, probes
        self._text = source.content.splitlines()
        self._watched = source.lines_that_mention(names).union(*lines.values())
        self._function, self._entries, self._in_assignment = "", dict[str, int](), False
        self._unused: dict[ast.AST | None, str] = {}

    def generic_visit(self, node: ast.AST) -> ast.AST:
        kept = {field: getattr(node, field) for field in _NOT_EVALUATED if hasattr(node, field)}
        vars(node).update(dict.fromkeys(kept))
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt) and self._watched.isdisjoint(_span(node)):
            return node
        if isinstance(node, Function | ast.Lambda):
            return self._visit_function(node)
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            return self._visit_statement(node)
        if isinstance(node, ast.Await | ast.Call) and self._function:
            return self._visit_call(node)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            return self._visit_read(node)
        return self.generic_visit(node)

    def _visit_function(self, node: Function | ast.Lambda) -> ast.AST:
        outer = self._function, self._entries
        self._function, self._entries = getattr(node, "name", self._function or "lambda"), {}
        if isinstance(node, ast.Lambda):
            self.generic_visit(node)
        else:
            self._entries = self._add("function", node.lineno, node.end_lineno or 0, node.name)
            probes = [*self._entries.values(), *self._add("line", _span(node)[0], _header_end(node)).values()]
            self.generic_visit(node)
            after_docstring = int(_is_text(node.body[0]))
            node.body[after_docstring:after_docstring] = [_count(node, probe) for probe in probes]
        self._function, self._entries = outer
        return node

    def _visit_statement(self, node: ast.stmt | ast.ExceptHandler) -> Any:
        if _is_text(node) or getattr(node, "module", None) == "__future__":
            return node
        self._in_assignment = bool(_assigned_names(node))
        if isinstance(node, ast.Expr | ast.Return):
            self._unused[node.value] = "dropped" if isinstance(node, ast.Expr) else "returned"
        span = node.lineno, _header_end(node)
        acts = isinstance(node, ast.Expr) and not self._in_assignment
        kind = "line" if self._function else "start-up" if acts else "definition"
        probes = [] if isinstance(node, _DECLARATIONS) else list(self._add(kind, *span).values())
        self.generic_visit(node)
        counting = [_count(node, probe) for probe in probes]
        if isinstance(node, ast.ExceptHandler):
            node.body[:0] = counting
            return node
        if isinstance(node, ast.If | ast.While) and self._function:
            for probe in self._add("condition", *span).values():
                node.test = _probe_call(node.test, "tested", probe, node.test)
        if not probes or isinstance(node, ast.Raise):
            return [*counting, node]
        noting = [ast.Expr(_probe_call(node, "raised", probe, *span)) for probe in probes]
        guard = _at(node, ast.Try([], [ast.ExceptHandler(None, None, [*noting, ast.Raise()])], [], []))
        guard.body = [node]
        return [*counting, guard]

    def _visit_call(self, node: ast.Await | ast.Call) -> ast.expr:
        """An awaited call is watched for what it gives in the end."""
        call = node.value if isinstance(node, ast.Await) else node
        if not isinstance(call, ast.Call):
            self.generic_visit(node)
            return node
        line = call.func.end_lineno or 0
        name = getattr(call.func, "attr", getattr(call.func, "id", "the call"))
        self.generic_visit(call)
        probed: ast.expr = node
        for probe in self._add("call", line, line, name).values():
            self._probes[probe]["result"] = self._unused.get(node, "used")
            probed = _probe_call(node, "gave", probe, probed)
        return probed

    def _visit_read(self, node: ast.Name | ast.Attribute) -> ast.expr:
        changes = self._source.changes_read_by(node, self._names)
        self.generic_visit(node)
        probed: ast.expr = node
        # What an import only copies into another name is not used yet; that name is watched too.
        for commit, name, path, line in sorted(changes) if self._function or not self._in_assignment else ():
            if node.lineno not in self._lines.get(commit, ()):
                self._probes.append(_probe(commit, "name", path, line, name))
                probed = _probe_call(node, "gave", len(self._probes) - 1, probed)
        return probed

    def _add(self, kind: str, first: int, last: int, name: str = "") -> dict[str, int]:
        """Registers a probe for each commit that has a line in the span, and returns their numbers."""
        added = {}
        for commit, lines in self._lines.items():
            if own := [line for line in range(first, last + 1) if line in lines]:
                words = b" ".join(self._text[line - 1] for line in own).split() * (kind != "function")
                place = {"function": self._function, "entry": self._entries.get(commit)}
                text = {"text": b" ".join(words).decode(errors="replace")}
                added[commit] = len(self._probes)
                self._probes.append(_probe(commit, kind, self._source.path, own[0], name) | place | text)
        return added


def _probe(commit: str, kind: str, path: str, line: int, name: str) -> dict[str, Any]:
    return {"commit": commit, "kind": kind, "path": path, "line": line, "name": name}


def _at(place: ast.AST, new: Node) -> Node:
    return ast.fix_missing_locations(ast.copy_location(new, place))


def _probe_call(place: ast.AST, method: str, *arguments: int | ast.expr) -> ast.expr:
    call = _at(place, ast.Call(ast.Attribute(ast.Name("__belay__", ast.Load()), method, ast.Load()), [], []))
    call.args = [_at(place, ast.Constant(each)) if isinstance(each, int) else each for each in arguments]
    return call


def _count(place: ast.AST, probe: int) -> ast.stmt:
    return _at(place, ast.Expr(_probe_call(place, "ran", probe)))


def _span(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
    return range(first, (node.end_lineno or first) + 1)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for field in ("body", "handlers", "orelse", "finalbody"):
        for inner in getattr(node, field, ()):
            yield inner
            yield from _statements(inner)


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _header_end(node: ast.stmt | ast.ExceptHandler) -> int:
    """The last line of a statement, without the statements in its body."""
    if not hasattr(node, "body") and not hasattr(node, "cases"):
        return node.end_lineno or node.lineno
    header = [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.stmt | ast.match_case)]
    parts = (part for each in header if not isinstance(each, ast.ExceptHandler) for part in ast.walk(each))
    return max([node.lineno, *(getattr(part, "end_lineno", 0) for part in parts)])


def _assigned_names(node: ast.AST) -> list[str]:
    """The names that a statement sets or fills: `A = ...`, `A[key] = ...`, `A.append(...)`, or in a loop."""
    targets = getattr(node, "targets", [getattr(node, "target", None)])
    if isinstance(node, ast.For):
        return [name for inner in node.body for name in _assigned_names(inner)]
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        fills = getattr(call.func, "attr", "") in _FILLING
        targets = [call.func] if fills else []
    names = []
    for target in targets:
        while isinstance(target, ast.Subscript | ast.Attribute | ast.Call):
            target = target.func if isinstance(target, ast.Call) else target.value
        names += [each.id for each in getattr(target, "elts", [target]) if isinstance(each, ast.Name)]
    return [name for name in names if not name.startswith("__")]


def _assignments(node: ast.AST, owner: str) -> Iterator[tuple[ast.stmt, list[str], str]]:
    """Those that run on import, each with its names and their owner."""
    for inner in ast.iter_child_nodes(node):
        if isinstance(inner, ast.stmt) and (names := _assigned_names(inner)):
            yield inner, names, owner
        elif isinstance(inner, ast.stmt | ast.ExceptHandler) and not isinstance(inner, Function):
            yield from _assignments(inner, f".{inner.name}" if isinstance(inner, ast.ClassDef) else owner)


def _changed_names(sources: dict[str, Source], lines: dict[str, Lines]) -> tuple[Names, set[str]]:
    """The names whose data a commit has changed, those built from them, and the files that may read any.

    A file that is all the operator's is left out: only their own lines, which have probes, read its names.
    """
    names: Names = {}
    readers, pending = (
        set[str](),
        {path for path in lines if path in sources and not _is_new(sources[path], lines[path])},
    )
    while pending:
        grown = set[tuple[str, str]]()
        for path in sorted(pending):
            with suppress(SyntaxError):
                grown.update(_add_names(sources[path], lines.get(path, {}), names))
        pending = {
            path for path, source in sources.items() if any(_may_read(source, *each) for each in grown)
        }
        readers |= pending
    return names, readers


def _is_new(source: Source, lines: Lines) -> bool:
    return sum(map(len, lines.values())) >= source.content.count(b"\n")


def _add_names(source: Source, lines: Lines, names: Names) -> Iterator[tuple[str, str]]:
    """Yields each name, with its owner, that has gained a change."""
    mentions = source.lines_that_mention(names)
    for node, assigned, owner in _assignments(source.tree, source.module):
        parts = ast.walk(node) if mentions.intersection(_span(node)) else ()
        changes = {change for part in parts for change in source.changes_read_by(part, names)}
        for commit, own in lines.items():
            if changed := own.intersection(_span(node)):
                changes.add((commit, assigned[0], source.path, min(changed)))
        for name in assigned:
            if not changes <= names.get(name, {}).get(owner, set()):
                names.setdefault(name, {}).setdefault(owner, set()).update(changes)
                yield name, owner


def _may_read(source: Source, name: str, owner: str) -> bool:
    if name.encode() not in source.content:
        return False
    use = rf"import\b[^=\n]*\b{name}\b|^ +{name}( as \w+)?,|\.{name}\b".encode()
    knows_owner = name.isupper() or owner.lstrip(".").encode() in source.content
    return source.module == owner or (knows_owner and bool(re.search(use, source.content, re.MULTILINE)))


def _timers(source: Source) -> Iterator[tuple[int, int]]:
    """The `while` loops that wait in each round, and so go round more often on a slower machine.

    Only the loops are parsed, since all of Hermes would take many seconds.
    """
    position = 0
    while loop := _WHILE_LOOP.search(source.content, position):
        position = loop.end(1) + 1
        with suppress(SyntaxError, ValueError):
            indent = b"if 1:\n" if loop[1] else b""
            node = next(each for each in ast.walk(ast.parse(indent + loop[0])) if isinstance(each, ast.While))
            if any(map(_waits, (node.test, *node.body))):
                first = source.content.count(b"\n", 0, loop.start()) + 1
                yield first, first + (node.end_lineno or 0) - node.lineno


def _waits(node: ast.AST) -> bool:
    """A wait in a branch is a pause before a retry, and one in an inner loop is that loop's."""
    if isinstance(node, ast.While | ast.For | ast.AsyncFor | Function | ast.Lambda):
        return False
    if isinstance(node, ast.If):
        return _waits(node.test) or (any(map(_waits, node.body)) and any(map(_waits, node.orelse)))
    if isinstance(node, ast.Call):
        name = getattr(node.func, "attr", getattr(node.func, "id", "")).lstrip("_")
        has_timeout = any(keyword.arg == "timeout" for keyword in node.keywords)
        if name in _WAITS or name.endswith("_sleep") or (name in _WAITS_WITH_A_TIMEOUT and has_timeout):
            return True
    return any(map(_waits, ast.iter_child_nodes(node)))


def main(root: str, folder: str, lines: dict[str, dict[str, list[int]]]) -> dict[str, Any]:
    by_file: dict[str, Lines] = {}
    for commit, files in lines.items():
        for path, numbers in files.items():
            by_file.setdefault(path, {})[commit] = set(numbers)
    paths = (file.relative_to(root).as_posix() for file in Path(root).rglob("*.py") if file.is_file())
    sources = {p: Source(p, Path(root, p).read_bytes()) for p in paths if not p.startswith("tests/")}
    result: dict[str, Any] = {"probes": [], "code": {}, "files": {}}
    timers = {f"{root}/{path}": list(_timers(source)) for path, source in sources.items()}
    result["timers"] = {file: loops for file, loops in timers.items() if loops}
    names, readers = _changed_names(sources, by_file)
    for path in sorted({*by_file, *readers}):
        file, own, probes = f"{root}/{path}", by_file.get(path, {}), result["probes"]
        first, kind = len(probes), "file"
        if path in sources:
            try:
                tree = Prober(sources[path], own, names, probes).visit(sources[path].tree)
                code = marshal.dumps(compile(tree, file, "exec", dont_inherit=True))
            except (SyntaxError, RecursionError):  # Python nests 20 blocks at most, and a probe is one more.
                kind, probes[first:] = "untraced", []
            else:
                result["code"][file] = f"{folder}/{len(result['code'])}.code"
                Path(result["code"][file]).write_bytes(code)
                continue
        else:
            result["files"][file] = list(range(first, first + len(own)))
        probes += [_probe(commit, kind, path, min(own[commit]), Path(path).name) for commit in own]
    return result


if __name__ == "__main__":
    gc.disable()  # Syntax trees are many small objects, and hold no cycles.
    json.dump(main(**json.load(sys.stdin)), sys.stdout)
