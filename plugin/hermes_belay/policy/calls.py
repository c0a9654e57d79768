"""What can be told of a tool call before it runs. Its kind is a guess, which its result may overrule."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache, partial
from typing import Any

from . import shell

CHECKPOINT = "checkpoint"
REPORT_NOT_FOUND = "report_not_found"
OUR_TOOLS = (CHECKPOINT, REPORT_NOT_FOUND)
QUERY_KEYS = ("query", "q", "search", "search_query", "search_term", "keyword", "keywords", "pattern", "term")

_SEARCHING = {"search", "find", "lookup", "grep", "glob", "query", "locate", "retrieve", "recall"}
_FETCHING = {"fetch", "extract", "scrape", "crawl", "navigate", "browse", "visit"}
_READING = frozenset("read get list ls view show describe snapshot status history count poll".split())
_CREATING = frozenset("create insert send post upload deploy reply forward".split())
_CHANGING = _CREATING | set(
    "write edit patch replace add update set delete remove put move rename cancel save".split()
)
_STARTING = {"start", "launch", "trigger"}
"""They count only in a name with no other verb, and as a plain change: a browser may be started often."""
_VERBS = _CHANGING | _SEARCHING | _READING | _FETCHING
_WAITING = {"sleep", "wait"}
_CLICKING = {"click", "tap", "scroll", "press"}
_GESTURES = {"send", "forward", "move", "add"}
_KEY_OR_DIRECTION = re.compile(r"[^\s\d]{0,12}\d{0,3}")
_SHELLS = {"terminal", "bash", "sh", "shell", "execute", "exec", "command"}
_CODE_KEYS = ("command", "cmd", "code", "script")
_SIZE_KEYS = {"limit", "count", "max_results", "num_results", "top_k", "k", "n", "size", "timeout", "context"}
_REMARK_KEYS = {"description", "explanation", "reason"}
_PLACE_KEY = re.compile(
    r"(^|_)(ids?|date|day|time|path|dir|directory|folder|file|channel|page|offset|cursor|since|until|before"
    r"|after|from|to|start|end|url|repo|oldest|latest|workdir|cwd)(_|$)"
)
_CODE = re.compile(r"[A-Z]{2,5}")  # of a country, a currency or a share
_PLACE_WORD = re.compile(
    r"[\d/@#]|\w\.[a-z]{1,4}$|^(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sept?(ember)?|oct(ober)?|nov(ember)?|dec(ember)?|(mon|tues|wednes|thurs|fri|satur|sun)day)$"
)
_SLEEP_IN_CODE = re.compile(r"\bsleep[ (]{1,3}[$.\w]", re.I)
_DETACHES = re.compile(r" &(?: ?echo \$!)?$")
_FILTER_IN_CODE = re.compile(r"(?<!\|)\| ?(?:[ef]?grep|rg) (?!-[a-zA-Z]{0,9}v)")
_WAIT_IN_CODE = re.compile(r"(?<![\w.-])(wait|watch)(\s|$)|--(wait|watch)\b", re.I)
_ONLY_PRINTS = re.compile(
    r"""(?:\w{1,8} -[ce] ["'])?(?:[\w.]{0,8}(?:print|log)\((?:"[^"\n]*"|'[^'\n]*')\)[;\s]*)+["']?"""
    r"""|cat <<-? ?["']?(\w{1,20})["']?\n(?:(?!\1\n)[^\n$`]*\n)*+\1"""
)
_WRITING_QUERY = re.compile(r"\s*(insert into|update \S+ set|delete from|(create|alter|drop) table)", re.I)
_READING_QUERY = re.compile(r"\s*select\s(?!.*\sinto\s).*\sfrom\s", re.I | re.S)
_ESCAPE = re.compile(r"\\[bnstw]")
_WORD = re.compile(r"\w+")
_ONLY_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))
_SORTED_JSON = json.JSONEncoder(sort_keys=True, default=str)
_READ_CHARACTERS = 4000
_QUOTED_CHARACTERS = 400
_MOST_MARKS = 200


class Kind(StrEnum):
    SEARCH = "search"
    FETCH = "fetch"
    READ = "read"
    BOOKKEEPING = "bookkeeping"
    """Its result says nothing about the world, so it is never progress."""
    PAGING = "paging"
    """Moves on through something while its call and result stay the same."""
    OTHER = "other"


_OF_HERMES = {
    tool: kind
    for kind, tools in {
        Kind.SEARCH: "search_files session_search web_search x_search",
        Kind.FETCH: "browser_navigate web_extract",
        Kind.READ: "browser_snapshot browser_vision read_file skill_view video_analyze vision_analyze",
        Kind.BOOKKEEPING: "kanban_heartbeat memory todo todo_list tool_describe tool_search",
        Kind.PAGING: "browser_press browser_scroll",
    }.items()
    for tool in tools.split()
} | dict.fromkeys(OUR_TOOLS, Kind.BOOKKEEPING)
"""Of any other tool, only the verb in its name is taken as a hint."""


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
    code: str = ""
    """The command or script that it runs, without comment lines."""
    writes: bool = False
    """It plainly changes something. Of other calls that `may_mutate`, only the result can tell."""
    creates: bool = False
    """It sends or starts something, so making it twice does that twice."""

    @property
    def sleeps(self) -> bool:
        """Time passes even if it fails, which is not so of other waits."""
        return bool(_SLEEP_IN_CODE.search(self.code))

    @property
    def is_a_click(self) -> bool:
        return not _CLICKING.isdisjoint(_split(f"{self.tool[:256]}_{str(self.arguments.get('action'))[:64]}"))

    @property
    def verb(self) -> str:
        return _verb((*_split(str(self.arguments.get("action", ""))[:64]), *_split(self.tool[:256])))

    @property
    def places(self) -> list[str]:
        """The values of the arguments that say where it acts."""
        named = self.arguments.items()
        return [str(each) for key, each in named if _PLACE_KEY.search("_".join(_split(str(key)[:64])))]

    @property
    def wants_data(self) -> bool:
        """It asks a question, or searches its own output."""
        return "question" in self.arguments or bool(_FILTER_IN_CODE.search(self.code))

    @property
    def query(self) -> str:
        """What it asks, as a person would quote it."""
        named = self.words or [self.arguments[key] for key in QUERY_KEYS if self.arguments.get(key)]
        values = named or [value for value in self.arguments.values() if isinstance(value, str | list)]
        text = " ".join(map(str, values))
        if len(text) <= _QUOTED_CHARACTERS:
            return text
        return text[:_QUOTED_CHARACTERS].rsplit(" ", 1)[0]  # half a secret would not be recognised

    @cached_property
    def terms(self) -> frozenset[str]:
        """The words of all that it asks."""
        return frozenset(words_of(" ".join(text for _, text in self._asked())))

    @cached_property
    def wording(self) -> frozenset[str]:
        """Those of its terms that are not dates, numbers, ids or places."""
        asked = ((key, text) for key, text in self._asked() if key in QUERY_KEYS or not _CODE.fullmatch(text))
        texts = [text for key, text in asked if not _PLACE_KEY.search("_".join(_split(key)))]
        program = self.means.partition(" (")[2].rstrip(")")
        if self.words and shell.SEARCHER.fullmatch(program):  # `find PLACE PATTERN`, `grep PATTERN PLACE...`
            plain = [word for word in self.words if not word.startswith("-") and not word.isdigit()]
            texts = plain[1:] if program == "find" else plain[:1]
        tokens = re.findall(r"""[^\s"'(),;=?&|]+""", " ".join(texts).lower())
        return frozenset(words_of(" ".join(each for each in tokens if not _PLACE_WORD.search(each))))

    @property
    def marks(self) -> list[str]:
        """Short digests of its terms, which can be stored."""
        return sorted(digest(term)[:4] for term in sorted(self.terms)[:_MOST_MARKS])

    def is_like(self, earlier: Sequence[Sequence[str]]) -> bool:
        """Whether it has what the calls with these `marks` share, and not much else.

        A shell or a script runs anything, so it is only ever refused for such a call.
        """
        if not earlier or len(marks := self.marks) > 2 * max(map(len, earlier)):
            return False
        shared = set(earlier[0]).intersection(*earlier)
        has = len(shared.intersection(marks))
        return has * 2 > len(shared) and (has > 1 or len(marks) <= 3)

    def _asked(self) -> Iterator[tuple[str, str]]:
        has_query = self.only_reads and (self.code or not self.arguments.keys().isdisjoint(QUERY_KEYS))
        for key, value in self.arguments.items():
            if key not in _SIZE_KEYS and not (has_query and key in _REMARK_KEYS):
                yield str(key)[:64], (self.code if key in _CODE_KEYS else str(value))[:_READ_CHARACTERS]

    @property
    def only_reads(self) -> bool:
        return self.kind in (Kind.SEARCH, Kind.FETCH, Kind.READ)

    @property
    def may_mutate(self) -> bool:
        return self.kind == Kind.OTHER

    @property
    def is_about_a_process(self) -> bool:
        """Hermes's tool for its background processes has the second name from 0.22."""
        return self.tool in ("process", "process_manage")

    @property
    def workers(self) -> int:
        """How many agents it would start."""
        if self.tool != "delegate_task":
            return int(self.tool == "kanban_create")
        tasks = _as_mapping(self.arguments.get("tasks")).get("input")
        return len(tasks) if isinstance(tasks, list) else int(bool(self.arguments.get("goal")))


def digest(value: object) -> str:
    text = value if isinstance(value, str) else _SORTED_JSON.encode(value)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def words_of(text: str) -> list[str]:
    """Escapes such as a pattern's `\\b` part words, and `old_name` is the same word as `oldName`."""
    text = (_ESCAPE.sub(" ", text) if "\\" in text else text).lower().replace("_", "")
    # A result may have thousands of words, and a pattern finds them several times more slowly.
    return text.encode().translate(_ONLY_WORDS).decode().split() if text.isascii() else _WORD.findall(text)


def unbridged(tool: str, arguments: object) -> tuple[str, object]:
    """The tool and arguments that are meant, since Hermes calls the tools it hides through `tool_call`."""
    if tool == "tool_call" and isinstance((given := _as_mapping(arguments)).get("name"), str):
        return given["name"], given.get("arguments")
    return tool, arguments


def read_call(tool: str, arguments: object, search_tools: Collection[str] = ()) -> Call:
    tool, arguments = unbridged(tool, arguments)
    given = _as_mapping(arguments)
    name = (*_split(str(given.get("action", ""))[:64]), *_split(tool[:256]))
    code = next((given[key] for key in _CODE_KEYS if isinstance(given.get(key), str)), "")
    code = code and shell.without_comments(code).strip()
    waits = bool(
        _WAITING & set(name) or (code and (_SLEEP_IN_CODE.search(code) or _WAIT_IN_CODE.search(code)))
    )
    call = partial(Call, tool, given, signature=digest([tool, given]), means=tool, waits=waits, code=code)
    if any(fnmatchcase(tool, pattern) for pattern in search_tools):
        return call(Kind.SEARCH)
    is_a_shell = not _SHELLS.isdisjoint(name)
    if given.get("background") is True or (is_a_shell and _DETACHES.search(code)):
        return call(Kind.OTHER, writes=True, creates=True)
    if code and _ONLY_PRINTS.fullmatch(code[:_READ_CHARACTERS]):
        return call(Kind.BOOKKEEPING)
    if code:
        return _as_command(call(Kind.OTHER)) if is_a_shell else call(Kind.OTHER)
    verb = _verb(name)
    texts = [value for value in given.values() if isinstance(value, str)]
    if verb in _GESTURES and all(_KEY_OR_DIRECTION.fullmatch(str(each)) for each in given.values()):
        return call(Kind.OTHER)  # `send_key` and `go_forward` carry no message
    writes = verb in _CHANGING or any(map(_WRITING_QUERY.match, texts))
    kind = _kind(tool, set(name), given, writes=writes)
    writes |= kind == Kind.OTHER and not verb and not _STARTING.isdisjoint(name)
    return call(kind, writes=writes, creates=verb in _CREATING and kind == Kind.OTHER)


def _kind(tool: str, name: set[str], arguments: Mapping[str, Any], *, writes: bool) -> Kind:
    if tool in _OF_HERMES:
        return _OF_HERMES[tool]
    if writes:
        return Kind.OTHER
    if name & _SEARCHING or any(isinstance(arguments.get(key), str) for key in QUERY_KEYS):
        return Kind.SEARCH
    if name & _FETCHING or (name & _READING and ("url" in arguments or "urls" in arguments)):
        return Kind.FETCH
    selects = _READING_QUERY.match(str(arguments.get("sql") or arguments.get("statement"))[:_READ_CHARACTERS])
    return Kind.READ if name & (_READING | _WAITING) or selects else Kind.OTHER


def _verb(name: Collection[str]) -> str:
    """`search_replace` changes things; `search_deploy_log` and `get_post` do not."""
    return "replace" if "replace" in name else next((word for word in name if word in _VERBS), "")


def _as_command(call: Call) -> Call:
    """The first real program gives the kind: a grep down a pipe filters, it does not search."""
    if not (programs := shell.programs_in(call.code)):
        return call
    first = next((words for words in programs if words[0] not in (*shell.PRINTERS, "sleep")), programs[0])
    if any(map(shell.writes, programs)):
        return replace(call, writes=True)
    if "$(" in call.code or "`" in call.code or Kind.OTHER in map(_program_kind, programs):
        return call
    only_prints = first[0] in shell.PRINTERS and "$" not in call.code and not call.waits
    kind = Kind.BOOKKEEPING if only_prints else _program_kind(first)
    return replace(call, kind=kind, means=f"{call.tool} ({first[0]})", words=tuple(first[1:]))


def _program_kind(words: list[str]) -> Kind:
    if shell.SEARCHER.fullmatch(words[0]):
        return Kind.SEARCH
    if words[0] in shell.FETCHERS:
        return Kind.FETCH
    # Any other program is known by its subcommand, as a tool is by its name: `gh issue list`.
    return Kind.READ if words[0] in shell.READERS or _verb(words[1:3]) in _READING else Kind.OTHER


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
