"""A conflict in code that upstream moved to another file is marked there, where it has to be resolved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from belay_upgrade.carry.adapt.anchors import CONTEXT_LINES, Site
from belay_upgrade.carry.adapt.collisions import Leftover, culprits
from belay_upgrade.carry.adapt.files import LABELS, Unmerged, leave_unmerged
from belay_upgrade.carry.adapt.text import Text
from belay_upgrade.carry.edits import Edit, apply_edits, is_telling
from belay_upgrade.carry.history import History
from belay_upgrade.carry.result import Collision

_LONGEST_GAP = 60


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
