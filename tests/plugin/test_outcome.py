"""Why a turn ended, and what becomes of its request."""

import pytest

from hermes_belay.policy.outcome import ExitFacts, RequestStatus, exit_reason, status_after
from hermes_belay.wording.to_people import without_false_promise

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
        ({}, "guardrail"),
    ],
)
def test_the_exit_reason(facts, reason):
    assert exit_reason(ExitFacts(**facts)) == reason


@pytest.mark.parametrize(
    ("reason", "facts", "status"),
    [
        ("answered", {}, "done"),
        ("answered", {"has_other_turn": True}, None),
        ("answered", {"held_back": True, "has_more_work": True}, "interrupted"),
        ("answered", {"awaits_click": True, "has_more_work": True}, "waiting"),
        ("answered", {"has_more_work": True}, "continuing"),
        ("question", {"planned": RequestStatus.WAITING, "has_other_turn": True}, "waiting"),
        ("interrupted", {"planned": RequestStatus.CONTINUING}, "interrupted"),
    ],
)
def test_the_next_status(reason, facts, status):
    assert status_after(reason, **facts) == status


@pytest.mark.parametrize(
    "promise",
    [
        "Going on with phase 3.",
        "_Going on with phase 3_",
        "- Going on with phase 3.",
        "(Going on with phase 3)",
    ],
)
@pytest.mark.parametrize("after", ["", "\nI will deploy next."])
def test_an_imitated_milestone_asks_for_continue_wherever_its_promise_stands(promise, after):
    text = without_false_promise(f"**Milestone 2**\nDone: the report\n{promise}{after}")

    assert text == f"**Milestone 2**\nDone: the report{after}\nReply `continue` to go on."


@pytest.mark.parametrize(
    "answer",
    [
        "Going on with phase 3.",
        "Going on with phase 3.\nMilestone 2 was the report.",
        "I wrote:\n> **Milestone 2**\n> Going on with phase 3.\nThat is all done.",
        "The log has:\n```\nMilestone 2\nGoing on with phase 3.\n```",
    ],
)
def test_an_answer_that_only_mentions_a_milestone_is_left_alone(answer):
    assert without_false_promise(answer) is None
