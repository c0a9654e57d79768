"""Tells a function that upstream renamed or moved from one that it copied."""

from belay_upgrade.carry.adapt.anchors import Anchor
from belay_upgrade.carry.adapt.text import Text
from belay_upgrade.carry.edits import is_telling

_FEWEST_LINES = 3


def in_same_function(anchor: Anchor, home: Text) -> bool:
    """`home` is what became of the edit's own file."""
    old_name, new_name = anchor.scopes
    if anchor.text is home and old_name == new_name:
        return True
    lines = anchor.site.text.telling_lines(old_name)
    return (
        bool(old_name)
        and len(lines) >= _FEWEST_LINES
        and _has_most(anchor.text.telling_lines(new_name), lines)
        and not _has_most(home.telling_lines(old_name), lines)
        and not is_copy(anchor, home)
    )


def is_copy(anchor: Anchor, home: Text) -> bool:
    """The lines that match are also where they were, so the edit is not meant for this place."""
    lines = set(filter(is_telling, anchor.window)) - set(anchor.site.removed)
    return _has_most(home.telling_lines(anchor.scopes[0]), lines)


def _has_most(found: set[str], wanted: set[str]) -> bool:
    return len(found & wanted) * 2 > len(wanted)
