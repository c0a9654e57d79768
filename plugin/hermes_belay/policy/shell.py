"""A rough reading of shell commands. When in doubt, a command may have changed something."""

import re
import shlex

SEARCHERS = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "find", "fd", "locate"})
FETCHERS = frozenset({"curl", "wget", "http", "lynx"})
_READERS = frozenset(
    "cat head tail less ls tree stat file wc sort uniq cut nl tr jq diff du df pwd which echo printf true "
    "sed date ps sleep git-log git-show git-diff git-status git-blame git-ls-files".split()
)
_SEPARATORS = {"&&", "||", ";", "|", "&", "(", ")"}
_CHANGING_FLAG = {
    "sed": re.compile(r"-[a-zA-Z]*i.*|--in-place.*"),
    "find": re.compile(r"-(delete|exec|execdir|ok|fprint.*)"),
    "fd": re.compile(r"-[xX]|--exec.*"),
    "sort": re.compile(r"-o.*"),
    "curl": re.compile(r"-[a-zA-Z]*[XdFToO].*|--(request|data.*|json|form|upload-file|output)"),
    "wget": re.compile(r".*"),
    "http": re.compile(r"POST|PUT|PATCH|DELETE|.+=.*"),
}
_HARMLESS_REDIRECT = re.compile(r"\d?>&\d|[\d&]?>\s*/dev/null")
_LONGEST_COMMAND = 2000


def reading_programs(command: str) -> list[list[str]] | None:
    """The words of each program in a command that only reads; None for any other command."""
    if len(command) > _LONGEST_COMMAND or "$(" in command or "`" in command:
        return None
    try:
        programs = [words for words in _programs(command) if words[0] != "cd"]
    except ValueError:
        return None
    return programs if programs and all(map(_only_reads, programs)) else None


def _programs(command: str) -> list[list[str]]:
    line = _HARMLESS_REDIRECT.sub(" ", command).replace("\\\n", " ").replace("\n", " ; ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    programs: list[list[str]] = [[]]
    for word in lexer:
        if word in _SEPARATORS:
            programs.append([])
        else:
            programs[-1].append(word)
    return [_named(words) for words in programs if words]


def _named(words: list[str]) -> list[str]:
    program, *rest = words
    if program == "git" and rest:
        return ["grep" if rest[0] == "grep" else f"git-{rest[0]}", *rest[1:]]
    return [program.rpartition("/")[2], *rest]


def _only_reads(words: list[str]) -> bool:
    program, *rest = words
    changing = _CHANGING_FLAG.get(program)
    if changing and any(map(changing.fullmatch, rest)):
        return False
    redirected = any(word in (">", ">>", "&>", ">&", ">|", "<<") for word in rest)
    return program in SEARCHERS | FETCHERS | _READERS and not redirected
