"""Where the demo works."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from belay_upgrade.errors import BadInput


@contextmanager
def demo_folder(chosen: Path | None) -> Iterator[Path]:
    """A folder that was chosen is kept; a temporary one is not."""
    if not shutil.which("git"):
        raise BadInput("the demo needs git, which is not on PATH; install it")
    if chosen is None:
        with tempfile.TemporaryDirectory(prefix="belay-demo-", ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()
        return
    root = chosen.expanduser().resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise BadInput(f"{root} is in use; give --dir a new or empty folder")
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make {root} ({error.strerror}); give --dir another folder") from None
    yield root
