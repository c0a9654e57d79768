"""An edit can have one clear place and still clash, by a name, with what upstream did next to it."""

import re
from collections.abc import Iterable

from belay_upgrade.carry.adapt.anchors import CONTEXT_LINES, Anchor

_WORD = re.compile(r"([A-Za-z_]\w*)")
_ASSIGNMENT = re.compile(r"\s*([A-Za-z_][\w.]*)(?:: [^=]+)? = ")


def clash(anchor: Anchor) -> str | None:
    """The reason, if there is one."""
    if swap := _outdated_name(anchor):
        return f"your lines use {swap[0]}, which upstream replaced with {swap[1]} next to them"
    if names := _set_by_both(anchor):
        return f"your lines and upstream's new ones both set {min(names)}"
    return None


def _set_by_both(anchor: Anchor) -> set[str]:
    site = anchor.site
    nearby = anchor.text.keys[max(0, anchor.first - CONTEXT_LINES) : anchor.last + CONTEXT_LINES]
    return _assigned(site.edit.added) & _assigned(key for key in nearby if not site.text.find([key]))


def _assigned(lines: Iterable[str]) -> set[str]:
    return {found[1] for line in lines if (found := _ASSIGNMENT.match(line))}


def _outdated_name(anchor: Anchor) -> tuple[str, str] | None:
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
