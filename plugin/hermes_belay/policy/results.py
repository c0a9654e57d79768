"""A tool's result, reduced to what the rules compare."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .calls import Call, digest
from .emptiness import Outcome, decoded, outcome_of

_HERMES_WARNING = re.compile(r"\s*\[Tool loop (?:warning|hard stop):.*", re.S)
_UNTRUSTED = re.compile(r"<untrusted_tool_result[^>]*>\n(?:The following content.*?\n\n)?(.*)\n</untr", re.S)
_TAGGED_SHELL = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*<output>(.*)</output>\s*", re.S)
_VOLATILE_KEY = re.compile(r"_.*|already_\w+|.*(duration|elapsed|uptime|took).*|request_?id")
# Letters first: a leading \b makes the search of a long result ten times as slow.
_ELAPSED = re.compile(r"in (?<=\bin )\d+\.\d+ ?s\b")
_HERMES_REPEAT_BLOCK = re.compile(r'"error": "BLOCKED: You have')
_PARSED_CHARACTERS = 200_000
_KEPT_CHARACTERS = 20_000
_SHORTEST_ECHO = 4


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    digest: str
    answer: str
    """A digest that leaves out the call's own arguments, so that one page at two addresses is one answer."""
    text: str
    """Its beginning, kept in memory for a step or two and never stored."""


def read_result(call: Call, raw: object) -> Result:
    text = _unwrapped(raw if isinstance(raw, str) else json.dumps(raw, default=str))
    value = _structured(text) if len(text) <= _PARSED_CHARACTERS else text
    echoes = sorted(set(_texts([call.arguments, call.words])), key=len, reverse=True)
    stable = answer = _stable(value)
    for echo in echoes[:20]:
        if _SHORTEST_ECHO <= len(echo) <= len(answer):
            answer = answer.replace(json.dumps(echo, ensure_ascii=False)[1:-1], "").replace(echo, "")
    shown = str(value.get("output", text)) if isinstance(value, Mapping) else text
    outcome = _outcome(call, value, echoes)
    if outcome == Outcome.EMPTY and call.may_mutate and "not found" in shown:
        outcome = Outcome.ERROR  # it had nothing to change
    return Result(outcome, digest(stable), digest(answer), shown.strip()[:_KEPT_CHARACTERS])


def _unwrapped(text: str) -> str:
    wrapped = _UNTRUSTED.match(text)
    text = wrapped[1] if wrapped else text
    warning = _HERMES_WARNING.match(text, at) if (at := text.rfind("[Tool loop ")) >= 0 else None
    return (text[:at] if warning else text).strip()


def _structured(text: str) -> Any:
    if tagged := _TAGGED_SHELL.fullmatch(text):
        return {"exit_code": int(tagged[1]), "output": tagged[2]}
    if text[:1] in "[{" and (value := decoded(text)) is text:
        try:  # a document with a hint after it
            value, end = json.JSONDecoder().raw_decode(text)
            return value if text[end:].lstrip().startswith("[") and text[end].isspace() else text
        except (ValueError, RecursionError):
            return text
    return decoded(text)


def _outcome(call: Call, value: Any, echoes: list[str]) -> Outcome:
    status = value.get("exit_code", value.get("returncode")) if isinstance(value, Mapping) else None
    if not isinstance(status, int) or value.get("error"):
        return outcome_of(value, echoes)
    output = str(value.get("output") or value.get("stdout") or "").strip()
    if status == 0:
        return outcome_of(output, echoes)
    # The grep family exits with 1 when nothing matches.
    return Outcome.EMPTY if status == 1 and not output and call.only_reads else Outcome.ERROR


def _stable(value: Any) -> str:
    """Without the timings and repeat counters that make equal results differ."""
    if isinstance(value, Mapping):
        value = {key: each for key, each in value.items() if not _VOLATILE_KEY.fullmatch(str(key))}
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return re.sub(r"\d+", "", text) if _HERMES_REPEAT_BLOCK.search(text[:200]) else _ELAPSED.sub("", text)


def _texts(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple) and depth < 4:
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each, depth + 1)
