"""A turn's telemetry. Rows wait in the request for its next write."""

import json
import time
from collections import Counter
from collections.abc import Iterable, MutableSequence, Sequence
from typing import Any

from ..policy.calls import CHECKPOINT, Call
from ..policy.cost import COST_COLUMNS, Cost
from ..policy.failure import Failures
from ..policy.ladder import Intervention
from ..policy.results import Result
from ..store.turns import Row

_COUNTERS = (
    "steps max_streak tool_calls batches parallel_batches compressions provider_errors tokens "
    "model_seconds tool_seconds"
).split()
_LONGEST_NAME = 100


class Telemetry:
    def __init__(self, unwritten: MutableSequence[Row], **facts: object) -> None:
        now = time.time()
        self._unwritten = unwritten
        self._row: dict[str, Any] = {
            **facts,
            **dict.fromkeys((*_COUNTERS, *COST_COLUMNS), 0),
            "started_at": now,
            "updated_at": now,
        }
        self.failures = Failures()
        self._calls_by_tool: Counter[str] = Counter()
        self._alerts: set[str] = set()
        self._step: dict[str, Any] = {}
        self._streak = 0  # not the policy's, which in observe mode restarts at checkpoints never written
        self._calls_begun = 0
        self._calls_running = 0
        self._busy_since = 0.0

    @property
    def row(self) -> dict[str, Any]:
        return self._row | {"calls_by_tool": json.dumps(self._calls_by_tool), "updated_at": time.time()}

    @property
    def steps(self) -> int:
        return int(self._row["steps"])

    @property
    def calls_by_tool(self) -> Counter[str]:
        return self._calls_by_tool

    def step_began(self) -> None:
        self._row["steps"] += 1
        self._step = {"turn_id": self._row["id"], "step": self.steps, "started_at": time.time()}
        self._step |= {"model_seconds": 0.0, "attempts": 0, "tokens": 0, "tool_calls": 0}
        self._queue("steps", self._step)

    def attempt_ended(self, seconds: float, tokens: int) -> None:
        self._row["model_seconds"] += seconds
        self._row["tokens"] += tokens
        self._add_to_step(model_seconds=seconds, tokens=tokens, attempts=1)

    def add_cost(self, cost: Cost) -> None:
        self._row |= {name: self._row[name] + amount for name, amount in cost.columns.items()}

    def model_asked_for(self, tools: Sequence[str]) -> None:
        for tool in tools:
            self._calls_by_tool[tool[:_LONGEST_NAME]] += 1
        self._row["tool_calls"] += len(tools)
        self._row["batches"] += bool(tools)
        self._row["parallel_batches"] += len(tools) > 1
        self._streak = self._streak + 1 if tools and CHECKPOINT not in tools else 0
        self._row["max_streak"] = max(self._row["max_streak"], self._streak)
        self._add_to_step(tool_calls=len(tools))

    def provider_failed(self, status: int | None, kind: str) -> None:
        """The provider's own words stay in Hermes's log: they may quote the request or a key."""
        self._row["provider_errors"] += 1
        self.event("provider_error", str(kind)[:_LONGEST_NAME], detail=status)

    def compressed(self) -> None:
        self._row["compressions"] += 1
        self.event("compression", "compression")

    def call_began(self, call: Call, *, nested: bool) -> dict[str, Any]:
        """The result is the row to pass to `call_ended`."""
        self._calls_begun += 1
        self._calls_running += 1
        if self._calls_running == 1:
            self._busy_since = time.time()
        row = {"turn_id": self._row["id"], "number": self._calls_begun, "step": self.steps, "nested": nested}
        row |= {"tool": call.tool[:_LONGEST_NAME], "mutating": call.may_mutate}
        row |= {"arguments_hash": call.signature, "started_at": time.time()}
        self._queue("tool_calls", row)
        return row

    def call_ended(self, row: dict[str, Any], result: Result | None) -> None:
        """No result means that it was refused. Calls that overlap count once in the turn's tool time."""
        self._calls_running -= 1
        if not self._calls_running:
            self._row["tool_seconds"] += time.time() - self._busy_since
        if result and not row["nested"]:
            self.failures.note(row["tool"], row["mutating"], result)
        found = (
            {"outcome": result.outcome, "result_hash": result.content} if result else {"outcome": "refused"}
        )
        row |= found | {"seconds": time.time() - row["started_at"]}
        self._queue("tool_calls", row)

    def event(self, kind: str, name: str, *, step: int | None = None, **details: object) -> None:
        row = {"turn_id": self._row["id"], "step": step or self.steps, "at": time.time(), "applied": True}
        self._unwritten.append(("events", row | {"kind": kind, "name": name, **details}))

    def add_interventions(self, interventions: Iterable[Intervention], *, at_next_step: bool = False) -> None:
        step = self.steps + at_next_step
        for each in interventions:
            self.event("intervention", each.rule, step=step, action=each.action, applied=each.applied)

    def add_alert(self, name: str, sentence: str) -> bool:
        """The result is False if the turn has had an alert of that name."""
        if is_new := name not in self._alerts:
            self._alerts.add(name)
            self.event("alert", name, detail=sentence)
        return is_new

    def ended(self, reason: str) -> None:
        self._row |= {"ended_at": time.time(), "exit_reason": reason}

    def _add_to_step(self, **amounts: float) -> None:
        if self._step:
            for name, amount in amounts.items():
                self._step[name] += amount
            self._queue("steps", self._step)

    def _queue(self, table: str, row: dict[str, Any]) -> None:
        """A row that was the last to be queued is still waiting, and will be written as it is by then."""
        if not self._unwritten or self._unwritten[-1][1] is not row:
            self._unwritten.append((table, row))
