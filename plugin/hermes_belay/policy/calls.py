"""What kind of thing a tool call does, guessed from its name and arguments."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from . import shell

CHECKPOINT = "checkpoint"
REPORT_NOT_FOUND = "report_not_found"
OUR_TOOLS = (CHECKPOINT, REPORT_NOT_FOUND)
QUERY_KEYS = ("query", "q", "search", "search_query", "search_term", "keyword", "keywords", "pattern", "term")

_SEARCHING = {"search", "find", "lookup", "grep", "glob", "query", "locate", "retrieve", "recall"}
_FETCHING = {"fetch", "extract", "scrape", "crawl", "navigate", "browse", "visit"}
_READING = {"read", "get", "list", "ls", "view", "show", "describe", "snapshot", "status", "history", "count"}
_CHANGING = frozenset(
    "write edit patch replace create add insert update set delete remove send post put move rename upload "
    "cancel deploy reply forward save".split()
)
_BOOKKEEPING = {"todo", "todos", "think", "memory", "plan"}
_BOOKKEEPING_TOOLS = {*OUR_TOOLS, "tool_search", "tool_describe", "kanban_heartbeat"}
_WAITING = {"sleep", "wait", "clarify"}
_PAGING = {"scroll", "press"}
_SHELLS = {"terminal", "bash", "sh", "shell", "execute", "exec", "command"}
_CODE_KEYS = ("command", "cmd", "code", "script")
_WAIT_IN_CODE = re.compile(r"\b(sleep[ (]+[\d$.\w]|(?<![\w.-])(wait|watch)(\s|$))|--(wait|watch)\b", re.I)
_WRITING_QUERY = re.compile(r"\s*(insert into|update \S+ set|delete from|(create|alter|drop) table)", re.I)


class Kind(StrEnum):
    SEARCH = "search"
    FETCH = "fetch"
    READ = "read"
    BOOKKEEPING = "bookkeeping"
    """Its result says nothing about the world, so it is never progress."""
    PAGING = "paging"
    """Moves on through something while its call and result stay the same."""
    OTHER = "other"


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]
    kind: Kind
    signature: str
    means: str
    """What may be refused as a whole: the tool, but of a shell only one program."""
    waits: bool = False
    words: tuple[str, ...] = ()
    """The arguments of a shell's search program."""

    @property
    def only_reads(self) -> bool:
        return self.kind in (Kind.SEARCH, Kind.FETCH, Kind.READ)

    @property
    def may_mutate(self) -> bool:
        return self.kind == Kind.OTHER

    @property
    def workers(self) -> int:
        """How many agents it would start."""
        if self.tool != "delegate_task":
            return int(self.tool == "kanban_create")
        tasks = _as_mapping(self.arguments.get("tasks")).get("input")
        return len(tasks) if isinstance(tasks, list) else int(bool(self.arguments.get("goal")))


def digest(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def read_call(tool: str, arguments: object, search_tools: Collection[str] = ()) -> Call:
    given = _as_mapping(arguments)
    if tool == "tool_call" and isinstance(given.get("name"), str):  # Hermes's bridge to the tools it hides
        tool, given = given["name"], _as_mapping(given.get("arguments"))
    signature = digest([tool, given])
    name = _name_words(tool)
    code = next((given[key] for key in _CODE_KEYS if isinstance(given.get(key), str)), "")
    waits = bool(name & _WAITING or given.get("action") == "wait" or _WAIT_IN_CODE.search(code))
    if any(fnmatchcase(tool, pattern) for pattern in search_tools):
        return Call(tool, given, Kind.SEARCH, signature, tool, waits)
    if code and name & _SHELLS and (programs := shell.reading_programs(code)):
        kind, words = _shell_kind(programs)
        return Call(tool, given, kind, signature, f"{tool} ({words[0]})", waits, tuple(words[1:]))
    return Call(tool, given, Kind.OTHER if code else _kind(tool, name, given), signature, tool, waits)


def _kind(tool: str, name: set[str], arguments: Mapping[str, Any]) -> Kind:
    if tool in _BOOKKEEPING_TOOLS or (name & _BOOKKEEPING and not name & _SEARCHING):
        return Kind.BOOKKEEPING
    if name & _PAGING:
        return Kind.PAGING
    texts = [value for value in arguments.values() if isinstance(value, str)]
    if _changes(tool, name) or any(map(_WRITING_QUERY.match, texts)):
        return Kind.OTHER
    if name & _SEARCHING or any(isinstance(arguments.get(key), str) for key in QUERY_KEYS):
        return Kind.SEARCH
    if name & _FETCHING or (name & _READING and ("url" in arguments or "urls" in arguments)):
        return Kind.FETCH
    return Kind.READ if name & (_READING | _WAITING) else Kind.OTHER


def _changes(tool: str, name: set[str]) -> bool:
    """`search_replace` changes things; `search_deploy_log` and `get_post` do not."""
    if "replace" in name:
        return True
    verbs = _CHANGING | _SEARCHING | _READING | _FETCHING
    return next((word for word in _split(tool) if word in verbs), "") in _CHANGING


def _shell_kind(programs: list[list[str]]) -> tuple[Kind, list[str]]:
    """Only the first program counts: a grep further down a pipe filters, it does not search."""
    first = next((words for words in programs if words[0] != "sleep"), programs[0])
    if first[0] in shell.SEARCHERS:
        return Kind.SEARCH, first
    return Kind.FETCH if first[0] in shell.FETCHERS else Kind.READ, first


def _name_words(tool: str) -> set[str]:
    return set(_split(tool))


@lru_cache(maxsize=256)
def _split(tool: str) -> tuple[str, ...]:
    own_name = tool.rpartition("__")[2].rpartition(".")[2]  # without its MCP server or namespace
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", own_name))


def _as_mapping(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return {"input": arguments}
    return arguments if isinstance(arguments, Mapping) else {"input": arguments} if arguments else {}
