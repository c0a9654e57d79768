"""The files of a stopped cherry-pick."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.git import Git, GitFailed, encode

LABELS = ("upstream", "before your commit", "your commit")
_ORDINARY_MODES = ("100644", "100755")


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str


@dataclass(frozen=True)
class Unmerged:
    path: str
    old_path: str
    """Its name in the carried commit."""
    original: Entry | None
    upstream: Entry | None
    carried: Entry | None

    @property
    def sides(self) -> list[Entry | None]:
        return [self.original, self.upstream, self.carried]

    @property
    def mode(self) -> str | None:
        """The commit's if the commit changes it, else upstream's."""
        original, upstream, carried = (side.mode if side else None for side in self.sides)
        return upstream if carried == original else carried


def unmerged_files(git: Git, source: str) -> list[Unmerged]:
    stages: dict[str, dict[str, Entry]] = {}
    for line in git.fields("ls-files", "-z", "-u"):
        details, path = line.split("\t", 1)
        mode, blob, stage = details.split()
        stages.setdefault(path, {})[stage] = Entry(mode, blob)
    changes = git.fields("diff-tree", "-r", "-z", f"{source}^", source)
    written = {path: details.split()[3] for details, path in zip(changes[::2], changes[1::2], strict=True)}
    names = {blob: path for path, blob in written.items()}
    return [
        Unmerged(
            path,
            path if path in written or "3" not in sides else names.get(sides["3"].blob, path),
            *map(sides.get, "123"),
        )
        for path, sides in stages.items()
    ]


def text_of(git: Git, entry: Entry | None) -> str | None:
    """None for what cannot be merged by lines: links, submodules and binary files."""
    if entry is None or entry.mode not in _ORDINARY_MODES:
        return None
    text = git.exact("cat-file", "blob", entry.blob)
    return None if "\0" in text else text


def entry_at(git: Git, commit: str, path: str) -> Entry | None:
    words = git("ls-tree", commit, "--", path).split()
    return Entry(words[0], words[2]) if words else None


def set_stages(git: Git, path: str, stages: dict[int, Entry | None]) -> None:
    """Stage 0 is a merged file; 1 to 3 are the sides of a conflict; none at all removes it."""
    git("update-index", "--force-remove", "--", path)
    entries = (f"{entry.mode} {entry.blob} {stage}\t{path}\0" for stage, entry in stages.items() if entry)
    git("update-index", "-z", "--index-info", stdin="".join(entries))


def write_text(git: Git, path: str, text: str) -> None:
    file = git.file(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(encode(text))


def stage_text(git: Git, path: str, text: str, mode: str | None = None) -> None:
    _settle(git, path, _stored(git, path, text, mode))


def leave_unmerged(git: Git, path: str, marked: str, sides: list[str]) -> None:
    """`sides` are the original, upstream's and the commit's."""
    set_stages(git, path, {stage: _stored(git, path, text) for stage, text in enumerate(sides, 1)})
    write_text(git, path, marked)


def take_upstreams(git: Git, file: Unmerged) -> None:
    _settle(git, file.path, file.upstream)


def merge_with_markers(git: Git, upstream: str, original: str, carried: str) -> str:
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        files = [Path(folder, str(number)) for number in range(3)]
        for file, text in zip(files, (upstream, original, carried), strict=True):
            file.write_bytes(encode(text))
        labels = (f"-L{label}" for label in LABELS)
        status, merged, stderr = git.run("merge-file", "-p", "--diff3", *labels, *files)
    if not 0 <= status <= 127:  # Up to there it is the number of conflicts.
        raise GitFailed("merge-file", git.folder, stderr)
    return merged


def _stored(git: Git, path: str, text: str, mode: str | None = None) -> Entry:
    mode = mode or git("ls-files", "--stage", "--", path).partition(" ")[0] or _ORDINARY_MODES[0]
    return Entry(mode, git("hash-object", "-w", "--stdin", stdin=text))


def _settle(git: Git, path: str, entry: Entry | None) -> None:
    set_stages(git, path, {0: entry})
    if entry:
        git("checkout-index", "--force", "--index", "--", path)
    elif not git.file(path).is_dir():
        git.file(path).unlink(missing_ok=True)
