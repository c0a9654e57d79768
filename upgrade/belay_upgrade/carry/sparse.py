"""Keeps a plan's download small."""

import re
from pathlib import PurePosixPath

from belay_upgrade.carry.git import Git, encode
from belay_upgrade.carry.own_tests import is_test_code


def narrow(clone: Git, commits: list[str]) -> None:
    """A plan reads only Python and the kinds of file that the commits change, so only those are fetched."""
    paths = {path for each in commits for path in clone.changed_paths(f"{each}^", each)}
    kinds = {".py", *(PurePosixPath(path).suffix for path in paths if not is_test_code(path))} - {""}
    exact = (re.sub(r"([][*?\\ ])", r"\\\1", path) for path in paths)
    patterns = [*(f"*{kind}" for kind in kinds), "!/tests/**", *(f"/{path}" for path in exact)]
    clone.own_file("info").mkdir(exist_ok=True)
    clone.own_file("info/sparse-checkout").write_bytes(encode("\n".join([*patterns, ""])))
    clone("config", "core.sparseCheckout", "true")
    clone("config", "core.sparseCheckoutCone", "false")
