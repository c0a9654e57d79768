"""One rule a file."""

from .base import Rule, Stop
from .batching import Batching
from .checkpoint import CheckpointDue
from .dead_end import DeadEnd
from .no_progress import NoProgress
from .request_budget import RequestBudget
from .reserve import Reserve

IN_ORDER_OF_PRIORITY: tuple[type[Rule], ...] = (
    RequestBudget,
    Reserve,
    DeadEnd,
    NoProgress,
    CheckpointDue,
    Batching,
)

__all__ = ["IN_ORDER_OF_PRIORITY", "DeadEnd", "Rule", "Stop"]
