"""Upstream swapped a name in the line next to an edit, and the edit's lines use the old one."""

import re

from belay_upgrade.carry.adapt.anchors import Anchor

_WORD = re.compile(r"([A-Za-z_]\w*)")


def outdated_name(anchor: Anchor) -> tuple[str, str] | None:
    """The old name and the new. The old may still be defined, so that no other check would notice."""
    site, keys = anchor.site, anchor.text.keys
    used = set(_WORD.findall("".join(site.edit.added))) - set(_WORD.findall("\n".join(site.removed)))
    neighbours = [
        *zip(site.above[:1], keys[anchor.first - 1 : anchor.first], strict=False),
        *zip(site.below[:1], keys[anchor.last : anchor.last + 1], strict=False),
    ]
    for old, new in neighbours:
        if (swap := _only_swap(old, new)) and swap[0] in used and not anchor.text.find([old]):
            return swap
    return None


def _only_swap(old: str, new: str) -> tuple[str, str] | None:
    before, after = _WORD.split(old), _WORD.split(new)
    if before[::2] != after[::2] or len(before) <= 3:
        return None
    swaps = {pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]}
    return swaps.pop() if len(swaps) == 1 else None
