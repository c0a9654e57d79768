"""What is set aside before a switch, so that a rollback gets by on a disk that is full and keeps filling.

Whatever fills the disk takes any room that is freed. So the old code is written out beforehand, and comes
back by renames, which need none. The rest of a rollback writes little, and is given its room in portions.
"""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from belay_upgrade.carry.checkout import edited_paths, in_the_way, open_checkout
from belay_upgrade.disk import MEGABYTE, reserve_space
from belay_upgrade.git import for_system
from belay_upgrade.staging.stage import Stage
from belay_upgrade.waiting import wait_out

RESERVE_MEGABYTES = 100
CODE_MEGABYTES = 200
_FIRST_PORTION, _LAST_PORTION = 16 * MEGABYTE, MEGABYTE // 16
_POLL_SECONDS, _PORTION_SECONDS = 0.005, 1


class Reserve:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._ballast = stage, stage.reserve
        self._folder = stage.parking / "reserve"
        self._draft, self._ready, self._in_use = (
            self._folder / name for name in ("draft", "ready", "in-use")
        )

    def set_aside(self) -> None:
        if not self._ballast.exists():
            reserve_space(self._ballast, RESERVE_MEGABYTES)
        if not self.is_restoring_code:
            shutil.rmtree(self._folder, ignore_errors=True)
            if _free(self._stage.checkout) > CODE_MEGABYTES * MEGABYTE and self._loses_no_work():
                self._write_out_old_code()

    def give_up_room(self) -> None:
        self._ballast.unlink(missing_ok=True)

    def release(self) -> None:
        self.give_up_room()
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def has_room(self) -> bool:
        return self._ballast.exists()

    @property
    def is_needed(self) -> bool:
        """A program that has failed for lack of room has often freed some again."""
        return min(map(_free, (self._stage.folder, self._stage.checkout))) < RESERVE_MEGABYTES * MEGABYTE

    @contextmanager
    def portioned(self) -> Iterator[None]:
        """Frees room whenever the disk is full, and half as much each time that it was taken."""
        done = threading.Event()

        def keep_room() -> None:
            portion = _FIRST_PORTION
            with suppress(FileNotFoundError):
                while not done.is_set():
                    if self._is_portion_due:
                        if (left := self._ballast.stat().st_size - portion) <= 0:
                            self.give_up_room()
                            break
                        os.truncate(self._ballast, left)
                        portion = max(portion // 2, _LAST_PORTION)
                    done.wait(_POLL_SECONDS)

        threading.Thread(target=keep_room, name="belay-reserve", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def wait_for_portion(self) -> None:
        wait_out(lambda: "full" if self._is_portion_due else None, _PORTION_SECONDS, _POLL_SECONDS)

    @property
    def _is_portion_due(self) -> bool:
        return _free(self._stage.folder) < _LAST_PORTION // 2

    @property
    def has_code(self) -> bool:
        return self._ready.exists()

    @property
    def is_restoring_code(self) -> bool:
        """From then on git must not try: it would delete files that are no longer here to put back."""
        return self._in_use.exists()

    def restore_code(self) -> None:
        """It runs no git, and is safe to repeat."""
        if self.has_code:
            self._ready.rename(self._in_use)
        checkout = self._stage.checkout
        for name in filter(None, (self._in_use / "added").read_bytes().split(b"\0")):
            if (file := checkout / os.fsdecode(name)).is_symlink() or file.is_file():
                file.unlink()
                with suppress(OSError):  # an empty folder would import as a package
                    os.removedirs(file.parent)
        os.truncate(self._in_use / "added", 0)
        _move_over(self._in_use / "files", checkout)

    def _loses_no_work(self) -> bool:
        """Only git's own switch saves what was edited or committed after the cutover."""
        git, carry = open_checkout(self._stage.checkout), self._stage.carry
        head = git("rev-parse", "HEAD")
        if head == carry.old_head:
            return True
        blocked = in_the_way(git.folder, git.paths(head), git.paths(carry.edits or carry.old_head))
        return head == carry.head and not (blocked or edited_paths(git))

    def _write_out_old_code(self) -> None:
        git, carry = open_checkout(self._stage.checkout), self._stage.carry
        if not (git.folder / ".git").is_dir():  # a linked work tree's HEAD may be on another disk
            return
        old, files = carry.edits or carry.old_head, self._draft / "files"
        (files / ".git").mkdir(parents=True)
        spare = git.with_environment(GIT_INDEX_FILE=str(files / ".git/index"))
        spare("read-tree", old)
        spare("checkout-index", "--all", f"--prefix={files}/")
        spare("read-tree", carry.old_head)
        branch = f"refs/heads/{carry.old_branch}"
        is_there = carry.old_branch and git.commit_id(branch) == carry.old_head
        (files / ".git/HEAD").write_bytes(
            os.fsencode(f"ref: {branch}\n" if is_there else f"{carry.old_head}\n")
        )
        added = map(for_system, git.changed_paths(old, carry.head, "A"))
        (self._draft / "added").write_bytes(b"\0".join(map(os.fsencode, added)))
        self._draft.rename(self._ready)


def _move_over(source: Path, target: Path) -> None:
    """A folder that the target lacks is moved whole, since making one takes room."""
    for entry in list(source.iterdir()):
        place, is_folder = target / entry.name, entry.is_dir() and not entry.is_symlink()
        if place.is_dir() and not place.is_symlink():
            if is_folder:
                _move_over(entry, place)
                continue
            shutil.rmtree(place)
        elif is_folder:
            place.unlink(missing_ok=True)
        entry.replace(place)


def _free(folder: Path) -> int:
    return shutil.disk_usage(folder).free
