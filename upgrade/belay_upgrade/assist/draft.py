"""A model's work on one commit. It lives in git's objects, and leaves the work tree as it is."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from belay_regression.sandbox.tools import ToolError
from belay_upgrade.assist.tree import Tree
from belay_upgrade.carry.adapt.files import Entry, entry_at, set_stages, text_of
from belay_upgrade.carry.adapt.guards import faults_of
from belay_upgrade.carry.adapt.report import as_upstream_has_it
from belay_upgrade.carry.adapt.text import Text
from belay_upgrade.carry.checkout import edited_paths, working_tree
from belay_upgrade.carry.code import Code
from belay_upgrade.carry.model import CarriedCommit
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.carry.replay import unmerged_paths
from belay_upgrade.carry.resolve import MARKER
from belay_upgrade.carry.source import Edit, edits_between
from belay_upgrade.git import Git, lines_of

_NAME = re.compile(r"\b_*([A-Za-z][A-Za-z0-9]*(?:_\w+|[a-z][A-Z]\w*))")
_WORD = re.compile(r"[A-Z]?[a-z]{4,}|[A-Z]{4,}")
_RARE_IN_FILES = 15
_SPARE_LINES = 30
_NEARBY_LINES = 2


class Draft(Tree):
    """It begins as the release with all of the commit that found a place, and no conflict markers."""

    def __init__(self, git: Git, parent: str, commit: CarriedCommit) -> None:
        super().__init__(git, git.tree_id(commit.new_sha) if commit.new_sha else _placed_so_far(git, parent))
        self.parent, self.commit, self.start = parent, commit, self.id

    def replace(self, path: str, old: str, new: str) -> None:
        text = self.text(path)
        if is_test_code(path):
            raise ToolError("Tests cannot be changed.")
        if text is None and (old or path not in self._own_paths):
            raise ToolError(f"There is no text file {path}, and only the commit's own files can be made.")
        if text is not None and (count := text.count(old) if old else 0) != 1:
            raise ToolError(f"`old` must stand in {path} exactly once, and stands there {count} times.")
        entry = entry_at(self.git, self.id, path)
        blob = self.git("hash-object", "-w", "--stdin", stdin=text.replace(old, new) if text else new)
        with self.git.scratch_index(self.id) as index:
            set_stages(index, path, {0: Entry(entry.mode if entry else "100644", blob)})
            self.id = index("write-tree")

    def faults(self) -> list[str]:
        """The reasons to refuse it."""
        if not self._code_paths(self.parent, self.id):
            return ["it leaves nothing of the commit's code"]
        found = list(self._too_large())
        for path in self.git.changed_paths(self.parent, self.id, "AM"):
            before, after = self.git.text(self.parent, path) or "", self.text(path) or ""
            found += [f"{path}: {fault}" for fault in faults_of(path, before, after)]
            if len(MARKER.findall(after)) > len(MARKER.findall(before)):
                found.append(f"{path}: it has conflict markers")
        for path in self.git.changed_paths(self.start, self.id):
            found += [f"{path}: it undoes upstream's `{name}`" for name in self._undone_in(path)]
            found += [f"{place} is not what the commit is about" for place in self._strays_in(path)]
        return found

    def _too_large(self) -> Iterator[str]:
        source = self.commit.source
        sizes = zip(self._size(f"{source}^", source), self._size(self.parent, self.id), strict=True)
        for verb, (own, proposed) in zip(("adds", "removes"), sizes, strict=True):
            if proposed > 2 * own + _SPARE_LINES:
                yield f"it {verb} {proposed} lines, where the commit {verb} {own}"

    def _size(self, old: str, new: str) -> tuple[int, int]:
        rows = (
            row.split("\t", 2)
            for row in self.git.fields("diff-tree", "-r", "-z", "-w", "--numstat", old, new)
        )
        counts = [(int(a), int(r)) for a, r, path in rows if a != "-" and not is_test_code(path)]
        return sum(added for added, _ in counts), sum(removed for _, removed in counts)

    def _strays_in(self, path: str) -> Iterator[str]:
        """Upstream may have moved the job, so a place counts if it shares a name with the commit's lines."""
        before = Text(path, self.git.text(self.start, path) or "")
        if path not in self._own_paths and not self._has_a_rare_name(path):
            yield path
            return
        edits = edits_between(self.git, before.source, self.text(path) or "")
        for scope in sorted({_scope_at(before, edit) for edit in edits} - {""} - self._own_scopes):
            code = "\n".join(key for index, key in enumerate(before.keys) if before.scope(index) == scope)
            name = scope.rpartition(".")[2]
            if self._names.isdisjoint(_NAME.findall(code)) and self._words.isdisjoint(_words_of(name)):
                yield f"{path}: `{scope}`"

    def _undone_in(self, path: str) -> list[str]:
        """Where the commit and upstream want different things, a person has to choose."""
        before = self.git.text(self.parent, path) or ""
        edits, lines = edits_between(self.git, before, self.text(path) or ""), lines_of(before)
        removed = _names_in(line for edit in edits for line in lines[edit.start : edit.end])
        added = _names_in(line for edit in edits for line in edit.added)
        return sorted(removed - added - self._names)

    def _has_a_rare_name(self, path: str) -> bool:
        code = Code(self.git, self.parent)
        if path not in code.files:
            return False
        shared = self._names.intersection(_NAME.findall(code.files[path].text))
        return any(len(code.mentioning(name)) <= _RARE_IN_FILES for name in shared)

    @cached_property
    def _own_paths(self) -> set[str]:
        source, collisions = self.commit.source, self.commit.collisions
        return {
            *self.git.changed_paths(f"{source}^", source),
            *self.git.changed_paths(self.parent, self.start),
            *(each.path for each in collisions),
            *(each.upstream_place.partition(":")[0] for each in collisions if each.upstream),
        }

    @cached_property
    def _sites(self) -> list[tuple[str, str]]:
        """Each change of the original commit, as its function and its lines with their neighbours."""
        source, sites = self.commit.source, []
        for path in self._code_paths(f"{source}^", source):
            old = Text(path, self.git.text(f"{source}^", path) or "")
            for edit in edits_between(self.git, old.source, self.git.text(source, path) or ""):
                nearby = old.lines[max(0, edit.start - _NEARBY_LINES) : edit.end + _NEARBY_LINES]
                sites.append((_scope_at(old, edit), "".join([*nearby, *edit.added])))
        return sites

    @cached_property
    def _own_scopes(self) -> set[str]:
        places = (re.search("`(.+)`", each.upstream_place) for each in self.commit.collisions)
        return {scope for scope, _ in self._sites} | {place[1] for place in places if place}

    @cached_property
    def _names(self) -> set[str]:
        return {name for scope, lines in self._sites for name in _NAME.findall(f"{scope}\n{lines}")}

    @cached_property
    def _words(self) -> set[str]:
        return {word for scope, _ in self._sites for word in _words_of(scope.rpartition(".")[2])}

    def _code_paths(self, old: str, new: str) -> list[str]:
        return [path for path in self.git.changed_paths(old, new) if not is_test_code(path)]


def _placed_so_far(git: Git, parent: str) -> str:
    with git.scratch_index(working_tree(git, edited_paths(git))) as index:
        for path in unmerged_paths(git):
            entry = entry_at(git, index("write-tree"), path)
            marked = text_of(git, entry) or ""
            if entry and (text := as_upstream_has_it(marked)) != marked:
                entry = Entry(entry.mode, git("hash-object", "-w", "--stdin", stdin=text))
            else:
                entry = entry_at(git, parent, path)
            set_stages(index, path, {0: entry})
        return index("write-tree")


def _scope_at(text: Text, edit: Edit) -> str:
    """Lines that are put in at the margin begin something new, and belong to no function."""
    index = text.index_at(edit.start)
    if edit.start == edit.end:
        index -= 1
        if not next((line for line in edit.added if line.strip()), " ")[0].isspace():
            return ""
    return text.scope(index) if 0 <= index < len(text.keys) else ""


def _names_in(lines: Iterable[str]) -> set[str]:
    return {name for line in lines for name in _NAME.findall(line.partition("#")[0])}


def _words_of(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}
