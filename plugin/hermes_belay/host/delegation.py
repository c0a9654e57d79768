"""Subagents: each is charged to its parent's request, and draws on it within a grant."""

from typing import Any

from ..policy.situation import SMALLEST_MANAGED_ALLOWANCE, Surface
from ..policy.spend import calls_to_delegate
from . import hermes, private
from .events import Place, Subagent
from .request import Grant, remember
from .runtime import Runtime
from .turn import Turn

_MOST_EXPECTED = 256


def charge_children(runtime: Runtime, parent: Turn, count: int) -> None:
    """Children count before they start, so that a batch cannot overshoot."""
    parent.request.charge(subagents=count)
    parent.delegation.expect_children(count)
    runtime.delegating.append(parent)


def settle_children(parent: Turn, *, were_refused: bool) -> None:
    """Hermes has limits of its own, and may have turned the children down."""
    unstarted = parent.delegation.unstarted_children
    parent.delegation.expect_children(-unstarted)
    if were_refused:
        parent.request.charge(subagents=-unstarted)


def on_child_announced(runtime: Runtime, child: Subagent) -> None:
    remember(runtime.parent_ids, child.child_session_id, child.parent_turn_id, _MOST_EXPECTED)
    if not (parent := runtime.turn_of(child.parent_turn_id)):
        return
    with parent.request.lock:
        if siblings := parent.delegation.unstarted_children:
            parent.delegation.expect_children(-1)
        else:
            parent.request.charge(subagents=1)
        runtime.expected_children[child.child_session_id] = parent, _grant(parent, siblings or 1)
    for session_id in list(runtime.expected_children)[:-_MOST_EXPECTED]:
        on_child_stopped(runtime, Subagent(session_id))


def on_child_stopped(runtime: Runtime, child: Subagent) -> None:
    """A child that never began must still give up its grant."""
    if expected := runtime.expected_children.pop(child.child_session_id, None):
        parent, grant = expected
        parent.request.free(grant)


def parent_and_grant(runtime: Runtime, place: Place, agent: Any) -> tuple[Turn | None, Grant | None]:
    if place.surface != Surface.SUBAGENT:
        return None, None
    if expected := runtime.expected_children.pop(place.session_id, None):
        return expected
    parent_id = runtime.parent_ids.get(place.session_id) or private.parent_turn_id(agent)
    for parent in (*list(runtime.delegating), *runtime.running_turns()):
        if parent.id == parent_id:
            with parent.request.lock:
                return parent, _grant(parent, 1)
    return None, None


def fit(grant: Grant, limit: int | None) -> int | None:
    """The grant is cut down to Hermes's limit for the child. The result is the child's allowance."""
    if grant.left is None:
        return limit
    if limit:  # `reserve` keeps the last step for the report
        grant.left = min(grant.left, limit - (limit >= SMALLEST_MANAGED_ALLOWANCE))
    return min(grant.left + 1, limit or grant.left + 1)


def configured_allowance() -> int | None:
    written = str(hermes.config().get("delegation", {}).get("max_iterations"))
    return int(written) if written.isdecimal() else None


def _grant(parent: Turn, siblings: int) -> Grant:
    request = parent.request
    free = calls_to_delegate(
        request.spend, parent.settings.request, request.promised(parent.delegation.grant)
    )
    if free is None or not parent.enforces:
        return Grant(None)
    return request.grant(min(free // siblings, configured_allowance() or free))
