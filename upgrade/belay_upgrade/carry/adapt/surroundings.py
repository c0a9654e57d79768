"""The new tree, as a place to look for code that has moved."""

from functools import cache
from pathlib import PurePosixPath

from belay_upgrade.carry.adapt.anchors import Anchor, Site, anchors_in
from belay_upgrade.carry.adapt.text import Text
from belay_upgrade.carry.edits import is_telling
from belay_upgrade.carry.git import Git

_SEARCH_LINES = 3


class Surroundings:
    def __init__(self, git: Git, source: str, head: str, unmerged: list[str]) -> None:
        self._git = git
        # The index has what git merged of this commit; for the other files, it has no single version.
        self.text = cache(lambda path: Text(path, git.text(head if path in unmerged else ":0", path) or ""))
        self._old_text = cache(lambda path: Text(path, git.text(f"{source}^", path) or ""))

    def near(self, site: Site) -> list[Text]:
        """Files of the same language that have one of the lines at the edit."""
        sides = (site.removed, site.above, site.below)
        keys = [key for side in sides for key in [*filter(is_telling, side)][:_SEARCH_LINES]]
        if not keys:
            return []
        path = PurePosixPath(site.text.path)
        found = self._git.grep("-z", "-l", wanted=keys, kinds=[path.suffix or path.name])
        return [self.text(path) for path in dict.fromkeys(found.split("\0")) if path]

    def had_before(self, anchor: Anchor, new: Text) -> bool:
        """A look-alike that was in another file or function all along is not where the code went."""
        site = anchor.site
        if anchor.text is new:
            others = (old for old in anchors_in(site.text, site) if old.first != site.first)
            earlier = [old for old in others if old.scopes[1] == anchor.scopes[1]]
        else:
            earlier = anchors_in(self._old_text(anchor.text.path), site)
        return any(old.weight * 2 > anchor.weight for old in earlier)

    def likely_home(self, site: Site, new: Text) -> str | None:
        """For a hint: the file that has gained most of the lines at the edit, which `new` has lost."""
        scope = site.text.scope(min(site.first, len(site.text.keys) - 1)) if site.text.keys else ""
        keys = {*site.above, *site.removed, *site.below} & site.text.telling_lines(scope)

        def gained(text: Text) -> int:
            before = self._old_text(text.path)
            return sum(bool(text.find([key])) and not (before.find([key]) or new.find([key])) for key in keys)

        best = max(self.near(site), key=gained, default=None)
        return best.path if best and gained(best) * 2 > len(keys) else None
