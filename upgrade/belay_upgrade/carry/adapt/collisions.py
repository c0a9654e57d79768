"""Leaves a conflict in the work tree, and explains it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from belay_upgrade.carry.adapt.anchors import Site
from belay_upgrade.carry.adapt.files import Unmerged, merge_with_markers, set_stages, write_text
from belay_upgrade.carry.adapt.text import count_agreeing, keys_of
from belay_upgrade.carry.edits import apply_edits
from belay_upgrade.carry.git import lines_of
from belay_upgrade.carry.history import History
from belay_upgrade.carry.result import Collision

_REGION = re.compile(
    r"^<{7} upstream\r?\n(.*?)^\|{7} before your commit\r?\n(.*?)^={7}\r?\n(.*?)^>{7} ", re.M | re.S
)
_MOST_TRACED = 4
_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Leftover:
    site: Site
    reason: str
    moved_to: str | None = None


def leave_marked(
    history: History, file: Unmerged, current: str, leftovers: list[Leftover]
) -> Iterator[Collision]:
    """`current` is upstream's file with the edits that found a place; the others get conflict markers."""
    original = leftovers[0].site.text.source
    carried = apply_edits(original, (leftover.site.edit for leftover in leftovers))
    merged = merge_with_markers(history.git, current, original, carried)
    write_text(history.git, file.path, merged)
    set_stages(history.git, file.path, dict(enumerate(file.sides, 1)))
    regions = list(_REGION.finditer(merged))
    for number, region in enumerate(regions):
        upstream, before, mine = region.groups()
        leftover = max(leftovers, key=lambda each: _share_of(each.site, before + mine))
        commits = culprits(history, file, leftover.site) if number < _MOST_TRACED else []
        line = merged.count("\n", 0, region.start()) + 1
        before, mine = _differing_parts(before, mine)
        yield Collision(file.path, leftover.reason, line, before, upstream, mine, commits)
    if not regions:
        reason = f"{leftovers[0].reason}; the lines merged, so check the result and `git add` it"
        yield Collision(file.path, reason, upstream_commits=culprits(history, file, leftovers[0].site))


def left_whole(history: History, file: Unmerged, leftovers: list[Leftover]) -> Collision:
    """A conflict that markers cannot show."""
    if file.original and not file.upstream:
        reason, culprit = "upstream removed this file", history.removal(file.path)
    else:
        reason, culprit = _why_not_by_lines(file), next(iter(history.touching(file.path)[-1:]), None)
    sites = [leftover.site for leftover in leftovers]
    return Collision(
        file.path,
        "; ".join([reason, *dict.fromkeys(leftover.reason for leftover in leftovers if leftover.reason)]),
        original="".join(line for site in sites for line in site.text.lines[site.edit.start : site.edit.end]),
        carried="".join(line for site in sites for line in site.edit.added),
        upstream_commits=[str(culprit)] if culprit else [],
    )


def _why_not_by_lines(file: Unmerged) -> str:
    if not file.carried:
        return "your commit removes or renames it, and upstream changed it"
    if not file.upstream:
        return "upstream moved its folder, or put a folder in its place"
    return "both changed it, and it is not plain text" if file.original else "both added a file of this name"


def _differing_parts(before: str, after: str) -> tuple[str, str]:
    """A region is as long as upstream's rewrite, which would bury a small change of the operator's."""
    old, new = lines_of(before), lines_of(after)
    head = max(0, count_agreeing(old, new) - _CONTEXT_LINES)
    old, new = old[head:], new[head:]
    tail = max(0, count_agreeing(old[::-1], new[::-1]) - _CONTEXT_LINES)
    return "".join(old[: len(old) - tail]), "".join(new[: len(new) - tail])


def _share_of(site: Site, region: str) -> float:
    keys, there = {*site.removed, *keys_of(site.edit.added)}, set(keys_of(lines_of(region)))
    return len(keys & there) / (len(keys) or 1)


def culprits(history: History, file: Unmerged, site: Site) -> list[str]:
    """Whoever changed the edit's own lines, or else the lines next to them."""
    lines, rows, edit = site.text.lines, site.text.rows, site.edit
    top = rows[site.first - 1] if site.first else 0
    bottom = rows[site.last] + 1 if site.last < len(rows) else len(lines)
    for span in filter(None, ("".join(lines[edit.start : edit.end]), "".join(lines[top:bottom]))):
        for path in dict.fromkeys((file.path, file.old_path)):
            if culprit := history.first_without(path, span):
                return [str(culprit)]
    return [f"{commit} (the last to change the file)" for commit in history.touching(file.path)[-1:]]
