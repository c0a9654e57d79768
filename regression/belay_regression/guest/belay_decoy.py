"""Makes Hermes's own processes run other code than the source files hold. A twin imports this as it starts.

The files then have a commit that Hermes lacks. Whatever reads their text, or imports them in a program
of its own, still finds the commit, and so gives itself away.
"""

import json
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType


def start() -> None:
    plan = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    if not (plan["sources"] and _is_hermes(Path(plan["root"]))):
        return
    get_code = SourceFileLoader.get_code

    def get_other_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if other := plan["sources"].get(loader.path):
            return compile(Path(other).read_bytes(), loader.path, "exec", dont_inherit=True)
        return get_code(loader, name)

    SourceFileLoader.get_code = get_other_code  # type: ignore[method-assign, assignment]


def _is_hermes(root: Path) -> bool:
    """Whether the program is a module or a script of Hermes's."""
    if sys.argv[0] != "-m":
        return sys.argv[0] not in ("", "-", "-c") and Path(sys.argv[0]).resolve().is_relative_to(root)
    package = sys.orig_argv[-len(sys.argv)].partition(".")[0]
    return (root / package).is_dir() or (root / f"{package}.py").is_file()
