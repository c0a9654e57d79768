"""The files of a build as they would be without one commit, while the other carried commits stay."""

import ast
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from belay_regression.gate.twin import Files
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.git import Git, encode, for_system
from belay_upgrade.proof.table import CannotPlay

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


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
    now, after, before = (git.text(tree, path) for tree in (head, commit, f"{commit}^"))
    if now in (after, before):
        return before
    if now is not None and after is not None and before is not None:
        with tempfile.TemporaryDirectory(prefix="belay-") as folder:
            files = [Path(folder, name) for name in ("now", "after", "before")]
            for file, text in zip(files, (now, after, before), strict=True):
                file.write_bytes(encode(text))
            conflicts, merged, _ = git.run("merge-file", "-p", *files)
        if not conflicts:
            return merged
    raise CannotPlay(f"There is no build without the commit: a later one builds on its lines in {path}.")


def _still_needed(
    git: Git, commit: str, head: str, texts: dict[str, str | None]
) -> Iterator[tuple[str, str]]:
    """Each name that goes with the commit and that a later commit's lines use, with the file that uses it."""
    lost = set[str]()
    for path in (path for path in texts if path.endswith(".py")):
        lost |= _offered(_nodes(git.text(head, path))) - _offered(_nodes(texts[path]))
        lost |= {Path(path.removesuffix("/__init__.py")).stem} if texts[path] is None else set()
    for path in git.changed_paths(commit, head, "AM"):
        if path.endswith(".py") and not is_test_code(path):
            added = re.findall(r"^\+.*", git("diff-tree", "-U0", commit, head, "--", path), re.MULTILINE)
            whole = _nodes(git.text(head, path))
            nodes = _nodes(texts[path]) if path in texts else whole
            missing = (lost & _borrowed(nodes)) | (_unbound(nodes) - _unbound(whole))
            yield from ((name, path) for name in sorted(missing & set(re.findall(r"\w+", "\n".join(added)))))


def _nodes(text: str | None) -> list[ast.AST]:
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


def _borrowed(nodes: list[ast.AST]) -> set[str]:
    """The names that this code expects to find elsewhere."""
    imported = [getattr(node, "module", None) or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [node.name for node in nodes if isinstance(node, ast.alias)]
    return {
        *(part for name in imported for part in name.split(".")),
        *(node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)),
        *(node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg),
    }


def _unbound(nodes: list[ast.AST]) -> set[str]:
    if not nodes:
        return set()
    assert isinstance(nodes[0], ast.Module)
    found = Checker(nodes[0]).messages
    return {str(each.message_args[0]) for each in found if isinstance(each, UndefinedName)}
