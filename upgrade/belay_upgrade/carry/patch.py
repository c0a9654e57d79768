"""One mail-formatted patch: made from a commit, and made into one."""

import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.commits import Authorship, make_commit
from belay_upgrade.carry.git import Git, GitFailed, decode
from belay_upgrade.errors import BadInput

HAS_DIFF = re.compile(r"^(diff --git |@@ -\d)", re.M)
_DAMAGED = re.compile("corrupt|malformed|without header|No valid patches|lacks filename")
# git mailinfo takes such a line of a message for the start of the diff. Quoted as mboxrd quotes "From ".
_ENDS_MESSAGE = r">*(?:---|diff -|Index: |From )"


@dataclass(frozen=True)
class Patch:
    path: Path
    text: str


class DoesNotApply(Exception):
    pass


def patch_text(git: Git, commit: str) -> str:
    """Plumbing, because format-patch obeys a dozen settings that would each spoil the result."""
    mail = git.exact("log", "-1", "--no-notes", "--no-mailmap", "--pretty=email", commit, "--")
    header, _, body = mail.partition("\n\n")
    body = re.sub(f"(?m)^(?={_ENDS_MESSAGE})", ">", body)
    changes = git.exact("diff-tree", "-r", "-p", "--stat", "--binary", "--full-index", f"{commit}^", commit)
    return f"{header.rstrip()}\n\n{body}---\n{changes}"


def commit_patch(git: Git, patch: Patch, parent: str) -> str:
    """Makes the patch a commit on `parent`, without touching files, index or refs."""
    by, changes = _split(git, patch)
    with git.scratch_index(parent) as scratch:
        try:
            if HAS_DIFF.search(changes):
                scratch("apply", "--cached", stdin=changes)
        except GitFailed as error:
            if _DAMAGED.search(error.reason):
                raise BadInput(
                    f"{patch.path} is damaged ({error.reason}); export or fetch it again"
                ) from None
            raise DoesNotApply(error.reason) from None
        return make_commit(git, scratch("write-tree"), parent, by)


def commit_where_it_fits(git: Git, patch: Patch, parents: list[str]) -> str | None:
    for parent in parents:
        with suppress(DoesNotApply):
            return commit_patch(git, patch, parent)
    return None


def applied_in(git: Git, patches: list[Patch], commit: str) -> list[Patch]:
    """Takes them out last first, since a later patch may rewrite the lines of an earlier one."""
    with git.scratch_index(commit) as scratch:
        return [
            patch
            for patch in reversed(patches)
            if scratch.succeeds("apply", "--cached", "--reverse", stdin=_split(git, patch)[1])
            or not HAS_DIFF.search(patch.text)
        ][::-1]


def _split(git: Git, patch: Patch) -> tuple[Authorship, str]:
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        body_file, changes = Path(folder, "body"), Path(folder, "changes")
        lines = git("mailinfo", "-k", "--no-scissors", body_file, changes, stdin=patch.text).split("\n")
        header = dict(line.split(": ", 1) for line in lines if ": " in line)
        subject = re.sub(r"^\[[^]]*PATCH[^]]*\] *", "", header.get("Subject", "")) or patch.path.stem
        body = re.sub(f"(?m)^>(?={_ENDS_MESSAGE})", "", decode(body_file.read_bytes()))
        message = f"{subject}\n\n{body}".rstrip() + "\n"
        by = Authorship(message, header.get("Author", ""), header.get("Email", ""), header.get("Date", ""))
        return by, decode(changes.read_bytes())
