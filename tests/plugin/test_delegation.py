"""A subagent finds its parent with no private name, which Hermes 0.22 no longer has."""

import threading
from collections import OrderedDict
from types import SimpleNamespace

from hermes_belay.host import delegation
from hermes_belay.host.events import Place, Subagent
from hermes_belay.policy.situation import Surface


def test_a_child_that_is_announced_after_its_parents_turn_has_ended(monkeypatch):
    parent = SimpleNamespace(id="turn", request=SimpleNamespace(lock=threading.Lock()))
    runtime = SimpleNamespace(
        parent_ids=OrderedDict(),
        expected_children={},
        delegating=[parent],
        turn_of={}.get,
        running_turns=list,
    )
    monkeypatch.setattr(delegation, "_grant", lambda *_: "its grant")

    delegation.on_child_announced(runtime, Subagent("child", "turn"))

    place = Place(Surface.SUBAGENT, "subagent", "default", "child")
    assert delegation.parent_and_grant(runtime, place, object()) == (parent, "its grant")
