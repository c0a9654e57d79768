"""Merges that are clean and may still be wrong."""

from collections.abc import Iterator

from belay_upgrade.carry.history import History
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.carry.suspects.idioms import abandoned_idioms
from belay_upgrade.carry.suspects.imports import Modules
from belay_upgrade.carry.suspects.names import new_faults


def warnings_for(history: History, source: str, commit: str) -> Iterator[str]:
    """`commit` is what became of `source`."""
    git = history.git
    paths = [path for path in git.changed_paths(f"{commit}^", commit, "AM") if path.endswith(".py")]
    if not paths:
        return
    modules = Modules(history, commit, source)
    edited = {
        path: git.text(f"{source}^", path) or "" for path in git.changed_paths(f"{source}^", source, "M")
    }
    left_behind = "\n".join(
        text for path, text in edited.items() if path not in paths and not is_test_code(path)
    )
    for path in paths:
        before, after = git.text(f"{commit}^", path) or "", git.text(commit, path) or ""
        found = list(modules.broken_imports(path, before, after))
        if not is_test_code(path):
            old = edited.get(path, left_behind if before else "")
            found += [*new_faults(before, after), *abandoned_idioms(git, commit, old, before, after)]
        yield from (f"{path}: {warning}" for warning in dict.fromkeys(found))
