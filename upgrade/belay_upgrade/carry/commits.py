"""Reading and making commits."""

from dataclasses import dataclass

from belay_upgrade.carry.git import Git

_OUR_NAME = "hermes-belay"
_OUR_ADDRESS = "hermes-belay@localhost"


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
