"""Subagents: each draws on its parent's request, within a grant."""

from typing import Any

from ..policy.situation import SMALLEST_MANAGED_ALLOWANCE, Surface
from ..policy.spend import calls_to_delegate
from . import hermes, private
from .hermes import Facts
from .ledger import Grant
from .place import Place
from .runtime import Runtime
from .turn import Turn

_EXPECTED = 256


def on_child_announced(runtime: Runtime, facts: Facts) -> None:
    if not (parent := runtime.turn_of(facts["parent_turn_id"])):
        return
    with parent.ledger.lock:
        siblings = max(1, parent.unstarted_children)
        if parent.unstarted_children:
            parent.unstarted_children -= 1
        else:
            parent.ledger.add(subagents=1)
        runtime.expected_children[facts["child_session_id"]] = parent, _grant(parent, siblings)
    for session_id in list(runtime.expected_children)[:-_EXPECTED]:
        _give_up_on(runtime, session_id)


def on_child_stopped(runtime: Runtime, facts: Facts) -> None:
    _give_up_on(runtime, facts["child_session_id"])


def family_of(runtime: Runtime, place: Place, agent: Any) -> tuple[Turn | None, Grant | None]:
    """A subagent's parent and grant."""
    if place.surface != Surface.SUBAGENT:
        return None, None
    if expected := runtime.expected_children.pop(place.session_id, None):
        return expected
    if not (parent := runtime.delegating_turn(private.parent_turn_id(agent))):
        return None, None
    with parent.ledger.lock:
        return parent, _grant(parent, 1)


def fit(grant: Grant, limit: int | None) -> int | None:
    """Cuts a grant down to what Hermes allows the child, and gives the child's allowance in effect."""
    if grant.left is None:
        return limit
    if limit:  # `reserve` keeps the last step for the report
        grant.left = min(grant.left, limit - (limit >= SMALLEST_MANAGED_ALLOWANCE))
    return min(grant.left + 1, limit or grant.left + 1)


def configured_allowance() -> int | None:
    written = str(hermes.config().get("delegation", {}).get("max_iterations"))
    return int(written) if written.isdecimal() else None


def _grant(parent: Turn, siblings: int) -> Grant:
    ledger = parent.ledger
    free = calls_to_delegate(ledger.spend, parent.settings.request, ledger.promised(parent.grant))
    if free is None or not parent.enforces:
        return Grant(None)
    grant = Grant(min(free // siblings, configured_allowance() or free))
    ledger.grants.add(grant)
    return grant


def _give_up_on(runtime: Runtime, session_id: str) -> None:
    """Frees the grant of a child that never began."""
    if expected := runtime.expected_children.pop(session_id, None):
        parent, grant = expected
        with parent.ledger.lock:
            parent.ledger.grants.discard(grant)
