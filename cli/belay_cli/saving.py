"""Files that the operator asks for by name."""

from pathlib import Path

from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput


def save(path: Path, content: bytes, mode: int = 0o600) -> None:
    """`mode` is for a new file. A reader never sees half of one."""
    path = path.expanduser()
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(content)
        else:
            write_atomically(path, content, mode)
    except OSError as error:
        raise BadInput(f"cannot write {path} ({error.strerror}); name a file in a writable folder") from None
