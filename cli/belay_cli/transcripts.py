"""Reads the transcripts that Hermes writes, as runs in OpenAI's chat format. Others are refused."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from belay_upgrade.decoding import open_text
from hermes_belay.errors import BadInput
from hermes_belay.insight.what_if import Run

LONGEST_RUN = 32_000_000
"""In characters, each of which may take four bytes, twice over while a line is read."""
_ROLES = ("user", "assistant", "tool", "system", "developer", "session_meta")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_SUCCESS = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}
_OUR_NOTE = re.compile(r"\[belay(?!: phase)")
_ABOUT_A_CALL = re.compile(r"tool|call|function", re.I)

Message = dict[str, Any]


def read_runs(path: Path) -> Iterator[Run]:
    try:
        with path.open("rb") as stored:
            if stored.peek(16).startswith(b"SQLite format 3"):
                raise BadInput(
                    f"{path} is a database; for Hermes's history, give its folder as --home and no file"
                )
            content = gzip.GzipFile(fileobj=stored) if stored.peek(2).startswith(b"\x1f\x8b") else stored
            yield from _runs(_documents(open_text(content), path), path)
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to be a transcript") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _documents(text: IO[str], path: Path) -> Iterator[tuple[str, object]]:
    """Yields each line's JSON with its place, or else the one document that is spread over all the lines."""
    logged = 0
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_RUN + 1), ""), 1):
        if len(line) < 10 and line.strip() in ("{", "[", "[{"):
            line += text.read(LONGEST_RUN)
        if len(line) > LONGEST_RUN:
            raise BadInput(f"{path}:{number} is longer than {LONGEST_RUN:,} characters; split it into runs")
        if not line.isspace():
            try:  # files that were joined may each have had a BOM
                document = json.loads(line.lstrip("\ufeff"))
            except ValueError as error:
                where = number + getattr(error, "lineno", 1) - 1 if line.count("\n") > 1 else number
                cause = getattr(error, "msg", error)
                raise BadInput(
                    f"{path}:{where} is not JSON ({cause}); put each run on a line of its own"
                ) from None
            is_part_of_a_run = logged or _begins_with_a_message(document)
            logged += len(line) if is_part_of_a_run else 0
            if logged > LONGEST_RUN:
                raise BadInput(
                    f"{path} is one run of over {LONGEST_RUN:,} characters; split it before line {number:,}"
                )
            yield f"{path}:{number}", document


def _begins_with_a_message(document: object) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and "role" in first


def _runs(documents: Iterator[tuple[str, object]], path: Path) -> Iterator[Run]:
    items = (
        (f"{place}[{number}]" if each is not document else place, each)
        for place, document in documents
        for number, each in enumerate(document if isinstance(document, list) and document else [document], 1)
    )
    if not (first := next(items, None)):
        raise BadInput(f"{path} is empty; it should have one run on each line")
    if _begins_with_a_message(first[1]):  # a session's log has one message a line
        yield _run({"messages": [each for _, each in chain([first], items)]}, str(path))
    else:
        yield from (_run(each, place) for place, each in chain([first], items))


def _run(document: Any, place: str) -> Run:
    run = document if isinstance(document, dict) else {}
    request = run.get("request")
    body = request["body"] if isinstance(request, dict) and isinstance(request.get("body"), dict) else run
    items = next((body[key] for key in ("messages", "input", "conversations") if key in body), None)
    if not isinstance(items, list):
        raise BadInput(f'{place} must be an object with a list of "messages", "input" or "conversations"')
    success = run.get("success")
    if success not in (None, "") and str(success).strip().lower() not in _SUCCESS:
        raise BadInput(f'{place}: "success" is {str(success)[:40]!r}, but must be true, false or null')
    transcript = _Transcript()
    for number, item in enumerate(items, 1):
        try:
            transcript.add(item)
        except ValueError as fault:
            raise BadInput(f"{place}: message {number} {fault}") from None
    if transcript.unanswered_steps > 2 and not transcript.results:
        raise BadInput(f"{place} has tool calls but none of their results, so no loop could be seen in it")
    if transcript.results and not transcript.calls:
        raise BadInput(f"{place} has tool results but none of their calls, so no loop could be seen in it")
    name = run.get("id", run.get("session_id", place))
    return Run(str(name), transcript.messages, _SUCCESS.get(str(success).strip().lower()))


class _Transcript:
    """Gives every call an id of its own, since files leave ids out or use one again."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.calls = self.results = self.unanswered_steps = 0
        self._open: dict[str, object] = {}
        """By our id, the file's id of each call of this step that has no result yet."""

    def add(self, item: Any) -> None:
        """Raises ValueError with what is wrong with the item."""
        kind = item.get("type") if isinstance(item, dict) else None
        if isinstance(item, dict) and "from" in item and "role" not in item:
            self._add_sharegpt(str(item["from"]), str(item.get("value") or ""))
        elif kind == "function_call":
            if not self.messages or self.messages[-1]["role"] != "assistant":
                self._say("assistant", "")
            self._call(item.get("call_id"), item.get("name"), item.get("arguments"))
        elif kind == "function_call_output":
            self._result(item.get("call_id"), item.get("output"))
        elif isinstance(item, dict) and isinstance(item.get("role"), str):
            self._add_message(item)
        elif kind != "reasoning":
            raise ValueError(_unknown(kind) if kind else 'must be an object with a "role"')

    def _add_message(self, message: Message) -> None:
        role, content, calls = message["role"], message.get("content"), message.get("tool_calls") or []
        if role == "tool":
            return self._result(message.get("tool_call_id"), content)
        if not isinstance(calls, list) or not all(
            isinstance(each, dict) and isinstance(each.get("function"), dict) for each in calls
        ):
            raise ValueError('must have "tool_calls" as a list, each with a "function" that has a "name"')
        blocks = [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []
        if not any(block.get("type") == "tool_result" for block in blocks):
            self._say(role, " ".join(str(each.get("text", "")) for each in blocks) if blocks else content)
        for call in calls if role == "assistant" else ():
            self._call(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
        for block in blocks:
            kind = str(block.get("type") or next(iter(block), ""))
            if kind == "tool_use" and role == "assistant":
                self._call(block.get("id"), block.get("name"), block.get("input"))
            elif kind == "tool_result":
                result = block.get("content")
                self._result(block.get("tool_use_id"), {"error": result} if block.get("is_error") else result)
            elif _ABOUT_A_CALL.search(kind):
                raise ValueError(_unknown(kind))
        return None

    def _add_sharegpt(self, speaker: str, text: str) -> None:
        if speaker == "tool":
            for result in _tagged("tool_response", text):
                self._result(None, result.get("content", result))
            return
        self._say(_SHAREGPT_ROLES.get(speaker, speaker), text)
        for call in _tagged("tool_call", text.split("</think>", 1)[-1]) if speaker == "gpt" else ():
            self._call(None, call.get("name"), call.get("arguments"))

    def _say(self, role: str, content: object) -> None:
        if role not in _ROLES:
            raise ValueError(f"has the role {role[:40]!r}, which is not one of {', '.join(_ROLES)}")
        # A request dump holds our own notes, which begin no turn.
        if role == "assistant" or (role == "user" and not _OUR_NOTE.match(str(content))):
            self.unanswered_steps += bool(self._open)
            self._open = {}
            self.messages.append({"role": role, "content": content, "tool_calls": []})

    def _call(self, their_id: object, name: object, arguments: object) -> None:
        if name is None:
            raise ValueError('has a call with no "name"')
        self.calls += 1
        self._open[str(self.calls)] = their_id
        call = {"id": str(self.calls), "function": {"name": name, "arguments": arguments}}
        self.messages[-1].setdefault("tool_calls", []).append(call)

    def _result(self, their_id: object, content: object) -> None:
        self.results += 1
        matching = (ours for ours, theirs in self._open.items() if theirs == their_id)
        if ours := next(chain(matching, self._open), None):
            del self._open[ours]
            self.messages.append({"role": "tool", "tool_call_id": ours, "content": content})


def _tagged(tag: str, text: str) -> Iterable[Message]:
    opening, end = re.compile(rf"<{tag}>\s*(?=\{{)"), 0
    while found := opening.search(text, end):
        try:
            value, end = json.JSONDecoder().raw_decode(text, found.end())
        except ValueError:
            raise ValueError(f"has a <{tag}> that is not JSON") from None
        yield value


def _unknown(kind: object) -> str:
    return f"has a part of the type {str(kind)[:40]!r}, which replay cannot follow"
