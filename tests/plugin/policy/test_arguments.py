"""Models send sloppy arguments."""

import json

import pytest

from hermes_belay.policy.arguments import MOST_ITEMS, NeedsFixing, read_checkpoint, read_not_found
from hermes_belay.policy.saved_state import Checkpoint, Choice

CLEAN = {"decision": "yield", "done": ["a", "b"], "remaining": ["c"]}


@pytest.mark.parametrize(
    "sent",
    [
        CLEAN | {"decision": "Yield"},
        CLEAN | {"remaining": "c"},
        CLEAN | {"done": '["a", "b"]'},
        CLEAN | {"done": ['["a", "b"]']},
        CLEAN | {"done": "1. a\n2. b"},
        CLEAN | {"question": "None", "next_step": None, "evidence": ""},
        json.dumps(CLEAN),
        {"arguments": json.dumps(CLEAN)},
    ],
)
def test_what_is_meant_is_understood(sent):
    assert read_checkpoint(sent) == Checkpoint(Choice.YIELD, ("a", "b"), ("c",))


@pytest.mark.parametrize(
    ("sent", "fix"),
    [
        ({}, "decision must be"),
        (None, "decision must be"),
        ({"decision": "yield", "done": ["a"]}, "remaining is required"),
        (CLEAN | {"done": [], "remaining": []}, "both empty"),
        (CLEAN | {"decision": "delegate"}, "needs next_step"),
    ],
)
def test_the_rest_is_answered_with_what_to_fix(sent, fix):
    with pytest.raises(NeedsFixing, match=fix):
        read_checkpoint(sent)


def test_sizes_are_capped():
    huge = [f"{n} {'x' * 5000}\ud800" for n in range(500)]
    checkpoint = read_checkpoint(CLEAN | {"done": huge, "next_step": huge})
    assert (len(checkpoint.done), checkpoint.done[-1]) == (MOST_ITEMS, "and 471 more")
    assert len(repr(checkpoint).encode()) < 12_000


def test_attempts_may_be_one_string():
    assert read_not_found({"attempts": "the wiki", "looking_for": "a URL"}) == (("the wiki",), "a URL")
