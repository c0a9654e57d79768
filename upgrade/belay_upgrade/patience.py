"""How long a cutover or a rollback waits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Patience:
    idle_seconds: float = 600
    start_seconds: float = 120
    soak_seconds: float = 60
    interrupt: bool = False
    """Go ahead when the wait for idle runs out."""
