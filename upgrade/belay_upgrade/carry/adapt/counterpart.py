"""Finds upstream's form of the function that a conflicting edit is in.

Git pairs lines by their place in the file, so where a function has moved it shows unrelated code.
"""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from belay_upgrade.carry.adapt.anchors import Site
from belay_upgrade.carry.adapt.text import Text
from belay_upgrade.carry.code import Code
from belay_upgrade.carry.history import History
from belay_upgrade.carry.source import is_telling

_CONTEXT_LINES = 2


@dataclass(frozen=True)
class Counterpart:
    text: Text
    scope: str
    rows: range
    """They stand where the edit and the lines around it stood."""

    def __str__(self) -> str:
        return f"{self.text.path}:{self.rows.start + 1}, in `{self.scope}`"


def scope_of(site: Site) -> str:
    """An insertion belongs to the function of the line above it."""
    index = site.first if site.removed else site.first - 1
    return site.text.scope(index) if 0 <= index < len(site.text.keys) else ""


def rows_around(site: Site) -> range:
    text, scope = site.text, scope_of(site)
    inside = range(site.first - _CONTEXT_LINES, site.last + _CONTEXT_LINES)
    rows = [text.rows[each] for each in inside if 0 <= each < len(text.rows) and text.scope(each) == scope]
    return range(min([*rows, site.edit.start]), max([*(row + 1 for row in rows), site.edit.end]))


class Upstream:
    def __init__(self, history: History) -> None:
        self.history = history

    @cached_property
    def _code(self) -> Code:
        return Code(self.history.git, self.history.target)

    def counterpart(self, site: Site) -> Counterpart | None:
        """Of several namesakes, or a stub and the function that took its body, the likest is taken."""
        scope = scope_of(site)
        name, known = scope.rpartition(".")[2], site.text.telling_lines(scope)
        files = {each.file for spelt in {name, name.lstrip("_")} for each in self._code.defining(spelt)}
        files |= {file for path, file in self._code.files.items() if path == site.text.path}
        near = [key for key in (*site.removed, *site.above[:3], *site.below[:3]) if is_telling(key)]
        files |= {found[0] for key in near if len(found := self._code.mentioning(key)) == 1}
        best: tuple[float, Text, str] | None = None
        for text in (Text(file.path, file.text) for file in sorted(files, key=lambda each: each.path)):
            for other in {text.scope(index) for index in range(len(text.keys))} - {""}:
                lines = text.telling_lines(other)
                is_namesake = other.rpartition(".")[2].lstrip("_") == name.lstrip("_")
                shared = len(lines & known) / (len(known) or 1) + len(lines & {*near}) / (len(near) or 1)
                is_same = other == scope and (text.path == site.text.path or shared > 0)
                if (is_same or shared > (0 if is_namesake else 0.8)) and (not best or shared > best[0]):
                    best = shared, text, other
        return Counterpart(best[1], best[2], _aligned(site, *best[1:])) if best else None


def _aligned(site: Site, text: Text, scope: str) -> range:
    """Returns the rows between the nearest lines above and below the edit that both functions have."""
    old = [index for index in range(len(site.text.keys)) if site.text.scope(index) == scope_of(site)]
    new = [index for index in range(len(text.keys)) if text.scope(index) == scope]
    matcher = SequenceMatcher(None, [site.text.keys[i] for i in old], [text.keys[i] for i in new], False)
    blocks = (block for block in matcher.get_matching_blocks() if block.size)
    runs = ([(old[a + n], new[b + n]) for n in range(size)] for a, b, size in blocks)
    pairs = [pair for run in runs if any(is_telling(text.keys[to]) for _, to in run) for pair in run]
    above = [to for at, to in pairs if at < site.first][-_CONTEXT_LINES:] or new[:1]
    below = [to for at, to in pairs if at >= site.last][:_CONTEXT_LINES] or new[-1:]
    top = above[0] if above[-1] - above[0] < 2 * _CONTEXT_LINES else above[-1]
    bottom = below[-1] if below[-1] - below[0] < 2 * _CONTEXT_LINES else below[0]
    return range(text.rows[top], text.rows[bottom] + 1)
