"""Why a turn ended."""

import pytest

from hermes_belay.policy.outcome import ExitFacts, exit_reason

ANSWER = {"answered": True, "has_text": True}
MILESTONE = {"own_reason": "yielded", "own_ending_pauses": True}


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        (ANSWER, "answered"),
        (ANSWER | {"is_at_limit": True}, "answered"),
        ({"answered": True, "is_at_limit": True}, "exhausted"),
        ({"hermes_reason": "max_iterations_reached(3/3)"}, "exhausted"),
        (MILESTONE, "yielded"),
        (MILESTONE | {"interrupted": True}, "interrupted"),
        (MILESTONE | {"interrupted": True, "is_shutdown": True}, "yielded"),
        ({"own_reason": "dead_end", "interrupted": True}, "dead_end"),
        ({"interrupted": True, "provider_failed": True}, "interrupted"),
        ({"provider_failed": True, "hermes_reason": "failed"}, "provider_error"),
        (ANSWER | {"hermes_reason": "exception:RuntimeError"}, "failed"),
        ({"hermes_reason": "unknown"}, "failed"),
        ({"hermes_reason": "guardrail_halt"}, "guardrail"),
        ({"answered": True}, "failed"),
        ({}, "guardrail"),
    ],
)
def test_the_exit_reason(facts, reason):
    assert exit_reason(ExitFacts(**facts)) == reason
