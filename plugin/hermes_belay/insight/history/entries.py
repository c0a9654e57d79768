"""Reads message rows as entries: a user's message, or one answer of the model with its tool results."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ... import markers

# Tool results are most of the file, and are fetched only for the turns that need them.
QUERY = """
SELECT id, role, CASE role WHEN 'tool' THEN tool_call_id ELSE content END, tool_calls, timestamp
FROM messages WHERE session_id = ? ORDER BY id
"""
_MULTIMODAL = "\0json:"
_TOOL_SEARCH_BRIDGE = "tool_call"
_decode = json.JSONDecoder().raw_decode  # json.loads spends as long again on its checks


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass(slots=True)
class Entry:
    role: str
    """The role is `user`, `assistant`, or `summary` for the place of a compression."""
    row_id: int
    at: float
    text: str
    calls: list[ToolCall]
    result_rows: list[tuple[str, int]]
    """Each pair is a tool call's id and the row id of its result."""


def read_entries(rows: Iterable[tuple[Any, ...]]) -> tuple[list[Entry], int]:
    """Returns the entries and the number of malformed rows."""
    entries: list[Entry] = []
    results: list[tuple[str, int]] = []
    malformed = 0
    for row_id, role, text, calls, at in rows:
        if role == "tool":
            results.append((text, row_id))
        elif role == "assistant" or role == "user":
            results = []
            try:
                if not 0 <= at < 1e11:
                    raise ValueError(at)
                entry = Entry(
                    role, row_id, at, plain_text(text), _tool_calls(calls) if calls else [], results
                )
            except (TypeError, ValueError, LookupError, AttributeError, RecursionError):
                malformed += 1
                continue
            if entry.text.startswith(markers.SUMMARY_OPENINGS):
                entries.append(Entry("summary", row_id, at, "", [], []))
                entry.text = markers.without_summary(entry.text)
                if not (entry.text or entry.calls):
                    continue
            entries.append(entry)
    return entries, malformed


def plain_text(content: Any) -> str:
    if not content:
        return ""
    if not isinstance(content, str):
        raise TypeError(content)
    if not content.startswith(_MULTIMODAL):
        return content
    parts = json.loads(content.removeprefix(_MULTIMODAL))
    if not isinstance(parts, list):
        return json.dumps(parts)
    return "\n".join(str(part.get("text", "")) if isinstance(part, dict) else str(part) for part in parts)


def _tool_calls(text: str) -> list[ToolCall]:
    calls = []
    for call in _decode(text.lstrip())[0] or ():
        function = call.get("function", call)
        name, arguments = function["name"], function.get("arguments", "")
        if name == _TOOL_SEARCH_BRIDGE:
            name, arguments = _bridged(arguments)
        as_text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(ToolCall(str(call.get("id", "")), str(name), as_text))
    return calls


def _bridged(arguments: Any) -> tuple[Any, Any]:
    """From 0.19.1, plugin and MCP tools are called through one bridging tool."""
    try:
        inner = json.loads(arguments)
        return inner["name"], inner.get("arguments", "{}")
    except (TypeError, ValueError, LookupError):
        return _TOOL_SEARCH_BRIDGE, arguments
