"""One turn's figures, the same whether the plugin recorded it or Hermes's history tells of it."""

from dataclasses import dataclass, field, fields
from typing import Any

from .pattern import Step, classify

RUNNING = "running"
ENDED = "ended"
"""By the plugin. History does not say by which rule."""
UNFINISHED = "unfinished"
"""History does not say why a turn has no answer: an error, an interrupt, a kill, or it is still running."""


@dataclass
class Turn:
    id: str
    request_id: str
    profile: str
    platform: str
    session_id: str
    started_at: float
    seconds: float
    exit_reason: str
    steps: int
    allowance: int | None
    max_streak: int
    tool_calls: int
    calls_by_tool: dict[str, int]
    batches: int
    """Steps that ended in tool calls."""
    single_call_batches: int
    compressions: int
    checkpoints: list[dict[str, Any]]
    compressed_after: list[int]
    trail: list[Step]
    # Only the plugin knows the rest.
    parent_turn_id: str | None = None
    started_by: str | None = None
    mode: str | None = None
    tokens: int | None = None
    model_seconds: float | None = None
    tool_seconds: float | None = None
    provider_errors: int | None = None
    interventions: list[dict[str, Any]] = field(default_factory=list)
    step_times: list[float] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        pattern, evidence = classify(self.trail)
        per_batch = 1 / self.batches if self.batches else 0.0
        plain = (each.name for each in fields(self) if each.name not in ("trail", "step_times"))
        return {
            **{name: getattr(self, name) for name in plain},
            "parallel_batch_ratio": round((self.batches - self.single_call_batches) * per_batch, 4),
            "tools_per_batch": round(self.tool_calls * per_batch, 4),
            "pattern": pattern,
            "evidence": evidence,
        }
