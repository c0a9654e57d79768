"""Settles a conflict in a test file: upstream's stays, and the commit's tests get a file beside it."""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import PurePosixPath

from belay_upgrade.carry.adapt.files import Unmerged, stage_text, take_upstreams, text_of
from belay_upgrade.carry.edits import Edit, apply_edits
from belay_upgrade.carry.git import Git, encode
from belay_upgrade.carry.own_tests import SET_ASIDE_MARK, find_tests, is_test_module, written_tests
from belay_upgrade.carry.python_source import Definition, parse, rows_of


def set_aside(git: Git, file: Unmerged) -> str:
    """Says what it did."""
    original, upstream, carried = (text_of(git, side) or "" for side in file.sides)
    take_upstreams(git, file)
    if not is_test_module(file.old_path):
        return f"{file.path}: upstream's version stays, without your change to it"
    if (own := _own_tests(original, upstream, carried)) is None:
        return f"{file.path}: upstream's version stays; your change to it adds no test that upstream lacks"
    path = PurePosixPath(file.old_path)
    new_path = path.with_stem(
        f"test_{path.stem.removeprefix('test_')}{SET_ASIDE_MARK}{hashlib.sha256(encode(own)).hexdigest()[:6]}"
    )
    stage_text(git, str(new_path), own)
    return f"{file.path}: upstream's version stays; your tests are set aside as {new_path}"


def _own_tests(original: str, upstream: str, carried: str) -> str | None:
    """The file without the tests that the commit did not write: those belong to the old release."""
    module = parse(carried)
    if module is None:
        return carried
    # A test that upstream has too is upstream's, unless the commit changes it.
    adopted = dict(find_tests(parse(upstream))).keys() - dict(find_tests(parse(original))).keys()
    written = (written_tests(original, carried) & written_tests(upstream, carried)) - adopted
    if not written:
        return None
    return apply_edits(carried, (Edit(*_with_gap(node, carried), ()) for node in _others(module, written)))


def _others(node: ast.Module | ast.ClassDef, written: set[str], prefix: str = "") -> Iterator[Definition]:
    bases = {ast.unparse(base) for each in node.body if isinstance(each, ast.ClassDef) for base in each.bases}
    for inner in node.body:
        if isinstance(inner, ast.ClassDef):
            names = {name for name, _ in find_tests(inner, f"{prefix}{inner.name}.")}
            if names & written:
                yield from _others(inner, written, f"{prefix}{inner.name}.")
            elif names and inner.name not in bases:
                yield inner
        elif (
            isinstance(inner, Definition)
            and inner.name.startswith("test")
            and prefix + inner.name not in written
        ):
            yield inner


def _with_gap(node: Definition, source: str) -> tuple[int, int]:
    lines, rows = source.split("\n"), rows_of(node)
    start = rows.start
    while start and not lines[start - 1].strip():
        start -= 1
    return start, rows.stop
