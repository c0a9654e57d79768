"""Works through the unmerged files of a cherry-pick, and leaves in the work tree what it cannot settle."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from belay_upgrade.carry.adapt.anchors import Site, Surroundings
from belay_upgrade.carry.adapt.carried_tests import follow_in_tests, set_aside
from belay_upgrade.carry.adapt.counterpart import Upstream, scope_of
from belay_upgrade.carry.adapt.files import (
    Unmerged,
    entry_at,
    stage_text,
    take_upstreams,
    text_of,
    unmerged_files,
)
from belay_upgrade.carry.adapt.guards import faults_of
from belay_upgrade.carry.adapt.placing import Placement, Unplaced, Way, place
from belay_upgrade.carry.adapt.report import (
    Gap,
    Leftover,
    by_function,
    find_gap,
    leave_marked,
    left_whole,
    mark_gaps,
)
from belay_upgrade.carry.adapt.text import Text
from belay_upgrade.carry.history import History
from belay_upgrade.carry.model import Collision
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.carry.source import apply_edits, edits_between, in_order
from belay_upgrade.git import Git


@dataclass
class Adaptation:
    how: list[str] = field(default_factory=list)
    collisions: list[Collision] = field(default_factory=list)


@dataclass
class _Work:
    """One file's edits: each has either a place or a reason why not."""

    file: Unmerged
    placed: dict[Site, Placement] = field(default_factory=dict)
    leftovers: list[Leftover] = field(default_factory=list)

    def withdraw(self, path: str, reason: str) -> None:
        for site, placement in list(self.placed.items()):
            if placement.path == path and placement.way is not Way.PRESENT:
                self.leftovers.append(Leftover(site, reason))
                del self.placed[site]


def adapt(history: History, source: str, head: str) -> Adaptation:
    git, result = history.git, Adaptation()
    unmerged = unmerged_files(git, source)
    result.how += [set_aside(git, file) for file in unmerged if is_test_code(file.path)]
    files = [_followed(history, file, head) for file in unmerged if not is_test_code(file.path)]
    around = Surroundings(git, source, head, [file.path for file in files])
    works = []
    for file in files:
        if work := _place_edits(git, file, around):
            works.append(work)
        else:
            result.collisions.append(left_whole(history, file, []))
    _withdraw_unsound(works, around)
    result.how += [step for work in works for step in _steps(work)]
    result.collisions += _write(Upstream(history), works, around)
    if unmerged:
        result.how += follow_in_tests(history, source, head)
    return result


def _followed(history: History, file: Unmerged, head: str) -> Unmerged:
    git = history.git
    if file.upstream or not (file.original and file.carried) or not (path := history.new_path(file.path)):
        return file
    entry = entry_at(git, head, path)
    if text_of(git, entry) is None or text_of(git, file.carried) is None:
        return file
    take_upstreams(git, file)
    return replace(file, path=path, upstream=entry)


def _place_edits(git: Git, file: Unmerged, around: Surroundings) -> _Work | None:
    original, upstream, carried = (text_of(git, side) for side in file.sides)
    if original is None or carried is None or (file.upstream and upstream is None):
        return None
    work, old, new = _Work(file), Text(file.old_path, original), around.text(file.path)
    upstream_edits = edits_between(git, original, new.source)
    for edit in edits_between(git, original, carried):
        site = Site(old, edit)
        try:
            work.placed[site] = place(site, new, upstream_edits, around)
        except Unplaced as reason:
            work.leftovers.append(Leftover(site, str(reason), reason.moved_to))
    return work


def _withdraw_unsound(works: list[_Work], around: Surroundings) -> None:
    """Edits that each have a place can still be wrong together. With some missing, names prove nothing."""
    is_whole = not any(work.leftovers for work in works)
    for path in _paths(works):
        edits = in_order(each.edit for each in _placements(works, path) if each.edit)
        faults = ["two changes fall on the same lines" for a, b in pairwise(edits) if b.start < a.end]
        if is_whole and not faults:
            faults = faults_of(path, around.text(path).source, _edited(works, path, around))
        for work in works if faults else ():
            work.withdraw(path, f"merging it into {path} would break that file ({faults[0]})")


def _write(theirs: Upstream, works: list[_Work], around: Surroundings) -> Iterator[Collision]:
    git = theirs.history.git
    texts = {
        path: _edited(works, path, around) for path in (*_paths(works), *(work.file.path for work in works))
    }
    for path in _paths(works):
        stage_text(git, path, texts[path])
    yield from _mark_elsewhere(theirs.history, works, around)
    for work in works:
        file = work.file
        if work.leftovers and file.upstream:
            yield from leave_marked(theirs, file, texts[file.path], work.leftovers)
        elif work.leftovers:
            whole, sites = (
                left_whole(theirs.history, file, work.leftovers),
                [each.site for each in work.leftovers],
            )
            yield from (
                (by_function(theirs, whole, site) for site in sites) if all(map(scope_of, sites)) else [whole]
            )
        elif file.upstream:
            stage_text(git, file.path, texts[file.path], file.mode)
        else:
            take_upstreams(git, file)


def _mark_elsewhere(history: History, works: list[_Work], around: Surroundings) -> Iterator[Collision]:
    """Takes over the leftovers for which the file that their code went to has a place."""
    homes = {each.moved_to for work in works for each in work.leftovers if each.moved_to}
    for path in sorted(homes - {work.file.path for work in works}):
        text, gaps = Text(path, _edited(works, path, around)), list[Gap]()
        for work in works:
            for leftover in [each for each in work.leftovers if each.moved_to == path]:
                if gap := find_gap(leftover, work.file, text, gaps):
                    gaps.append(gap)
                    work.leftovers.remove(leftover)
        if gaps:
            yield from mark_gaps(history, text, gaps)


def _steps(work: _Work) -> Iterator[str]:
    file = work.file
    if file.path != file.old_path:
        yield f"{file.old_path}: followed to its new name, {file.path}"
    counts = Counter((placement.way, placement.path) for placement in work.placed.values())
    for (way, path), count in counts.items():
        if way is not Way.UNTOUCHED:
            where = f", in {path}" if path != file.path else ""
            yield f"{file.path}: {count} change{'s' * (count > 1)} {way}{where}"


def _placements(works: list[_Work], path: str) -> list[Placement]:
    return [placement for work in works for placement in work.placed.values() if placement.path == path]


def _paths(works: list[_Work]) -> list[str]:
    return list(dict.fromkeys(each.path for work in works for each in work.placed.values() if each.edit))


def _edited(works: list[_Work], path: str, around: Surroundings) -> str:
    return apply_edits(
        around.text(path).source, (each.edit for each in _placements(works, path) if each.edit)
    )
