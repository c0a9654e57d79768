"""Questions to upstream's history between the base and the target."""

from dataclasses import dataclass

from belay_upgrade.carry.clone import fetch_contents
from belay_upgrade.carry.commits import Commit, describe, log
from belay_upgrade.carry.git import Git


@dataclass(frozen=True)
class History:
    git: Git
    base: str
    target: str

    @property
    def span(self) -> str:
        return f"{self.base}..{self.target}"

    def touching(self, *paths: str) -> list[Commit]:
        return log(self.git, "--no-merges", self.span, "--", *paths)

    def new_path(self, path: str) -> str | None:
        """Follows a file from move to move. Across one it is much like itself; across a release, not."""
        seen = set()
        while not self.git.answer("ls-tree", self.target, "--", path):
            removal = self.removal(path)
            if removal is None or path in seen:
                return None
            seen.add(path)
            if (renamed := self._renames(removal.sha).get(path)) is None:
                return None
            path = renamed
        return path

    def new_module(self, name: str) -> str | None:
        """As new_path, for a module's dotted name. None too for a module that is where it was."""
        old = f"{name.replace('.', '/')}.py"
        new = self.new_path(old) or old
        return None if new == old else new.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _renames(self, commit: str) -> dict[str, str]:
        options = ("-r", "-z", "--name-status", "--diff-filter=R", "-M50%", "-l0")
        entries = self.git.fields("diff-tree", *options, f"{commit}^", commit)
        return dict(zip(entries[1::3], entries[2::3], strict=True))

    def removal(self, path: str) -> Commit | None:
        search = ("-1", "--no-merges", "--no-renames", "--diff-filter=D", self.span, "--", path)
        return next(iter(log(self.git, *search) or log(self.git, "--full-history", *search)), None)

    def fetch_versions(self, commits: list[str], paths: list[str]) -> None:
        raw = self.git(
            "diff-tree", "--stdin", "--no-commit-id", "-r", "--", *paths, stdin="\n".join([*commits, ""])
        )
        words = (word for line in raw.splitlines() for word in line.split("\t")[0].split())
        fetch_contents(self.git, (word for word in words if len(word) >= 40 and word.strip("0")))

    def first_without(self, path: str, lines: str) -> Commit | None:
        """The commit after which the file no longer has these lines together. Found by halving."""
        commits = log(self.git, "--first-parent", self.span, "--", path)
        return self._first_without(commits, path, lines)

    def _first_without(self, commits: list[Commit], path: str, lines: str) -> Commit | None:
        found = None
        while commits:
            middle = len(commits) // 2
            if lines in (self.git.text(commits[middle].sha, path) or ""):
                commits = commits[middle + 1 :]
            else:
                found, commits = commits[middle], commits[:middle]
        if found is None or lines not in (self.git.text(f"{found.sha}^", path) or ""):
            return None
        if not self.git.commit_id(f"{found.sha}^2"):
            return describe(self.git, found.sha)
        merged = log(self.git, "--first-parent", f"{found.sha}^..{found.sha}^2", "--", path)
        return self._first_without(merged, path, lines) or found
