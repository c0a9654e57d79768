"""Points out reading that could have been done at once. Advice only: serial work is no sign of failure."""

from collections import deque
from collections.abc import Sequence

from ..novelty import Observation
from ..situation import Situation
from .base import Rule

_SERIAL_STEPS = 8
_NOTES_A_TURN = 2
_PAGING_KEYS = ("offset", "page", "cursor", "start", "line", "token")
_SHORTEST_CLUE = 3


class Batching(Rule):
    name = "batching"
    rank = 60

    def __init__(self, turn: Situation) -> None:
        super().__init__(turn)
        self._serial = 0
        self._notes = 0
        self._recent: deque[Observation] = deque(maxlen=2)

    def observe(self, step: Sequence[Observation]) -> None:
        batchable = len(step) == 1 and self._could_have_been_batched(step[0])
        self._serial = self._serial % _SERIAL_STEPS + 1 if batchable else 0
        self._notes += self._serial == _SERIAL_STEPS
        self._recent.extend(step)

    def advice(self) -> str | None:
        if self._serial != _SERIAL_STEPS or self._notes > _NOTES_A_TURN:
            return None
        return (
            f"The last {_SERIAL_STEPS} steps each made one read-only call. Calls that do not depend on each "
            "other can go in one step, and execute_code can loop over many."
        )

    def _could_have_been_batched(self, seen: Observation) -> bool:
        """Polling, paging and following a lead all need the result before. Loops are for other rules."""
        if not seen.call.only_reads or seen.call.waits or not seen.is_progress:
            return False
        if not self._recent:
            return True
        before = self._recent[-1]
        changed = {
            key: new for key, new in seen.call.arguments.items() if before.call.arguments.get(key) != new
        }
        if seen.call.tool == before.call.tool and all(map(_is_paging_key, changed)):
            return False
        clues = set(seen.call.words) - set(before.call.words) or map(str, changed.values())
        return not any(_was_learnt_from(before, self._recent[0], clue) for clue in clues)


def _is_paging_key(key: str) -> bool:
    return any(word in str(key).lower() for word in _PAGING_KEYS)


def _was_learnt_from(before: Observation, earlier: Observation, argument: str) -> bool:
    clue = argument.rstrip("/").rpartition("/")[2]
    known_earlier = earlier is not before and clue in earlier.result.text
    return len(clue) >= _SHORTEST_CLUE and clue in before.result.text and not known_earlier
