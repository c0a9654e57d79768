"""A tool's result, reduced to what the rules compare. Reading one takes time in proportion to its size."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from .calls import Call, Kind, digest, words_of
from .emptiness import Outcome, declares_nothing, decoded, outcome_of

_TAGGED_SHELL = re.compile(r"<returncode>(-?\d{1,9})</returncode>\s*<output>(.*)</output>", re.S)
_VOLATILE_KEY = re.compile(r"^_|^already_|duration|elapsed|uptime|took|^request_?id$", re.I)
_HERMES_REPEAT_BLOCK = "BLOCKED: You have"
# Each alternative starts only at the edge of a word, and so is tried once for each. The first line passes
# over plain words, with which none of them can start.
_NOISE = re.compile(
    r"(?<![^\W_])(?=[a-z]*+(?:[\d-]|(?<=id))|job|run|number|te?mp|var/|(?<=-))"
    r"(?:\d{4}-?\d\d-?\d\d[T_-]\d\d[\d_.-]{4,14}Z?"
    r"|(?P<id>\d{10}\.\d{6}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
    r"|(?:p?id|(?-i:[a-z]{1,20}I[dD]))\W{1,4}[\w-]{0,40}\d[\w-]{0,40}|(?:job|run|number)\W{1,4}\d{3,}"
    r"|(?<=[a-z]/)\d+\b|(?<=#)\d+|(?-i:[A-Z]{2,9})-\d+|(?=[a-f]{0,20}\d)(?=\d{0,20}[a-f])[\da-f]{7,}\b"
    r"|(?<=[a-z][-_])\d{5,}\b|(?<=-)(?=\d{0,4}[a-z])[b-df-hj-np-tv-xz\d]{5}\b"
    r"|(?=[a-z\d]{5})[a-z]{0,20}\d{1,20}[a-z]{1,20}\d[a-z\d]*)"
    r"|(?:te?mp|var/folders/\w+/\w+/T)[/\\]{1,2}[\w.-]+|tmp\w{6,}"
    r"|0x[\da-f]{6,16}|(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?Z?|\d{10,19}(?:\.\d+)?"
    r"|\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds|milliseconds)\b)",
    re.I,
)
_TEMPORARY_PATH = re.compile(r"/te?mp/[\w./-]+")
_NOISE_IN_ERRORS = re.compile(r"\d{3,}|\d\d?[.:]\d+|(?:[Aa]ttempt|[Tt]ry) #?\d+|I[dD]\W{1,3}\S{8,200}")
_MADE_BY_MKTEMP = re.compile(r"(/[\w.]{1,40}[.-])[A-Za-z\d]{6}(?![\w.-])")
# A state such as "processing", "backing-up" or "CREATE_IN_PROGRESS" is one that will pass.
_PASSING = (
    r"(?:(?!fail|miss|noth|warn)[a-z]{2,20}ing(?:[-_][a-z_-]{1,20})?|[a-z_]{0,20}in.?progress"
    r"|queued|submitted|runnable|(?:not.)?started|not.ready)"
)
_RUNNING = re.compile(rf"\W{{0,4}}{_PASSING}\W{{0,4}}$", re.I)
_STATE = re.compile(r"""(?:status|state|phase)["']? ?[:=] {0,20}["']?([a-z][\w -]{0,39})""", re.I)
_ABOUT_THE_CALL = ("ok", "success", "true", "false", "null", "none")
_UNFINISHED = re.compile(
    r"""(?:done|finished|completed?|ready)["']: ?false|\bis (?:still [a-z]{2,20}ing|in progress)"""
    rf"|(?-i:\b(?:STATUS|STATE|PHASE)\b)[^\n]*+\n.*?\s{_PASSING}(?:\s|$)",
    re.I | re.S,
)
_FALLBACK = re.compile(r"""\|\| ?echo ["']?([^"'\n]{1,200})["']?$""")
_COUNTS = re.compile(r"(?<![a-z])(?:len|length|count|total|wc)(?![a-z])")
_LABEL = re.compile(r"""(.{1,80}?)(?:: |\s->\s|\s(?=[\[{0]))\s*""")
_TIMED_OUT = re.compile(
    r'timed out|timed_?out": true|"time(?:d_)?out"(?!:)|timeout(?:error| of| exceeded)|deadline exceeded',
    re.I,
)
_NO_REPLY = re.compile(
    r"\bno.(?:response|reply|answer)|did ?n.?.t (?:respond|answer|reply)|unanswered|expired"
    r'|not (?:yet )?(?:responded|answered|replied)|(?:responded|answered)": false',
    re.I,
)
_AS_JSON = json.JSONEncoder(ensure_ascii=False)
_PARSED_CHARACTERS = 200_000
_KEPT_CHARACTERS = 20_000
_BRIEF_CHARACTERS = 600
_ACKNOWLEDGEMENT_WORDS = 12
_MOST_NOISE = 8
_FEWEST_WORDS_AROUND_NOISE = 8


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    digest: str
    """Equal for results that differ only in ids, times and temporary paths."""
    answer: str
    """A digest that leaves out the call's own words, so that one page at two addresses is one answer."""
    text: str
    """Its beginning, which is kept in memory and never stored."""
    content: str = ""
    """A digest for comparing different calls, to which an id or a time may be the whole answer."""
    ids: str = ""
    """A digest of the ids that `digest` leaves out."""
    says_nothing_found: bool = False
    """It is empty and says so, as `[]` does."""
    is_brief: bool = False
    """It may be no more than an acknowledgement."""
    is_running: bool = False
    """It is about a job that has not finished."""
    has_waited: bool = False
    """Time passed in it, which is not so of a wait that fails at once."""
    is_answered: bool | None = None
    """Whether a person answered, if one was asked."""


def read_result(call: Call, raw: object) -> Result:
    text = _unwrapped(raw if isinstance(raw, str) else json.dumps(raw, default=str))
    value = _structured(text) if len(text) <= _PARSED_CHARACTERS else text
    fields = value if isinstance(value, Mapping) else {}
    shown = str(fields.get("output", value if isinstance(value, str) else text)).strip()
    outcome, says_nothing_found = _outcome(call, value)
    stable = _stable(value)
    quiet, ids = _without_noise(stable, failed=outcome == Outcome.ERROR)
    # An id or a time alone is an answer. In a page of text, it is noise.
    is_text = len(set(words_of(shown[:_BRIEF_CHARACTERS]))) >= _FEWEST_WORDS_AROUND_NOISE
    content = quiet if is_text or outcome == Outcome.ERROR else stable
    if is_text and ids and outcome == Outcome.FOUND:
        content += "".join(f" {each}" for each in _listed_ids(value))
    words = filterfalse(call.terms.__contains__, words_of(content[:_KEPT_CHARACTERS]))
    is_running, is_over = _job_state(fields.get("status"), shown, stable, outcome)
    failed_at_once = outcome == Outcome.ERROR or says_nothing_found or is_over
    quiet_digest = digest(quiet)
    return Result(
        outcome,
        quiet_digest,
        digest(" ".join(words) + content[_KEPT_CHARACTERS:]),
        shown[:_KEPT_CHARACTERS],
        content=quiet_digest if content == quiet else digest(content),
        ids=digest(ids),
        says_nothing_found=says_nothing_found,
        is_brief=len(shown) <= _BRIEF_CHARACTERS
        and shown.count("\n") <= (1 if call.code else 9)
        and sum(word not in call.terms for word in words_of(shown)) <= _ACKNOWLEDGEMENT_WORDS,
        is_running=is_running,
        has_waited=call.sleeps or (call.waits and (not failed_at_once or _has_timed_out(stable))),
        is_answered=_is_answered(call, fields, stable),
    )


def _unwrapped(text: str) -> str:
    """Without what Hermes puts around a result and after it."""
    if text.startswith("<untrusted_tool_result") and "\n</untr" in text:
        text = text.rpartition("\n</untr")[0].partition("\n")[2]
        if text.startswith("The following content"):
            text = text.partition("\n\n")[2]
    result, mark, warning = text.rpartition("[Tool loop ")
    return (result if mark and warning.startswith(("warning:", "hard stop:")) else text).strip()


def _structured(text: str) -> Any:
    if tagged := _TAGGED_SHELL.fullmatch(text):
        return {"exit_code": int(tagged[1]), "output": tagged[2]}
    value = decoded(text)
    if text[:1] in "[{" and value is text:
        try:  # a document with a hint after it
            value, end = json.JSONDecoder().raw_decode(text)
            return value if text[end:].lstrip().startswith("[") and text[end].isspace() else text
        except (ValueError, RecursionError):
            return text
    if isinstance(value, dict) and list(value) == ["result"] and isinstance(value["result"], str):
        return decoded(value["result"].strip())  # Hermes's envelope for an MCP tool's text
    return value


def _outcome(call: Call, value: Any) -> tuple[Outcome, bool]:
    """The outcome, and whether the result says that it is empty."""
    echoes = set(_texts([call.arguments, call.words]))
    fields = value if isinstance(value, Mapping) else {}
    of_script = {"success": 0, "error": 2}.get(str(fields.get("status")))
    status = fields.get("exit_code", fields.get("returncode", of_script))
    parts = [value]
    if isinstance(status, int) and not fields.get("error") and {"output", "stdout"} & fields.keys():
        output = str(fields.get("output") or fields.get("stdout") or "").strip()
        if call.kind == Kind.SEARCH and (fallback := _FALLBACK.search(call.code)) and fallback[1] == output:
            status, output = 1, ""
        if status:  # the grep family exits with 1 when nothing matches, and xargs makes that 123
            searched = call.only_reads or bool(re.search(r"(grep|\brg) ", call.code))
            is_empty = status in (1, 123) and (
                set(_without_labels(output, call)) <= {"", "0"} if searched else output == "[]"
            )
            return Outcome.EMPTY if is_empty else Outcome.ERROR, is_empty
        parts = _without_labels(output, call) or [output]
        if set(parts) == {"0"} and (call.kind == Kind.SEARCH or _COUNTS.search(call.code)):
            return Outcome.EMPTY, True
    outcomes = [outcome_of(part, echoes) for part in parts]
    if any(outcome != Outcome.EMPTY for outcome in outcomes):
        return outcomes[0] if outcomes[0] != Outcome.EMPTY else Outcome.FOUND, False
    says_so = any(map(declares_nothing, parts))
    missed_its_target = (
        call.writes and not call.code and (fields.get("error") or (says_so and isinstance(value, str)))
    )
    if missed_its_target or (call.may_mutate and "not found" in str(parts[0])):
        return Outcome.ERROR, False  # it had nothing to change
    return Outcome.EMPTY, says_so


def _without_labels(output: str, call: Call) -> list[str]:
    """A script may print words of its own above or before each of several results."""
    if len(output) > _BRIEF_CHARACTERS or outcome_of(output) == Outcome.EMPTY:
        return [output]

    def is_label(text: str) -> bool:
        return bool(words := words_of(text)) and call.terms.issuperset(words)

    lines = output.splitlines()
    bare = (line[at.end() :] if (at := _LABEL.match(line)) and is_label(at[1]) else line for line in lines)
    return [line for line in bare if line.strip() and not is_label(line)]


def _stable(value: Any) -> str:
    """Without the timings and repeat counters that Hermes and others add."""
    if isinstance(value, Mapping):
        value = {key: each for key, each in value.items() if not _VOLATILE_KEY.search(str(key))}
    text = value if isinstance(value, str) else _AS_JSON.encode(value)
    return re.sub(r"\d+", "", text) if _HERMES_REPEAT_BLOCK in text[:200] else text


def _without_noise(text: str, *, failed: bool) -> tuple[str, list[str]]:
    """The text and its ids. Where ids and times are many, they are the data, unless it is an error."""
    if len(text) > _KEPT_CHARACTERS:
        return text, []
    text = text.replace("\\n", "\n")
    if failed:
        text = _TEMPORARY_PATH.sub(lambda path: re.sub(r"(?<=[-_.])\d+(?=/)", "", path[0]), text)
        return _NOISE_IN_ERRORS.sub("", _NOISE.sub("", _MADE_BY_MKTEMP.sub(r"\1", text))), []
    parts = _NOISE.split(text, _MOST_NOISE + 1)
    if len(parts) > 2 * _MOST_NOISE + 1:
        return text, []
    return "".join(parts[::2]), [each for each in parts[1::2] if each]


def _listed_ids(value: Any) -> list[str]:
    """The ids of a list's items say what was found, however alike the rest of two results is."""
    parts = value.values() if isinstance(value, Mapping) else [value]
    listed = json.dumps([each for each in parts if isinstance(each, list)], default=str)
    return _without_noise(listed, failed=False)[1]


def _job_state(status: object, shown: str, stable: str, outcome: Outcome) -> tuple[bool, bool]:
    """Whether the result is about a job that is still running, and whether about one that is over."""
    opening = f"{shown[:_BRIEF_CHARACTERS]}\n{stable[:_BRIEF_CHARACTERS]}".replace('\\"', '"')
    # The result's own status comes first, since a job's log may tell of others.
    states = _STATE.findall(f"status: {repr(status or 0)[:200]}\n{opening}")
    state = next((each for each in states if each.lower() not in _ABOUT_THE_CALL), "")
    if outcome == Outcome.ERROR:  # some programs exit with a failure until all is ready
        is_running = "\tpending\t" in opening or bool(_RUNNING.match(shown[:40]))
    else:
        is_short = len(shown) <= _BRIEF_CHARACTERS
        is_running = bool(_RUNNING.match(state or shown[:40]) or (is_short and _UNFINISHED.search(opening)))
    return is_running, bool(state and not is_running)


def _has_timed_out(text: str) -> bool:
    return bool(_TIMED_OUT.search(text[:_BRIEF_CHARACTERS] + text[-_BRIEF_CHARACTERS:]))


def _is_answered(call: Call, fields: Mapping[str, Any], text: str) -> bool | None:
    if isinstance(responses := fields.get("responses"), list) and "outcome" in fields:  # `clarify` from 0.22
        return any(isinstance(each, dict) and each.get("status") != "unanswered" for each in responses)
    if "user_response" in fields:  # Hermes's `clarify` puts its own notice in the place of the answer
        return not str(fields["user_response"] or "[user ").startswith(
            ("[user ", "[clarify ", "The user did not")
        )
    if call.only_reads or call.code or len(text) > _BRIEF_CHARACTERS:
        return None
    questions = [each for key, each in call.arguments.items() if key == "question" or str(each).endswith("?")]
    if not questions:
        return None
    return False if _has_timed_out(text) or _NO_REPLY.search(text.replace(str(questions[0]), "")) else None


def _texts(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple) and depth < 4:
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each, depth + 1)
