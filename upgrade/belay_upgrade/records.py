"""Keeps dataclasses as versioned JSON files that survive a crash or a power cut."""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput

FORMAT = 1
Record = TypeVar("Record")
_adapter: Callable[..., TypeAdapter[Any]] = cache(TypeAdapter)


def adapter_of(kind: type[Record]) -> TypeAdapter[Record]:
    """Building one takes far longer than using it."""
    return _adapter(kind)


def save_record(path: Path, record: object) -> None:
    fields = adapter_of(type(record)).dump_python(record, mode="json")
    write_atomically(path, json.dumps({"format": FORMAT, **fields}, indent=1).encode())
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)  # the rename must reach the disk before the step that it announces
    finally:
        os.close(folder)


def load_record(path: Path, kind: type[Record]) -> Record | None:
    try:
        fields = json.loads(path.read_bytes())
        if (found := fields.pop("format")) != FORMAT:
            raise BadInput(
                f"{path} has format {found}, and this hermes-belay reads format {FORMAT}; "
                "use the hermes-belay that wrote it"
            )
        return adapter_of(kind).validate_python(fields)
    except FileNotFoundError:
        return None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInput(f"{path} is damaged; restore it from a backup, or move its folder away") from None
