"""These fixed words tell Hermes's and the plugin's own messages from people's and the model's."""

import re

MILESTONE_SIGN = "📍"
PLUGIN_MILESTONE = re.compile(rf"(\*\*Milestone( \d+)?\*\*|{MILESTONE_SIGN}( \*\*\d+\*\*)?)(\n|$)")
"""Histories from before 0.3 have the first form."""
PLUGIN_REPORT = "**INCOMPLETE**: I stopped because"
PLUGIN_DECLINED = "**Not started**: "
REFUSED = "This call was not run: "
REFUSAL = re.compile(rf'(?:<untrusted_tool_result[^{{]{{0,1000}})?(?:{{"error": ")?{REFUSED}')
"""Hermes stores the result of a refused call so."""
EXHAUSTION = "You've reached the maximum number of tool-calling iterations"
GUARDRAIL_HALT = re.compile(
    r"I stopped retrying (?:.{1,100} hit the tool-call guardrail|because I kept running .{1,100} \d+ times)"
)
"""The second wording is that of 0.22."""
INTERRUPTED = "Operation interrupted"
REDIRECTED = "[This response was interrupted by a user correction.]"
HERMES_PUSH = "[System: Continue now."
"""`agent.intent_ack_continuation` sends this after a promise."""
TASK_LIST = "[Your active task list was preserved across context compression]"
NUDGES = (
    TASK_LIST,
    "[System: ",
    "You just executed tool calls but returned an empty response",
    "Your previous turn indicated a tool call but none was included",
    "Continue from the compressed conversation context above.",
)
"""Hermes writes these user rows in the middle of a turn."""

# What opens a turn that no person began. The gateway puts a sender's name and notes, in brackets, before it.
_PREFIXES = r"\s*+(?:\[[^\]]{0,2000}\]\s*+){0,4}?"
PHASE = re.compile(_PREFIXES + r"\[belay: (?:phase \d+|go on), ref ([0-9a-f]{32})\]")
GOAL = re.compile(_PREFIXES + r"\[Continuing toward your standing goal")
LOOP = re.compile(_PREFIXES + r"\[/loop wakeup #(\d+)")
WAKE_UP = re.compile(_PREFIXES + r"(?=\[ASYNC DELEGATION|\[IMPORTANT: Background process|\[kanban\] )")
RESTART = re.compile(r"\s*+(\[System note: (?=[^\]]*interrupted)[^\]]*+\]\s*+)?(\[[^\]\n]{0,120}\]\s*+)?")
WORK_ID = re.compile(r"\b(?:deleg|proc|t)_[0-9a-f]{8,32}\b")

# How Hermes folds a person's message into a running turn.
STEERED = "[OUT-OF-BAND USER MESSAGE"
_STEERED_END = "[/OUT-OF-BAND"
# From 0.22, three lines on where the message came from stand before the person's words.
_ORIGIN = re.compile(r"\s*Gateway message origin(?:[^\n]*\n){3}")
# The gateway puts these before what a person wrote, and the sender's name last.
CONTEXT = re.compile(r'.*\[End of thread context\]|.*\[New message\]\n|\s*\[Replying to[^"]*".*?"\]\n', re.S)

_SUMMARY = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_SUMMARY_END = "not the summary above ---"
_PRIOR_CONTEXT = "[PRIOR CONTEXT"
_PRIOR_CONTEXT_END = "[END OF PRIOR CONTEXT"
SUMMARY_OPENINGS = (*_SUMMARY, _PRIOR_CONTEXT)


def without_summary(text: str) -> str:
    """To keep roles alternating, Hermes may merge the summary into a message, at its start or its end."""
    if text.startswith(_PRIOR_CONTEXT):
        return text.partition("\n")[2].partition(_PRIOR_CONTEXT_END)[0].strip()
    return text.partition(_SUMMARY_END)[2].strip()


def steered_words(texts: list[str]) -> str | None:
    """Hermes adds them at the very end of a tool's result. Anywhere else, the marks are the tool's own."""
    for text in reversed(texts):
        before, end, after = text.rpartition(_STEERED_END)
        if end and STEERED in before and not after.partition("]")[2].strip():
            words = before.rpartition(STEERED)[2].partition("]")[2]
            return words[origin.end() :] if (origin := _ORIGIN.match(words)) else words
    return None


def without_context(text: str) -> str:
    while (context := CONTEXT.match(text)) and context.end():
        text = text[context.end() :]
    return re.sub(r" \| Slack user <@\w+>\]", "]", text, count=1)
