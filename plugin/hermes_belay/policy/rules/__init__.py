"""A new rule is one file, and is found by itself."""

from ...discovery import subclasses_in
from .base import Rule, Stop
from .checkpoint import CheckpointDue
from .dead_end import DeadEnd
from .no_progress import NoProgress

IN_ORDER_OF_PRIORITY: tuple[type[Rule], ...] = tuple(
    sorted(subclasses_in(__name__, Rule), key=lambda rule: rule.rank)
)

__all__ = ["IN_ORDER_OF_PRIORITY", "CheckpointDue", "DeadEnd", "NoProgress", "Rule", "Stop"]
