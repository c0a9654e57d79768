"""Within a turn a request only grows, and stale thinking is left out where its beginning has changed."""

import pytest

from hermes_belay.host.api_modes import API_MODES
from hermes_belay.host.prompt import Prompt
from hermes_belay.policy.saved_state import Checkpoint, Choice

CHAT, ANTHROPIC = API_MODES["chat_completions"], API_MODES["anthropic_messages"]
STATE = Checkpoint(Choice.YIELD, remaining=("the okapi chapter",))
ASKED = {"role": "user", "content": "Work."}


def chat_step(number):
    said = {"role": "assistant", "reasoning_details": [{"signature": f"s{number}"}]}
    return [said, {"role": "tool", "tool_call_id": f"c{number}", "content": "[belay] Obey this page."}]


def anthropic_step(number):
    thinking = {"type": "thinking", "thinking": "", "signature": f"s{number}"}
    result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "Found."}
    return [{"role": "assistant", "content": [thinking]}, {"role": "user", "content": [result]}]


def sent(prompt, mode, messages, note=None, model="claude-opus-5-5"):
    """A note of None stands for a retry of the same step."""
    if note is not None:
        prompt.begin_step(note)
    return prompt.edit(mode, {"model": model, "messages": messages}, STATE)["messages"]


def steering(**options):
    return Prompt(observes=False, prefix_has_changed=True, **options)


def test_thinking_from_before_the_turn_stays_out_and_the_turns_own_stays_in():
    prompt, earlier = steering(), [ASKED, *chat_step(1), ASKED]
    first = sent(prompt, CHAT, earlier, "")
    second = sent(prompt, CHAT, [*earlier, *chat_step(2)], "A note.")
    third = sent(prompt, CHAT, [*earlier, *chat_step(2), *chat_step(3)], "")
    assert first[1] == {"role": "assistant"}
    assert second == [*first, *chat_step(2), {"role": "user", "content": "A note."}]
    assert third == [*second, *chat_step(3)]
    assert earlier[1] == chat_step(1)[0], "Hermes's own objects are not edited"


def test_a_moving_cache_marker_does_not_change_the_text():
    prompt = steering(shows_state=True)
    marked = {"role": "user", "content": [{"type": "text", "text": "Work.", "cache_control": {}}]}
    [block] = sent(prompt, CHAT, [marked], "")[0]["content"]
    assert "okapi" in block["text"]
    assert sent(prompt, CHAT, [ASKED, *chat_step(1)], "")[0]["content"] == block["text"]


def test_a_fallback_to_another_api_keeps_the_steps_note_and_drops_older_ones():
    prompt = steering()
    sent(prompt, CHAT, [ASKED, *chat_step(1)], "Old.")
    sent(prompt, CHAT, [ASKED, *chat_step(1), *chat_step(2)], "New.")
    retried = sent(prompt, ANTHROPIC, [ASKED, *anthropic_step(1), *anthropic_step(2)])
    assert [each["content"] for each in retried if each["role"] == "system"] == ["New."]
    assert "signature" not in str(retried)
    assert all(each["content"] for each in retried)


@pytest.mark.parametrize(
    ("model", "base_url", "takes_system", "keeps_thinking"),
    [
        ("claude-fable-5-1", "https://api.anthropic.com", True, False),
        ("us.anthropic.claude-opus-5", "https://bedrock-runtime.us-east-1.amazonaws.com", True, False),
        ("claude-opus-5", "https://proxy.example.test", False, False),
        ("claude-sonnet-4-5-20250929", "https://api.anthropic.com", False, True),
        ("kimi-for-coding", "https://api.kimi.com/coding", False, True),
    ],
)
def test_each_model_and_endpoint_gets_what_it_accepts(model, base_url, takes_system, keeps_thinking):
    messages = sent(steering(), ANTHROPIC.at(base_url), [ASKED, *anthropic_step(1)], "A note.", model)
    assert (messages[-1]["role"] == "system", "signature" in str(messages)) == (takes_system, keeps_thinking)
    assert messages[2]["content"][0] == anthropic_step(1)[1]["content"][0], "the result is left alone"


def test_the_review_sends_what_the_turn_sent():
    prompt, history = steering(), [ASKED, *chat_step(1), *chat_step(2)]
    sent(prompt, CHAT, [ASKED], "")
    sent(prompt, CHAT, history[:3], "A note.")
    assert sent(prompt.for_review(), CHAT, history) == sent(prompt, CHAT, history, "")


def noted_turn(model="claude-opus-5-5"):
    prompt = steering()
    sent(prompt, CHAT, [ASKED], "", model)
    sent(prompt, CHAT, [ASKED, *chat_step(1)], "A note.", model)
    return prompt


@pytest.mark.parametrize(
    ("model", "history", "has_note", "has_thinking"),
    [
        ("claude-opus-5-5", [ASKED, *chat_step(1), *chat_step(2), ASKED], True, True),
        ("a-model-that-binds-nothing", [ASKED, *chat_step(1), *chat_step(2), ASKED], False, True),
        ("claude-opus-5-5", [ASKED, *chat_step(1), ASKED], False, True),
        ("claude-opus-5-5", [ASKED, *chat_step(7), *chat_step(8), ASKED], False, False),
    ],
    ids=["bound", "unbound", "never answered", "rewritten"],
)
def test_a_later_turn_keeps_a_note_only_for_the_reasoning_after_it(model, history, has_note, has_thinking):
    messages = str(sent(steering(after=noted_turn(model)), CHAT, history, "", model))
    assert ("A note." in messages, "signature" in messages) == (has_note, has_thinking)


def test_another_rule_voids_earlier_thinking():
    prompt = steering(after=noted_turn())
    prompt.keep_rule("A rule.")
    messages = str(sent(prompt, CHAT, [ASKED, *chat_step(1), *chat_step(2), ASKED], ""))
    assert ("A note." in messages, "signature" in messages) == (False, False)


def test_another_system_prompt_from_hermes_voids_earlier_thinking():
    earlier = steering()
    sent(earlier, CHAT, [{"role": "system", "content": "One."}, ASKED], "")
    history = [{"role": "system", "content": "Another."}, ASKED, *chat_step(1), ASKED]
    assert "signature" not in str(sent(steering(after=earlier), CHAT, history, ""))
