"""Compares versions of a file by lines, and parses Hermes's source, which is never run here."""

import ast
import re
import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from belay_upgrade.git import Git, GitFailed, encode, lines_of

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)
_TELLING_WEIGHT = 16
_PLAIN_DIFF = ("--no-index", "--no-ext-diff", "--no-textconv", "--text", "-U0", "--inter-hunk-context=0")
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Edit:
    """Puts `added` in the place of rows `start` up to `end`. Rows count from 0."""

    start: int
    end: int
    added: tuple[str, ...]


def edits_between(git: Git, old: str, new: str) -> list[Edit]:
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        Path(folder, "old").write_bytes(encode(old))
        Path(folder, "new").write_bytes(encode(new))
        files = (Path(folder, "old"), Path(folder, "new"))
        status, output, stderr = git.run("diff", *_PLAIN_DIFF, "--histogram", "--indent-heuristic", *files)
    if status and not (status == 1 and output):
        raise GitFailed("diff", git.folder, stderr)
    new_lines = lines_of(new)
    spans = ((_span(*hunk[:2]), _span(*hunk[2:])) for hunk in _HUNK.findall(output))
    return [Edit(*removed, tuple(new_lines[slice(*added)])) for removed, added in spans]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    lines = lines_of(text)
    for edit in reversed(in_order(edits)):
        lines[edit.start : edit.end] = edit.added
    return "".join(lines)


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Insertions at one row keep their order."""
    return sorted(edits, key=lambda edit: (edit.start, edit.end))


def is_telling(line: str) -> bool:
    """Whether a line says enough to be recognised by. `else:` and `return None` do not."""
    return weight_of(line) >= _TELLING_WEIGHT


def weight_of(line: str) -> int:
    return len(re.sub(r"\W", "", line))


def _span(first: str, count: str) -> tuple[int, int]:
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return start, start + length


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
