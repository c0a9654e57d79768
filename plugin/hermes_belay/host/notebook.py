"""What the plugin can tell about the work when the model has not said."""

from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from ..policy.arguments import capped
from ..policy.calls import REPORT_NOT_FOUND, Call, Kind
from ..policy.emptiness import Outcome
from ..policy.results import Result
from ..policy.saved_state import CALLS, CHANGED, LAST_CALL, Checkpoint, Choice
from . import hermes

_EDITORS = ("write_file", "patch")
_FILES, _NAMED_FILES = 20, 3
_LAST_CALLS = 3
_BUSIEST_TOOLS = 5
_QUOTED_CHARACTERS = 100


class Notebook:
    def __init__(self, *, is_at_dead_end: bool = False) -> None:
        self.calls = 0
        """Bookkeeping is not counted."""
        self.is_at_dead_end = is_at_dead_end
        """Nothing has been found since the model said that something is not there."""
        self._files: dict[str, None] = {}
        self._last_calls: deque[Call] = deque(maxlen=_LAST_CALLS)

    def note(self, call: Call, result: Result) -> None:
        path = call.arguments.get("path")
        if call.tool in _EDITORS and path and result.outcome != Outcome.ERROR:
            self._files[str(path)] = None
        if call.tool == REPORT_NOT_FOUND:
            self.is_at_dead_end = True
        elif call.kind != Kind.BOOKKEEPING:
            self.calls += 1
            self.is_at_dead_end &= result.outcome != Outcome.FOUND
            self._last_calls.append(call)

    def checkpoint(
        self, earlier: Checkpoint | None, todos: Sequence[tuple[str, str]], calls_by_tool: Mapping[str, int]
    ) -> Checkpoint:
        earlier = earlier or Checkpoint(Choice.YIELD)
        todos = [(hermes.redacted(text), status) for text, status in todos]  # before they are cut
        completed = [text for text, status in todos if status == "completed"]
        remaining = open_todos(todos) or [item for item in earlier.remaining if item not in completed]
        files = [*self._files]
        evidence = [*earlier.results, *(CHANGED + path for path in files[-_FILES:])]
        if calls_by_tool:
            busiest = sorted(calls_by_tool.items(), key=lambda pair: -pair[1])[:_BUSIEST_TOOLS]
            evidence.append(CALLS + ", ".join(f"{tool} {n}" for tool, n in busiest))
        evidence += [f"{LAST_CALL}{call.tool} {_quoted(call)}" for call in self._last_calls]
        if files:
            names = ", ".join(PurePath(path).name for path in files[-_NAMED_FILES:])
            completed.append(f"changed {len(files)} files, last {names}" if files[1:] else f"changed {names}")
        done = capped([*earlier.done, *completed])
        return Checkpoint(Choice.YIELD, done, capped(remaining), capped(evidence), by_plugin=True)


def open_todos(todos: Sequence[tuple[str, str]]) -> list[str]:
    return [text for text, status in todos if status in ("pending", "in_progress")]


def _quoted(call: Call) -> str:
    """Redacted before it is cut, since half a secret is not recognised."""
    text = str(call.arguments.get("path") or "") if call.tool in _EDITORS else call.query
    return " ".join(hermes.redacted(text).split())[:_QUOTED_CHARACTERS]
