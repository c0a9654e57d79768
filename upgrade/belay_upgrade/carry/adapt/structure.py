"""Whether lines mean at a new place what they meant at the old one, as far as indentation tells."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from belay_upgrade.carry.adapt.anchors import Anchor
from belay_upgrade.carry.adapt.text import indent_of, is_code
from belay_upgrade.carry.edits import Edit

_CONTINUES = re.compile(r"\s*(elif\b|else\b|except\b|finally\b|and\b|or\b|[)\]}.+])")
_LEAVES = re.compile(r"\s*(return|raise|continue|break)\b")
_CLOSES = re.compile(r"\s*[)\]}]")
_DEFINES = re.compile(r"\s*(?:async\s+)?(?:def|class)\s+(\w+)")
_ALIKE = 0.7


def fits(anchor: Anchor, edit: Edit) -> bool:
    """Only a side whose neighbour is not the old one can surprise."""
    old, site = anchor.site.text.lines, anchor.site.edit
    new = anchor.text.lines
    added = [line for line in edit.added if is_code(line)]
    if not added or anchor.site.removed:
        return True
    old_indent = indent_of(added[0]) - anchor.shift
    if not anchor.is_enclosed:
        old_parent = _statement_above(old[: site.start], old_indent - 1)
        if not _alike(old_parent, _statement_above(new[: edit.start], indent_of(added[0]) - 1)):
            return False
    return bool(anchor.above or _may_follow(new[: edit.start], added[0])) and bool(
        anchor.below or _may_precede(new[edit.end :], added)
    )


def _may_follow(lines: Sequence[str], first: str) -> bool:
    previous = _statement_above(lines, indent_of(first))
    is_sibling = indent_of(previous) == indent_of(first)
    unreachable = is_sibling and _LEAVES.match(previous)
    return not (_CONTINUES.match(first) or unreachable or previous.lstrip().startswith("@"))


def _may_precede(lines: Sequence[str], added: list[str]) -> bool:
    following = next(filter(is_code, lines), "")
    outermost = min(map(indent_of, added))
    if added[-1].rstrip().endswith((":", "(", "[", "{")) or added[-1].lstrip().startswith("@"):
        return False
    if indent_of(following) == outermost and _is_branch(added[0]) and _is_branch(following):
        return not any(line.strip() == "else:" and indent_of(line) == outermost for line in added)
    if indent_of(following) == outermost:
        return not (_CONTINUES.match(following) or _LEAVES.match(_statement_above(added, outermost)))
    return indent_of(following) < outermost


def _is_branch(line: str) -> bool:
    return line.lstrip().startswith(("elif ", "else:"))


def _statement_above(lines: Sequence[str], deepest: int) -> str:
    """The first line of the nearest statement that is indented no further than `deepest`."""
    candidates = (line for line in reversed(lines) if is_code(line) and not _CLOSES.match(line))
    return next((line for line in candidates if indent_of(line) <= deepest), "")


def _alike(old: str, new: str) -> bool:
    old_name, new_name = _DEFINES.match(old), _DEFINES.match(new)
    if old_name and new_name:
        return old_name[1] == new_name[1]
    same_opening = old.split()[:1] == new.split()[:1]
    return same_opening and SequenceMatcher(None, old.strip(), new.strip()).ratio() >= _ALIKE
