"""What an operator set up by hand and an upgrade cannot keep. Each stops the upgrade until it is accepted."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Loss:
    name: str
    """A setting's dotted key, or a file's path."""
    why: str


def is_accepted(name: str, accepted: Collection[str]) -> bool:
    """Accepting a section or a folder accepts all that is in it."""
    return any(name == each or name.startswith((f"{each}.", f"{each.rstrip('/')}/")) for each in accepted)
