"""These fixed words tell Hermes's and the plugin's own messages from people's and the model's."""

import re

PLUGIN_MILESTONE = re.compile(r"\*\*Milestone( \d+)?\*\*(\n|$)")
PLUGIN_REPORT = "**INCOMPLETE**: I stopped because"
PLUGIN_DECLINED = "**Not started**: "
EXHAUSTION = "You've reached the maximum number of tool-calling iterations"
GUARDRAIL_HALT = re.compile(
    r"I stopped retrying (?:.{1,100} hit the tool-call guardrail|because I kept running .{1,100} \d+ times)"
)
"""The second wording is that of 0.22."""
INTERRUPTED = "Operation interrupted"
REDIRECTED = "[This response was interrupted by a user correction.]"
TASK_LIST = "[Your active task list was preserved across context compression]"
NUDGES = (
    TASK_LIST,
    "[System: ",
    "You just executed tool calls but returned an empty response",
    "Your previous turn indicated a tool call but none was included",
    "Continue from the compressed conversation context above.",
)
"""Hermes writes these user rows in the middle of a turn."""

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
