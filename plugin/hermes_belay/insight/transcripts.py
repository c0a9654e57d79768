"""Reads runs from a JSON Lines file, gzipped or not: `{"id", "success", "messages"}` on each line."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import BadInput

LONGEST_LINE = 256 * 2**20
_ROLES = ("user", "assistant", "tool", "system", "developer", "session_meta")
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Run:
    id: str
    messages: list[dict[str, Any]]
    """In OpenAI's chat format."""
    success: bool | None = None


def read_runs(path: Path) -> Iterator[Run]:
    is_empty = True
    try:
        for number, line in enumerate(_lines(path), 1):
            if line.strip():
                is_empty = False
                yield _run(line, f"{path}:{number}")
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if is_empty:
        raise BadInput(f"{path} is empty; it should have one run on each line")


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as stored:
        content: Any = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == _GZIP else stored
        is_utf16 = content.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        text = io.TextIOWrapper(content, encoding="utf-16" if is_utf16 else "utf-8-sig")
        yield from iter(lambda: text.readline(LONGEST_LINE + 1), "")


def _run(line: str, place: str) -> Run:
    if len(line) > LONGEST_LINE:
        raise BadInput(
            f"{place} is longer than {LONGEST_LINE:,} characters; put each run on a line of its own"
        )
    try:
        run = json.loads(line.lstrip("\ufeff"))  # files that were joined may each have had a BOM
    except RecursionError:
        raise BadInput(f"{place} is nested too deeply to be a transcript") from None
    except ValueError as error:
        cause = getattr(error, "msg", error)
        raise BadInput(f"{place} is not JSON ({cause}); put each run on a line of its own") from None
    messages = run.get("messages") if isinstance(run, dict) else None
    if not isinstance(messages, list):
        raise BadInput(f'{place} must be an object with a list of "messages"')
    for number, message in enumerate(messages, 1):
        if fault := _fault_in(message):
            raise BadInput(f"{place}: message {number} {fault}")
    success = run.get("success")
    return Run(str(run.get("id", place)), messages, success if isinstance(success, bool) else None)


def _fault_in(message: object) -> str:
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        return 'must be an object with a "role"'
    if message["role"] not in _ROLES:
        return f"has the role {message['role'][:40]!r}, which is not one of {', '.join(_ROLES)}"
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list) or not all(map(_names_a_function, calls)):
        return 'must have "tool_calls" as a list, each with a "function" that has a "name"'
    return ""


def _names_a_function(call: object) -> bool:
    return isinstance(call, dict) and isinstance(call.get("function"), dict) and "name" in call["function"]
