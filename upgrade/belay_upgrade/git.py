"""Runs git in one repository, with output that does not depend on the operator's settings."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.programs import is_apart

OLDEST_GIT = (2, 31)
# Set by a git hook or a shell that runs us; they would point every command at some other repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
    "LANGUAGE": "C",
}
_SETTINGS = {
    "apply.whitespace": "nowarn",
    "checkout.workers": "0",  # one for each core, since a cutover's checkout is downtime
    "color.diff": "false",
    "color.grep": "false",
    "color.ui": "false",
    "commit.gpgSign": "false",
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "gc.auto": "0",
    "grep.column": "false",
    "grep.lineNumber": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showSignature": "false",
    "maintenance.auto": "false",
    "merge.conflictStyle": "diff3",
    "rerere.enabled": "false",
    "submodule.recurse": "false",
}
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]*:[^/\s]*@|(?<=https://)[^/@\s]+@|(?<=http://)[^/@\s]+@")
_COMPLAINT = re.compile(r"^(error|fatal): ", re.MULTILINE)
_OUR_NAME = "hermes-belay"
_OUR_ADDRESS = "hermes-belay@localhost"
_ORPHAN_SECONDS = 120


class GitFailed(NeedsOperator):
    def __init__(self, command: str, folder: Path, stderr: str) -> None:
        lines = without_credentials(stderr).strip().splitlines() or ["it gave no reason"]
        reason = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1])
        self.reason = reason.removeprefix("fatal: ").removeprefix("error: ")
        super().__init__(f"git {command} failed in {folder} ({self.reason}); fix that and run this again")


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __call__(self, *arguments: str | Path, stdin: str = "") -> str:
        """The command's output without its last newline."""
        return self.exact(*arguments, stdin=stdin).removesuffix("\n")

    def exact(self, *arguments: str | Path, stdin: str = "") -> str:
        return decode(self.binary(*arguments, stdin=stdin))

    def binary(self, *arguments: str | Path, stdin: str = "") -> bytes:
        status, stdout, stderr = self._execute(*arguments, stdin=stdin)
        if status:
            raise GitFailed(str(arguments[0]), self.folder, stderr)
        return stdout

    def succeeds(self, *arguments: str | Path, stdin: str = "") -> bool:
        return self.run(*arguments, stdin=stdin)[0] == 0

    def ask(self, *arguments: str | Path, stdin: str = "") -> str | None:
        """For questions to which git says no with status 1: the output, or None. Any other failure raises.

        Git also goes on after an object that it cannot read, and then its answer means nothing.
        """
        status, stdout, stderr = self.run(*arguments, stdin=stdin)
        if status not in (0, 1) or _COMPLAINT.search(stderr):
            raise GitFailed(str(arguments[0]), self.folder, stderr)
        return None if status else stdout

    def answer(self, *arguments: str | Path) -> str:
        """As `ask`, without the last newline, and empty for no."""
        return (self.ask(*arguments) or "").removesuffix("\n")

    def fields(self, *arguments: str | Path, stdin: str = "") -> list[str]:
        """The output of a command that was given -z."""
        return [item for item in self.exact(*arguments, stdin=stdin).split("\0") if item]

    def run(self, *arguments: str | Path, stdin: str = "") -> tuple[int, str, str]:
        status, stdout, stderr = self._execute(*arguments, stdin=stdin)
        return status, decode(stdout), stderr

    def _execute(self, *arguments: str | Path, stdin: str) -> tuple[int, bytes, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        own = {name: for_system(value) for name, value in (_ENVIRONMENT | dict(self.environment)).items()}
        settings = [part for name, value in _SETTINGS.items() for part in ("-c", f"{name}={value}")]
        try:
            done = subprocess.run(
                ["git", "-C", str(self.folder), *settings, *map(for_system, arguments)],
                input=encode(stdin),
                env=inherited | own,
                capture_output=True,
                start_new_session=is_apart.get(),
            )
        except FileNotFoundError:
            raise BadInput("git is not installed, or not on PATH; install it and run this again") from None
        return done.returncode, done.stdout, done.stderr.decode(errors="replace")

    def with_environment(self, **more: str) -> "Git":
        return replace(self, environment={**self.environment, **more})

    @contextmanager
    def scratch_index(self, tree: str) -> Iterator["Git"]:
        """For building a tree without touching the index or the files."""
        with tempfile.TemporaryDirectory(prefix="belay-") as folder:
            scratch = self.with_environment(GIT_INDEX_FILE=str(Path(folder, "index")))
            scratch("read-tree", tree)
            yield scratch

    def commit_id(self, name: str) -> str | None:
        """None if nothing has that name. A partial clone complains of that, since it tries to fetch it."""
        status, stdout, stderr = self.run(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}"
        )
        if status not in (0, 1):
            raise GitFailed("rev-parse", self.folder, stderr)
        return stdout.strip() or None

    def tree_id(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", older, newer) is not None

    def text(self, tree: str, path: str) -> str | None:
        """None if there is no such file in the tree, or in `:0`, the index."""
        status, stdout, stderr = self.run("cat-file", "blob", f"{tree}:{path}")
        if status and self._has_file(tree, path):
            raise GitFailed("cat-file", self.folder, stderr)
        return None if status else stdout

    def _has_file(self, tree: str, path: str) -> bool:
        if tree == ":0":
            return any(
                entry.endswith(f" 0\t{path}") for entry in self.fields("ls-files", "-z", "-s", "--", path)
            )
        return any(entry.split()[1] == "blob" for entry in self.fields("ls-tree", "-z", tree, "--", path))

    def grep(self, *arguments: str, wanted: Iterable[str], kinds: Iterable[str]) -> str:
        """Searches for any of the `wanted` strings, outside tests/, in files with these suffixes."""
        places = [*(f"*{suffix}" for suffix in kinds), ":!tests"]
        globbing = self.with_environment(GIT_LITERAL_PATHSPECS="0")
        return (
            globbing.ask("grep", "-I", "-F", "-f", "-", *arguments, "--", *places, stdin="\n".join(wanted))
            or ""
        )

    def paths(self, tree: str) -> list[str]:
        return self.fields("ls-tree", "-r", "-z", "--name-only", tree)

    def changed_paths(self, old: str, new: str, kinds: str = "ADMT") -> list[str]:
        return self.fields("diff-tree", "-r", "-z", "--name-only", f"--diff-filter={kinds}", old, new)

    def file(self, path: str) -> Path:
        """Returns the place in the work tree of a path that git has named."""
        return self.folder / for_system(path)

    def own_file(self, name: str) -> Path:
        return self.file(self("rev-parse", "--git-path", name))


def require_recent(git: Git) -> None:
    found = git("version")
    if tuple(map(int, re.findall(r"\d+", found)[:2])) < OLDEST_GIT:
        raise BadInput(f"{found} is too old; install git {'.'.join(map(str, OLDEST_GIT))} or later")


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def decode(data: bytes) -> str:
    """Reversible for any bytes, so that a file in another encoding is carried unharmed."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def for_system(value: str | Path) -> str:
    """Git's text is UTF-8 whatever the locale, in which Python encodes arguments, variables and paths."""
    return str(value) if isinstance(value, Path) else os.fsdecode(encode(value))


def lines_of(text: str) -> list[str]:
    """Lines as git counts them, with their ends; str.splitlines would also break at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


@dataclass(frozen=True)
class Commit:
    sha: str
    subject: str

    def __str__(self) -> str:
        return f"{short(self.sha)} {self.subject}"


@dataclass(frozen=True)
class Authorship:
    message: str
    name: str = ""
    email: str = ""
    date: str = ""


def short(sha: str) -> str:
    return sha[:10]


def log(git: Git, *selection: str) -> list[Commit]:
    """Oldest first."""
    entries = git.fields("log", "-z", "--reverse", "--topo-order", "--format=%H %s", *selection)
    return [Commit(*entry.split(" ", 1)) for entry in entries]


def describe(git: Git, sha: str) -> Commit:
    return log(git, "-1", sha, "--")[0]


def authorship(git: Git, sha: str) -> Authorship:
    fields = git.exact("log", "-1", "--date=raw", "--format=format:%an%x00%ae%x00%ad%x00%B", sha, "--")
    name, email, date, message = fields.split("\0", 3)
    return Authorship(message, name, email, f"@{date}")


def make_commit(git: Git, tree: str, parent: str, by: Authorship) -> str:
    """Works on a server where nobody has told git who they are."""
    name = git.answer("config", "user.name") or _OUR_NAME
    email = git.answer("config", "user.email") or _OUR_ADDRESS
    signed = git.with_environment(
        GIT_AUTHOR_NAME=by.name or name,
        GIT_AUTHOR_EMAIL=by.email if by.name else email,
        GIT_AUTHOR_DATE=by.date,
        GIT_COMMITTER_NAME=name,
        GIT_COMMITTER_EMAIL=email,
    )
    return signed("commit-tree", tree, "-p", parent, stdin=by.message)


def with_identity(git: Git) -> Git:
    """For commands that want a committer although the commit they make is not kept."""
    return git.with_environment(GIT_COMMITTER_NAME=_OUR_NAME, GIT_COMMITTER_EMAIL=_OUR_ADDRESS)


def diff(git: Git, old: str, new: str, *options: str) -> str:
    return git.exact("diff-tree", "-r", "-p", *options, old, new)


def clear_stale_locks(git: Git) -> None:
    """The git of a killed command may still be at work; once it is gone, its locks mean nothing."""
    folder = git.own_file("HEAD").parent
    if not (locks := [*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")]):
        return
    _, alive = psutil.wait_procs(_gits_at_work(git), timeout=_ORPHAN_SECONDS)
    if alive:
        raise NeedsOperator(
            f"git (pid {alive[0].pid}) is at work in {git.folder}; let it finish, then try again"
        )
    for lock in locks:
        lock.unlink(missing_ok=True)


def _gits_at_work(git: Git) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "git" and process.cwd() == str(git.folder.resolve()):
                found.append(process)
    return found
