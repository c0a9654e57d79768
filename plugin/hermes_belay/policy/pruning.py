"""Recognises what Hermes's compression has cut out of a stored transcript. The hooks saw it whole."""

import re

from .calls import Call

_CUT = "...[truncated]"
_CLEARED = ("[Old tool output cleared", "[Duplicate tool output")
_SUMMARY = re.compile(
    r"\[[\w.-]+\].*(?:(?:chars|chars result|lines)\)|lines output\)?| matches)"
    r"|\[(?:clarify|cronjob|memory|process|todo)\] .*",
    re.S,
)
_LONGEST_SUMMARY = 600


def was_pruned(call: Call, result: object) -> bool:
    """Different calls and results may then look alike."""
    text = result if isinstance(result, str) else ""
    is_summed_up = len(text) <= _LONGEST_SUMMARY and bool(_SUMMARY.fullmatch(text))
    return is_summed_up or text.startswith(_CLEARED) or _is_cut(call.arguments)


def _is_cut(value: object, depth: int = 0) -> bool:
    if isinstance(value, dict | list) and depth < 8:
        return any(
            _is_cut(each, depth + 1) for each in (value.values() if isinstance(value, dict) else value)
        )
    return isinstance(value, str) and value.endswith(_CUT)
