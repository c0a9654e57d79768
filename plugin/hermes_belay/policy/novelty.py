"""Whether a tool call brought anything that the request did not have."""

from collections.abc import Iterable
from dataclasses import dataclass

from .calls import Call, Kind, digest
from .emptiness import Outcome
from .results import Result

_REMEMBERED = 256


@dataclass(frozen=True)
class Observation:
    call: Call
    result: Result
    pair: str
    """Stands for the call together with its result."""
    is_new: bool
    """This call has not had this result before."""
    is_news: bool
    """It is progress, or an error that no call had met."""
    is_progress: bool
    """It changed something, or found something that no call had."""


class Novelty:
    def __init__(self, remembered: Iterable[str] = ()) -> None:
        self._seen = dict.fromkeys(remembered)

    @property
    def remembered(self) -> list[str]:
        return list(self._seen)

    def observe(self, call: Call, result: Result) -> Observation:
        pair = digest(call.signature + result.digest)
        is_new, new_answer = self._note(pair), self._note(result.answer)
        if call.kind == Kind.BOOKKEEPING or result.outcome == Outcome.ERROR:
            is_progress = False
        else:
            is_progress = is_new and (call.may_mutate or (new_answer and result.outcome == Outcome.FOUND))
        is_news = is_progress or (new_answer and result.outcome == Outcome.ERROR)
        return Observation(call, result, pair, is_new, is_news, is_progress)

    def _note(self, key: str) -> bool:
        is_new = key not in self._seen
        self._seen.pop(key, None)
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return is_new
