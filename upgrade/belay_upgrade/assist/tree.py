"""What the model may read: one git tree. So no link, untracked file or path leads it anywhere else."""

import re
from dataclasses import dataclass

from belay_regression.sandbox.tools import ToolError
from belay_upgrade.carry.adapt.files import entry_at, text_of
from belay_upgrade.git import Git, authorship, lines_of

_MOST_LINES = 250
_MOST_MATCHES = 60
_LINE_CHARACTERS = 400
_REASON_CHARACTERS = 240


@dataclass
class Tree:
    git: Git
    id: str

    def text(self, path: str) -> str | None:
        """None unless it is an ordinary text file."""
        return text_of(self.git, entry_at(self.git, self.id, path)) if _is_plain(path) else None

    def read_code(self, path: str, first_line: str = "1", last_line: str = "") -> str:
        """Reads up to 250 numbered lines of a file of the new release, such as `gateway/run.py`."""
        if (text := self.text(path)) is None:
            raise ToolError(f"There is no text file {path}. Give a path from the top of the tree.")
        if not re.fullmatch(r"\d{1,9} \d{0,9}", f"{first_line} {last_line}"):
            raise ToolError("Give the lines as numbers.")
        first = max(1, int(first_line))
        last = min(int(last_line or first + _MOST_LINES), first + _MOST_LINES - 1)
        return f"{path} has {len(lines_of(text))} lines.\n{numbered(text, range(first - 1, last))}"

    def search_code(self, pattern: str, path: str = "") -> str:
        """Finds the lines of the new release that match a POSIX extended regular expression.

        `path` is a file or a folder. Without it, all the code outside tests/ and website/ is searched.
        """
        path = path.removeprefix("./").rstrip("/.")
        if "\0" in pattern or (path and not _is_plain(path)):
            raise ToolError("Give a path from the top of the tree.")
        places = [f":(literal){path}"] if path else [":!tests", ":!website"]
        git = self.git.with_environment(GIT_LITERAL_PATHSPECS="0")
        status, found, complaint = git.run("grep", "-I", "-n", "-E", "-e", pattern, self.id, "--", *places)
        if status > 1:
            raise ToolError(complaint.strip())
        lines = [line.removeprefix(f"{self.id}:")[:_LINE_CHARACTERS].rstrip() for line in lines_of(found)]
        more = len(lines) - _MOST_MATCHES
        shown = [*lines[:_MOST_MATCHES], *[f"... and {more} more; narrow the search."] * (more > 0)]
        return readable("\n".join(shown)) or "Nothing matches."


def numbered(text: str, rows: range) -> str:
    lines = enumerate(lines_of(text)[rows.start : rows.stop], rows.start + 1)
    return readable("\n".join(f"{number}|{line[:_LINE_CHARACTERS].rstrip()}" for number, line in lines))


def readable(text: str) -> str:
    """Git's text keeps bytes that are not UTF-8, which no request can carry."""
    return text.encode("utf-8", "replace").decode()


def quoted(title: str, text: str, most_lines: int) -> str:
    """Fences text that is not ours, with a fence that it cannot close."""
    lines = [line[: _LINE_CHARACTERS * 2] for line in text.rstrip("\n").split("\n")]
    if len(lines) > most_lines:
        lines[most_lines:] = [f"... and {len(lines) - most_lines} more lines"]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([f"{title}:", fence, *lines, fence])


def describe_commit(git: Git, source: str) -> str:
    message = quoted("The commit's message", authorship(git, source).message, 60)
    return f"{message}\n\n{quoted('Its diff', code_diff(git, f'{source}^', source, '-U6'), 900)}"


def code_diff(git: Git, old: str, new: str, context: str) -> str:
    globbing = git.with_environment(GIT_LITERAL_PATHSPECS="0")
    return globbing("diff-tree", "-r", "-p", context, old, new, "--", ":!tests")


def one_line(text: str) -> str:
    """What the model says to the operator."""
    line = readable(" ".join(text.split())) or "It gave no reason."
    return line if len(line) <= _REASON_CHARACTERS else f"{line[:_REASON_CHARACTERS].rstrip()} […]"


def _is_plain(path: str) -> bool:
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))
