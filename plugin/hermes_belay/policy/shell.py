"""A rough reading of shell commands. When in doubt, a command may have changed something."""

import re

SEARCHER = re.compile(r"\w{0,8}(?:grep|find)|rg|ag|ack|fd|locate")
FETCHERS = frozenset({"curl", "wget", "http", "lynx"})
PRINTERS = frozenset({"echo", "printf", "true", ":"})
READERS = PRINTERS | frozenset(
    "cat head tail less ls tree stat file wc sort uniq cut nl tr jq diff du df pwd which "
    "sed date ps sleep git-log git-show git-diff git-status git-blame git-ls-files".split()
)
_CHANGING_FLAG = {
    "sed": re.compile(r"-[a-zA-Z]{0,9}i|--in-place"),
    "find": re.compile(r"-(delete|exec|ok|fprint)"),
    "fd": re.compile(r"-[xX]$|--exec"),
    "sort": re.compile(r"-o"),
    "curl": re.compile(r"-[a-zA-Z]{0,9}[XdFToO]|--(request|data|json|form|upload-file|output)"),
    "wget": re.compile(r""),
    "http": re.compile(r"POST|PUT|PATCH|DELETE|[^=]+="),
}
_SEARCH_ADDRESS = re.compile(r"[\w:./-]{1,200}[/.]_?search(?:\?|$)")
_HARMLESS_REDIRECT = re.compile(r"\d?>&\d|[\d&]?> ?/dev/null|-o /dev/null")
# These run the program that follows their own options.
_WRAPPERS = {"sudo", "timeout", "env", "time", "nice"}
_OPTION = re.compile(r"-|[\d.]+[smh]?$|[A-Za-z_]\w*=")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.M)
# `shlex` takes longer than all the rest of a step, and forgets whether a `>` was quoted.
_TOKEN = re.compile(r"""[\n;|&()]|[<>]+|(?:[^\s;|&()<>'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++|['"]""", re.S)
_LONGEST_COMMAND = 4000


def without_comments(code: str) -> str:
    return _COMMENT_LINE.sub("", code)


def programs_in(command: str) -> list[list[str]]:
    """The words of each program. The text of a here-document, and whatever cannot be read, is one unknown."""
    line = _HARMLESS_REDIRECT.sub(" ", command[:_LONGEST_COMMAND]).replace("\\\n", " ")
    programs: list[list[str]] = [[]]
    is_whole = len(command) <= _LONGEST_COMMAND
    for token in _TOKEN.finditer(line):
        word = token[0]
        if word in ("'", '"') or (word == "\n" and "<<" in programs[-1]):
            is_whole = False
            break
        if word in "\n;|&()":
            programs.append([])
        else:
            programs[-1].append(word[1:-1] if word[0] == word[-1] in "'\"" and word[1] not in "<>" else word)
    return [_named(words) for words in programs if words and words[0] != "cd"] + [["?"]] * (not is_whole)


def writes(words: list[str]) -> bool:
    is_a_query = words[0] in FETCHERS and any(map(_SEARCH_ADDRESS.match, words[1:]))
    flag = None if is_a_query else _CHANGING_FLAG.get(words[0])
    return any(word in (">", ">>") for word in words) or bool(flag and any(map(flag.match, words[1:])))


def _named(words: list[str]) -> list[str]:
    at = next((i for i, word in enumerate(words) if not (word in _WRAPPERS or _OPTION.match(word))), 0)
    program, *rest = words[at:]
    if program == "git" and rest:
        return ["grep" if rest[0] == "grep" else f"git-{rest[0]}", *rest[1:]]
    return [program.rpartition("/")[2], *rest]
