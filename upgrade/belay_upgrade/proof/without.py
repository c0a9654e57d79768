"""The files of a build as they would be without one commit, while the other carried commits stay."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from belay_regression.gate.twin import Files
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.git import Git, encode, for_system, lines_of
from belay_upgrade.proof.table import CannotPlay

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Edit(NamedTuple):
    """Puts `lines` in place of a slice of the commit's own version of a file."""

    start: int
    end: int
    lines: Sequence[str]


def changed_code(git: Git, commit: str) -> list[str]:
    return [path for path in git.changed_paths(f"{commit}^", commit) if not is_test_code(path)]


def files_without(git: Git, commit: str, head: str) -> Files:
    """Refuses a build in which later commits would fail, since that failure would prove anything."""
    texts = {path: _reverted(git, commit, head, path) for path in changed_code(git, commit)}
    if not texts:
        raise CannotPlay("The commit changes nothing but tests.")
    for name, path in _still_needed(git, commit, head, texts):
        raise CannotPlay(f"There is no build without the commit: a later one uses its {name} in {path}.")
    return {for_system(path): None if text is None else encode(text) for path, text in texts.items()}


def _reverted(git: Git, commit: str, head: str, path: str) -> str | None:
    """Unlike `git revert`, this copes with a later commit whose lines only stand next to this one's."""
    now, own, before = (git.text(tree, path) for tree in (head, commit, f"{commit}^"))
    if now in (own, before):
        return before
    if now is not None and own is not None and before is not None:
        lines = lines_of(own)
        undoing, later = (_edits(git, commit, tree, path) for tree in (f"{commit}^", head))
        if not any(_collide(one, other, lines) for one in undoing for other in later):
            for edit in sorted([*undoing, *later], reverse=True):
                lines[edit.start : edit.end] = edit.lines
            if not path.endswith(".py") or _nodes("".join(lines)) or not _nodes(now):
                return "".join(lines)
    raise CannotPlay(f"There is no build without the commit: a later one builds on its lines in {path}.")


def _edits(git: Git, commit: str, other: str, path: str) -> list[_Edit]:
    lines, edits = lines_of(git.text(other, path) or ""), []
    for numbers in _HUNK.findall(git("diff-tree", "-U0", "--text", commit, other, "--", path)):
        old, removed, new, added = (int(each or 1) for each in numbers)
        start = old - 1 if removed else old
        edits.append(_Edit(start, start + removed, lines[new - 1 : new - 1 + added] if added else []))
    return edits


def _collide(undoing: _Edit, later: _Edit, lines: Sequence[str]) -> bool:
    if undoing[:2] == later[:2] or (undoing.start < later.end and later.start < undoing.end):
        return True
    # What follows the commit's lines at a greater depth is inside one of its blocks.
    own, following = _depths(lines[undoing.start : undoing.end]), _depths(later.lines)
    return later.start == undoing.end and bool(own and following) and following[0] > min(own)


def _depths(lines: Sequence[str]) -> list[int]:
    return [len(line) - len(line.lstrip()) for line in lines if line.strip()]


def _still_needed(
    git: Git, commit: str, head: str, texts: Mapping[str, str | None]
) -> Iterator[tuple[str, str]]:
    """Each name that goes with the commit and that a later commit uses, with the file that uses it."""
    modules = {path: Path(path.removesuffix("/__init__.py")).stem for path in texts if path.endswith(".py")}
    gone = {module for path, module in modules.items() if texts[path] is None}
    lost = {
        (module, name)
        for path, module in modules.items()
        for name in _offered(_nodes(git.text(head, path))) - _offered(_nodes(texts[path]))
    }
    for path in git.changed_paths(commit, head, "AM"):
        if path.endswith(".py") and not is_test_code(path):
            whole = _nodes(git.text(head, path))
            nodes = _nodes(texts[path]) if path in texts else whole
            imports = _imports(nodes)
            missing = {name for _, name in imports & lost} | (
                gone & {part for each in imports for part in each}
            )
            missing |= _unbound(nodes) - _unbound(whole) if path in texts else set()
            # Members are matched without types, so only a name that Hermes did not have before counts.
            members = _members(nodes) & {name for _, name in lost}
            missing |= {name for name in members if not _occurs(git, f"{commit}^", name)}
            yield from ((name, path) for name in sorted(missing))


def _occurs(git: Git, tree: str, name: str) -> bool:
    return bool(git.grep("-l", "-w", tree, wanted=[name], kinds=[".py"]))


def _nodes(text: str | None) -> list[ast.AST]:
    """The module comes first. Text that is not Python has none."""
    try:
        return list(ast.walk(ast.parse(encode(text or ""))))
    except (SyntaxError, ValueError):
        return []


def _offered(nodes: list[ast.AST]) -> set[str]:
    """The names that other code can use: definitions, attributes, parameters and data outside functions."""
    outer = [each for node in nodes if isinstance(node, ast.Module | ast.ClassDef) for each in node.body]
    data = [part for each in outer if isinstance(each, ast.Assign | ast.AnnAssign) for part in ast.walk(each)]
    return {
        *(node.name for node in nodes if isinstance(node, _DEFINITIONS)),
        *(node.arg for node in nodes if isinstance(node, ast.arg)),
        *(node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)),
        *(node.id for node in data if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)),
    }


def _imports(nodes: list[ast.AST]) -> set[tuple[str, str]]:
    """The last part of each module that is imported from, and of each name."""
    return {
        ((getattr(node, "module", None) or "").rpartition(".")[2], alias.name.rpartition(".")[2])
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }


def _members(nodes: list[ast.AST]) -> set[str]:
    read = {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)}
    return read | {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}


def _unbound(nodes: list[ast.AST]) -> set[str]:
    found = Checker(nodes[0]).messages if nodes else []
    return {str(each.message_args[0]) for each in found if isinstance(each, UndefinedName)}
