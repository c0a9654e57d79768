"""Warns when a function that a commit calls, or stands in, now takes or returns something else."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from belay_upgrade.carry.checks.change import Change, Finding, Statement, pairs
from belay_upgrade.carry.code import LIBRARY_METHODS, Code, Function, Symbol
from belay_upgrade.carry.source import Definition

_NONE = "None"
_RUNS_COROUTINES = re.compile("asyncio|task|coro|future|schedule|run_async|run_until")
_LITERALS = {
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.List: "list",
    ast.ListComp: "list",
    ast.JoinedStr: "str",
}
_VAGUE = {"any", "object", "sequence", "iterable", "mapping", "literal", "callable", ""}


def mismatched(old: Change, new: Change) -> Iterator[Finding]:
    for was, now in pairs(old, new):
        warnings = [*_in_function(was, now), *_in_variables(old.code, was, new.code, now)]
        calls = {ast.dump(call.func): call for call in was.expressions if isinstance(call, ast.Call)}
        for call in now.expressions:
            if isinstance(call, ast.Call) and (old_call := calls.get(ast.dump(call.func))):
                before, after = old.code.called(was.file, old_call), new.code.called(now.file, call)
                if before and after:
                    warnings += [
                        *_arguments(before, old_call, after, call),
                        *_result(before, after, call, now),
                    ]
                warnings += _awaiting(before, after, call, now) or _wrapped(old, was, new, now, call)
        yield from ((now.place, warning) for warning in warnings)


def _in_function(was: Statement, now: Statement) -> Iterator[str]:
    if not (was.function and now.function):
        return
    name = now.function.name
    if isinstance(now.function, ast.FunctionDef) and any(isinstance(e, ast.Await) for e in now.expressions):
        yield f"uses `await`, and `{name}` is not asynchronous any more"
    if isinstance(now.node, ast.Return) and not now.is_added(now.function):
        before, after = _returned(was.function, was.added), _returned(now.function, now.added)
        own = _literal(now.node.value)
        is_odd = own in before and own not in after and after - {_NONE} and (own != _NONE or before == {own})
        if is_odd or (own != _NONE and own not in after and _differ(before, after)):
            yield f"returns from `{name}`, which now returns {_instead(before, after)}"


def _in_variables(old: Code, was: Statement, new: Code, now: Statement) -> Iterator[str]:
    if not (was.function and now.function) or now.is_added(now.function):
        return
    read = {e.id for e in now.expressions if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Load)}
    for name in sorted(read):
        if (before := _held(old, was, name)) and _differ(before, after := _held(new, now, name)):
            yield f"reads `{name}`, which now holds {_instead(before, after)}"


def _held(code: Code, statement: Statement, name: str) -> set[str]:
    """Returns the kinds of value that upstream's lines give the variable, or none if any is unknown."""
    assert statement.function
    kinds = set()
    for node in ast.walk(statement.function):
        if isinstance(node, ast.arg) and node.arg == name:
            found = _annotated(node.annotation)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.lineno < statement.node.lineno:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if statement.is_added(node) or getattr(target, "id", None) != name:
                continue
            value = node.value.value if isinstance(node.value, ast.Await) else node.value
            is_call = isinstance(value, ast.Call)
            found = _results(code.called(statement.file, value)) if is_call else {_literal(value)} - {""}  # type: ignore[arg-type]
        else:
            continue
        if not found:
            return set()
        kinds |= found
    return kinds


def _arguments(before: list[Symbol], was: ast.Call, after: list[Symbol], call: ast.Call) -> Iterator[str]:
    old = [bound for each in before if isinstance(bound := _bind(each, was), list)]
    new = [_bind(each, call) for each in after]
    name = ast.unparse(call.func)
    if old and all(isinstance(each, str) for each in new):
        yield f"calls `{name}`, which {new[0]}"
    elif len(old) == len(new) == 1 and isinstance(new[0], list):
        names = {each.arg for each in ast.walk(after[0].node or call) if isinstance(each, ast.arg)}
        by_keyword = {each.arg: each for each in new[0][len(call.args) :]}
        pairs = list(zip(old[0][: len(was.args)], new[0][: len(call.args)], strict=False))
        pairs += [(each, by_keyword[each.arg]) for each in old[0] if each.arg in by_keyword]
        for first, second in pairs:
            kinds = _annotated(first.annotation), _annotated(second.annotation)
            if first.arg != second.arg and first.arg in names:
                yield f"calls `{name}` with its `{first.arg}` where `{second.arg}` now goes"
            elif _differ(*kinds):
                yield f"calls `{name}`, whose `{second.arg}` is now {_instead(*kinds)}"


def _bind(symbol: Symbol, call: ast.Call) -> list[ast.arg] | str | None:
    """Returns the parameter for each argument, or why the call fails, or None if reading cannot tell."""
    if symbol.kind is ast.ClassDef:
        symbol = next((each for each in symbol.file.defining("__init__") if each.parent == symbol), symbol)
    node = symbol.node
    if not isinstance(node, Function) or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    spec = node.args
    ordered = [*spec.posonlyargs, *spec.args]
    required = ordered[: len(ordered) - len(spec.defaults)]
    required += [each for each, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if not default]
    if symbol.is_member and "staticmethod" not in map(ast.unparse, node.decorator_list):
        ordered, required = ordered[1:], required[1:]
    if len(call.args) > len(ordered) and not spec.vararg:
        return f"now takes at most {len(ordered)} positional arguments"
    bound = ordered[: len(call.args)]
    by_name = {each.arg: each for each in (*ordered[len(call.args) :], *spec.kwonlyargs)}
    for keyword in call.keywords:
        if keyword.arg in by_name:
            bound.append(by_name[keyword.arg])
        elif keyword.arg and not spec.kwarg:
            return f"no longer takes `{keyword.arg}`"
    missing = [each.arg for each in required if each not in bound]
    return f"now needs `{missing[0]}`" if missing and all(each.arg for each in call.keywords) else bound


def _result(before: list[Symbol], after: list[Symbol], call: ast.Call, now: Statement) -> Iterator[str]:
    whole = now.node.value if isinstance(now.node, ast.Expr) else None
    is_discarded = call in (whole, getattr(whole, "value", None))
    if not is_discarded and _differ(old := _results(before), new := _results(after)):
        yield f"calls `{ast.unparse(call.func)}`, which now returns {_instead(old, new)}"


def _awaiting(before: list[Symbol], after: list[Symbol], call: ast.Call, now: Statement) -> list[str]:
    was_async, is_async = ({each.kind is ast.AsyncFunctionDef for each in side} for side in (before, after))
    name = ast.unparse(call.func)
    if (was_async, is_async) == ({False}, {True}) and not _is_awaited(call, now):
        return [f"calls `{name}` without `await`, and it is now asynchronous"]
    if (was_async, is_async) == ({True}, {False}) and _is_awaited(call, now):
        return [f"awaits `{name}`, which is not asynchronous any more"]
    return []


def _is_awaited(call: ast.Call, statement: Statement) -> bool:
    for each in statement.expressions:
        if isinstance(each, ast.Await) and each.value is call:
            return True
        if (
            isinstance(each, ast.Call)
            and call in each.args
            and _RUNS_COROUTINES.search(ast.unparse(each.func))
        ):
            return True
    return False


def _wrapped(old: Change, was: Statement, new: Change, now: Statement, call: ast.Call) -> list[str]:
    """An asynchronous wrapper can forward any method, so only upstream's own calls give it away."""
    if (
        not isinstance(call.func, ast.Attribute)
        or call.func.attr in LIBRARY_METHODS
        or _is_awaited(call, now)
    ):
        return []
    if not (holder := _holder(call.func.value, now)):
        return []
    awaited, plain = _calls_on(new.code_before, now.file.path, holder)
    if not awaited or call.func.attr in plain or len(awaited) < 4 * len(plain):
        return []
    awaited_before, plain_before = _calls_on(old.code_before, was.file.path, holder)
    if awaited_before or not plain_before:
        return []
    return [
        f"calls `{ast.unparse(call.func)}` without `await`, and upstream now awaits its calls on `{holder}`"
    ]


def _holder(value: ast.expr, statement: Statement) -> str:
    """Returns the attribute that an object is kept in, also through `db = getattr(self, "_db", None)`."""
    if isinstance(value, ast.Name) and statement.function:
        assigned = [
            node.value
            for node in ast.walk(statement.function)
            if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) == value.id
        ]
        value = assigned[0] if len(assigned) == 1 else value
    match value:
        case ast.Attribute(attr=name) | ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
            return name
    return ""


def _calls_on(code: Code, path: str, holder: str) -> tuple[list[str], list[str]]:
    """Returns the methods called with `await` and without: in that file, or else in its folder."""
    pattern = re.compile(rf"(await\s+)?\b[\w.]+\.{holder}\.(\w+)\(")
    files = [f for f in code.mentioning(holder) if PurePosixPath(f.path).parent == PurePosixPath(path).parent]
    files = [file for file in files if file.path == path and f".{holder}." in file.text] or files
    lines = (line for file in files for line in file.text.split("\n") if f".{holder}." in line)
    found = [each for line in lines for each in pattern.findall(line)]
    return [name for awaits, name in found if awaits], [name for awaits, name in found if not awaits]


def _results(symbols: list[Symbol]) -> set[str]:
    kinds = [
        _returned(each.node, frozenset()) if isinstance(each.node, Function) else set() for each in symbols
    ]
    return set().union(*kinds) if all(kinds) else set()


def _returned(function: Function, without: frozenset[int]) -> set[str]:
    """Returns the kinds of value that its annotation and its `return` lines show."""
    kinds = _annotated(function.returns)
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Return) and node.lineno - 1 not in without:
            kinds.add(_literal(node.value))
        elif not isinstance(node, Definition | ast.expr):
            pending += ast.iter_child_nodes(node)
    return kinds - {"", *(["tuple"] if any(kind.startswith("a tuple") for kind in kinds) else [])}


def _literal(value: ast.expr | None) -> str:
    """Returns the kind of a value that is written out, or else nothing."""
    match value:
        case None | ast.Constant(None):
            return _NONE
        case ast.Constant(constant):
            return type(constant).__name__.replace("float", "int")
        case ast.Tuple(items) if not any(isinstance(item, ast.Starred) for item in items):
            return f"a tuple of {len(items)}"
    return _LITERALS.get(type(value), "")


def _annotated(annotation: ast.expr | None) -> set[str]:
    match annotation:
        case ast.Constant(None):
            return {_NONE}
        case ast.Constant(str(text)):
            with suppress(SyntaxError):
                return _annotated(ast.parse(text, mode="eval").body)
        case ast.BinOp(left, _, right):
            return _annotated(left) | _annotated(right)
        case ast.Subscript(head, inner):
            items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            if (outer := _annotated(head)) <= {"Optional", "Union"} and outer:
                return set[str]().union(*map(_annotated, items), [_NONE] * ("Optional" in outer))
            return (
                {f"a tuple of {len(items)}"}
                if outer == {"tuple"} and "..." not in ast.unparse(inner)
                else outer
            )
        case ast.Name(name) | ast.Attribute(attr=name) if name.lower() not in _VAGUE:
            plain = name.lower().replace("float", "int")
            return {plain if plain in ("dict", "list", "tuple", "set", "int") else name}
    return set()


def _differ(before: set[str], after: set[str]) -> bool:
    old, new = before - {_NONE}, after - {_NONE}
    are_tuples = "tuple" in old | new and all(any("tuple" in kind for kind in side) for side in (old, new))
    return bool(old and new) and old.isdisjoint(new) and not are_tuples


def _instead(before: set[str], after: set[str]) -> str:
    old, new = (" or ".join(sorted(side, key=lambda kind: (kind == _NONE, kind))) for side in (before, after))
    return f"{new}, and not {old}"
