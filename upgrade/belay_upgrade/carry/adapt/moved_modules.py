"""Points a commit's tests at the modules that upstream moved, so that the gate can still run them."""

import re
from collections.abc import Iterator

from belay_upgrade.carry.adapt.files import stage_text
from belay_upgrade.carry.git import lines_of
from belay_upgrade.carry.history import History
from belay_upgrade.carry.own_tests import is_test_module


def follow_in_tests(history: History, source: str, head: str) -> Iterator[str]:
    """Changes only lines that the commit brings. Says what it did."""
    git = history.git
    changed = git.fields("diff-index", "-z", "--cached", "--name-only", "--diff-filter=AM", head)
    paths = [*filter(is_test_module, changed)]
    gone = [path for path in git.changed_paths(source, head, "D") if path.endswith(".py")] if paths else []
    modules = [path.removesuffix(".py").replace("/", ".") for path in gone if "/" in path]
    for path in paths:
        upstreams = set(lines_of(git.text(head, path) or ""))
        lines = lines_of(git.text(":0", path) or "")
        own = "".join(line for line in lines if line not in upstreams)
        for old in modules:
            if _is_named(old, own) and (new := history.new_module(old)):
                lines = [line if line in upstreams else _renamed(line, old, new) for line in lines]
                stage_text(git, path, "".join(lines))
                yield f"{path}: {old} is now {new}"


def _is_named(module: str, text: str) -> bool:
    return module.rpartition(".")[0] in text and _renamed(text, module, "moved.away") != text


def _renamed(text: str, old: str, new: str) -> str:
    (old_package, _, old_name), (new_package, _, new_name) = old.rpartition("."), new.rpartition(".")
    text = re.sub(
        rf"(?m)\bfrom {re.escape(old_package)} import {re.escape(old_name)}(?: as (\w+))?(?=\s*(#|$))",
        lambda found: f"from {new_package} import {new_name} as {found[1] or old_name}",
        text,
    )
    return re.sub(rf"(?<![\w.]){re.escape(old)}\b", new, text)
