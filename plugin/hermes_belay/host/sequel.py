"""Links a request that ended badly to a later one that took its work up, as after "continue".

The earlier one keeps its outcome and its mark. The link only takes it off the operator's list.
"""

import time

from ..policy.brief import Brief
from ..policy.judging import Verdict, about_sequel
from ..policy.lifecycle import OPEN
from ..policy.outcome import ATTENTION_SECONDS, is_trouble
from ..store import requests
from . import judge
from .request import LiveRequest
from .runtime import Runtime
from .turn import Turn

_LOOKED_BACK = 3
"""A word of thanks may stand between the two. Each request that looks back costs a verdict."""


def look_back(runtime: Runtime, turn: Turn, brief: Brief) -> None:
    """`brief` is a copy, from the end of the later request's first turn. With no verdict there is no link."""
    later = turn.request
    if not (earlier := _left_undone(runtime, later)):
        return
    if earlier.has_ended and not later.row.tool_calls:  # it has done none of that work
        return
    with earlier.lock:
        left = earlier.checkpoint.remaining if earlier.checkpoint else ()
        question = about_sequel(earlier.brief.asked, left, brief)
    verdict = judge.ask(runtime, later, turn, question)
    # Work that is still unfinished must stay in sight, under the one request or the other.
    stays_in_sight = brief.has_plan or _is_trouble(later)
    if verdict == Verdict.DONE or (verdict == Verdict.GOES_ON and stays_in_sight):
        runtime.store.attempt(requests.set_sequel, earlier.id, later.id)


def _left_undone(runtime: Runtime, later: LiveRequest) -> LiveRequest | None:
    row = later.row
    stored = runtime.store.attempt(requests.latest_in, row.profile, row.session_key) or ()
    for each in [each for each in stored if each.started_at < row.started_at][:_LOOKED_BACK]:
        if not (each.successor or each.sequel) and time.time() - each.updated_at < ATTENTION_SECONDS:
            request = runtime.requests.of(each)
            if request.state.stage not in OPEN and _is_trouble(request):
                return request
    return None


def _is_trouble(request: LiveRequest) -> bool:
    return is_trouble(request.row.status, request.standing.outcome)
