"""Leaves a conflict in the work tree, and explains it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from belay_upgrade.carry.adapt.anchors import CONTEXT_LINES, Site
from belay_upgrade.carry.adapt.counterpart import Upstream, rows_around, scope_of
from belay_upgrade.carry.adapt.files import (
    LABELS,
    Unmerged,
    leave_unmerged,
    merge_with_markers,
    set_stages,
    write_text,
)
from belay_upgrade.carry.adapt.text import Text, count_agreeing, keys_of
from belay_upgrade.carry.history import History
from belay_upgrade.carry.model import Collision
from belay_upgrade.carry.source import Edit, apply_edits, is_telling
from belay_upgrade.git import lines_of

_REGION = re.compile(
    r"^<{7} upstream\r?\n(.*?)^\|{7} before your commit\r?\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n?", re.M | re.S
)
_MOST_TRACED = 4
_CONTEXT_LINES = 3
_LONGEST_GAP = 60


@dataclass(frozen=True)
class Leftover:
    site: Site
    reason: str
    moved_to: str | None = None


def leave_marked(
    theirs: Upstream, file: Unmerged, current: str, leftovers: list[Leftover]
) -> Iterator[Collision]:
    """`current` is upstream's file with the edits that found a place; the others get conflict markers."""
    history = theirs.history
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
        by_git = Collision(file.path, leftover.reason, line, before, upstream, mine, commits)
        sites = [
            each.site for each in leftovers if each is leftover or _is_in(each.site, *region.groups()[1:])
        ]
        is_in_functions = all(map(scope_of, sites))
        yield from (by_function(theirs, by_git, site) for site in sites) if is_in_functions else [by_git]
    if not regions:
        reason = f"{leftovers[0].reason}; the lines merged, so check the result and `git add` it"
        yield Collision(file.path, reason, upstream_commits=culprits(history, file, leftovers[0].site))


def as_upstream_has_it(marked: str) -> str:
    """Takes upstream's side of each conflict that we marked."""
    return _REGION.sub(r"\1", marked)


def by_function(theirs: Upstream, collision: Collision, site: Site) -> Collision:
    """The sides become the edit's own lines, and what upstream has in their place in that function."""
    lines, rows, edit = site.text.lines, rows_around(site), site.edit
    carried = "".join([*lines[rows.start : edit.start], *edit.added, *lines[edit.end : rows.stop]])
    collision = replace(collision, original="".join(lines[rows.start : rows.stop]), carried=carried)
    if not (found := theirs.counterpart(site)):
        return replace(collision, upstream="", upstream_place=f"`{scope_of(site)}` was not found")
    upstream = "".join(found.text.lines[found.rows.start : found.rows.stop])
    return replace(collision, upstream=upstream, upstream_place=str(found))


def _is_in(site: Site, before: str, mine: str) -> bool:
    removed = "".join(site.text.lines[site.edit.start : site.edit.end])
    return removed in before and "".join(site.edit.added) in mine and _share_of(site, before + mine) == 1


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


@dataclass(frozen=True)
class Gap:
    """The rows between the nearest lines above and below an edit that the new file has too."""

    leftover: Leftover
    file: Unmerged
    old: slice
    new: slice

    def sides(self, text: Text) -> tuple[str, str, str]:
        """Upstream's, the original and the commit's."""
        old, edit = self.leftover.site.text.lines, self.leftover.site.edit
        carried = [*old[self.old.start : edit.start], *edit.added, *old[edit.end : self.old.stop]]
        return "".join(text.lines[self.new]), "".join(old[self.old]), "".join(carried)


def find_gap(leftover: Leftover, file: Unmerged, text: Text, taken: Iterable[Gap]) -> Gap | None:
    site = leftover.site
    above = _nearest_shared(site, text, range(site.first - 1, site.first - 1 - CONTEXT_LINES, -1))
    below = _nearest_shared(site, text, range(site.last, site.last + CONTEXT_LINES))
    if not (above and below and 0 < below[1] - above[1] <= _LONGEST_GAP):
        return None
    new = slice(above[1] + 1, below[1])
    if any(new.start <= other.new.stop and other.new.start <= new.stop for other in taken):
        return None
    return Gap(leftover, file, slice(above[0] + 1, below[0]), new)


def mark_gaps(history: History, text: Text, gaps: list[Gap]) -> Iterator[Collision]:
    def filled(contents: Iterable[str]) -> str:
        edits = (Edit(gap.new.start, gap.new.stop, (each,)) for gap, each in zip(gaps, contents, strict=True))
        return apply_edits(text.source, edits)

    sides = [gap.sides(text) for gap in gaps]
    regions = [_region(*each) for each in sides]
    marked = filled(regions)
    original, carried = (filled(each[number] for each in sides) for number in (1, 2))
    leave_unmerged(history.git, text.path, marked, [original, text.source, carried])
    for gap, (upstream, before, mine), region in zip(gaps, sides, regions, strict=True):
        line = marked.count("\n", 0, marked.index(region)) + 1
        reason = f"upstream changed this code and moved it here from {gap.file.old_path}"
        commits = culprits(history, gap.file, gap.leftover.site)
        yield Collision(text.path, reason, line, before, upstream, mine, commits)


def _nearest_shared(site: Site, text: Text, indexes: range) -> tuple[int, int] | None:
    """Its row in the old text and in the new."""
    for index in indexes:
        key = site.text.keys[index] if 0 <= index < len(site.text.keys) else ""
        if is_telling(key) and len(found := text.find([key])) == 1:
            return site.text.rows[index], text.rows[found[0]]
    return None


def _region(upstream: str, original: str, carried: str) -> str:
    ours, base, theirs = LABELS
    return f"{'<' * 7} {ours}\n{upstream}{'|' * 7} {base}\n{original}{'=' * 7}\n{carried}{'>' * 7} {theirs}\n"
