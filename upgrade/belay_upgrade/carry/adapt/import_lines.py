"""Both sides add names to one `from x import a, b`."""

import re

from belay_upgrade.carry.adapt.anchors import Site
from belay_upgrade.carry.adapt.text import Text, keys_of
from belay_upgrade.carry.edits import Edit

_IMPORT = re.compile(r"from ([\w.]+) import (\w+(?:, *\w+)*)")


def merged_import(site: Site, new: Text) -> Edit | None:
    lines = [_IMPORT.fullmatch(key) for key in (*site.removed, *keys_of(site.edit.added))]
    if len(site.removed) != 1 or len(lines) != 2 or not (lines[0] and lines[1]) or lines[0][1] != lines[1][1]:
        return None
    before, after = _names(lines[0]), _names(lines[1])
    candidates = [
        (index, found)
        for index, key in enumerate(new.keys)
        if (found := _IMPORT.fullmatch(key))
        and found[1] == lines[0][1]
        and new.scope(index) == site.text.scope(site.first)
    ]
    if len(candidates) != 1 or not set(before) <= set(after):
        return None
    [(index, found)] = candidates
    names = dict.fromkeys([*_names(found), *(name for name in after if name not in before)])
    row = new.rows[index]
    return Edit(
        row, row + 1, (new.lines[row].replace(found[0], f"from {found[1]} import {', '.join(names)}"),)
    )


def _names(statement: re.Match[str]) -> list[str]:
    return re.split(", *", statement[2])
