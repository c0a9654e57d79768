"""Keeps an accepted scenario with the operator's own, where every gate finds it."""

import itertools
import re
from pathlib import Path

from belay_upgrade.config import write_atomically
from belay_upgrade.install import Install

_LONGEST_NAME = 50


def keep_scenario(install: Install, subject: str, scenario: Path) -> Path:
    """Names the file after the commit's subject, which outlives its id. No file is overwritten."""
    folder, content = install.belay_dir / "scenarios", scenario.read_bytes()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    present = sorted(folder.rglob("test_*.py"))
    if same := next((file for file in present if file.is_file() and file.read_bytes() == content), None):
        return same
    stem = "_".join(re.findall("[a-z0-9]+", subject.lower()))[:_LONGEST_NAME].strip("_") or "commit"
    # pytest cannot load two files of one name, even from different folders.
    taken = {file.name.lower() for file in (*present, *folder.iterdir())}
    names = (f"test_{stem}{f'_{number}' if number > 1 else ''}.py" for number in itertools.count(1))
    file = folder / next(name for name in names if name not in taken)
    write_atomically(file, content)
    return file
