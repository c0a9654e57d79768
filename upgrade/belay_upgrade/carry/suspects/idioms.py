"""Code that a commit writes in a way that upstream has since given up."""

import re
from collections import Counter
from collections.abc import Iterator

from belay_upgrade.carry.edits import is_telling
from belay_upgrade.carry.git import Git

_ATTRIBUTE = re.compile(r"(?<=[\w)\]])\.([A-Za-z]*_\w{3,})")


def abandoned_idioms(git: Git, commit: str, old: str, before: str, after: str) -> Iterator[str]:
    """`old` is the file that the commit was written for, `before` the one that it has now been put into."""
    old_lines, new_lines = _code(old), _code(before)
    added = _code(after) - new_lines
    for line in added:
        if is_telling(line) and old_lines[line] > 1 and not new_lines[line]:
            yield f"adds `{line}`, which upstream has removed from all {old_lines[line]} places in this file"
    text = "\n".join(added)
    for name in sorted(set(_ATTRIBUTE.findall(text))):
        word = re.compile(rf"\b{name}\b")
        is_gone_here = word.search(old) and not word.search(before)
        if is_gone_here and not git.grep("-l", "-w", f"{commit}^", wanted=[name], kinds=[".py"]):
            yield f"uses `.{name}`, which upstream has removed"


def _code(source: str) -> Counter[str]:
    return Counter(key for line in source.split("\n") if (key := line.strip()) and not key.startswith("#"))
