"""Keeps `hermes update` from taking an install's own commits out, and notices when they go anyway."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry import Commit, carried, short
from belay_upgrade.carry.base import BASE_REFS
from belay_upgrade.carry.checkout import open_checkout
from belay_upgrade.carry.clone import find_upstream
from belay_upgrade.install import Install
from belay_upgrade.install.pm_records import is_pms
from belay_upgrade.install.startup import StartupHook
from belay_upgrade.install.venv import python_of, venv_of
from belay_upgrade.protection.missing import forget_missing, missing, remember

__all__ = ["Protection", "forget_missing", "missing"]
_REFUSAL = StartupHook(Path(__file__).with_name("refuse_update.py"), "update")


@dataclass(frozen=True)
class Protection:
    checkout: Path
    venv: Path

    @classmethod
    def of(cls, install: Install) -> "Protection | None":
        """Only a git checkout can carry commits."""
        checkout, venv = install.checkout, venv_of(install.python)
        return cls(checkout, venv) if checkout and venv and (checkout / ".git").exists() else None

    @property
    def is_on(self) -> bool:
        return _REFUSAL.is_in(self.venv)

    def switch_on(self) -> None:
        """The refusal counts the commits anew each time, so it also covers those that are made later."""
        remote = find_upstream(open_checkout(self.checkout)).remote
        upstream = [carried(self.checkout).base, f"--glob={BASE_REFS}"]
        upstream += [f"refs/remotes/{remote}/main"] if remote else []
        _REFUSAL.install(self.venv, str(self.checkout), upstream, f"Its operator can {self.way_to_upgrade}.")
        remember(self.checkout)

    def switch_off(self) -> None:
        remember(self.checkout)
        _REFUSAL.remove(self.venv)

    @property
    def way_to_upgrade(self) -> str:
        if self._can_be_staged:
            return "upgrade it with `hermes-belay upgrade run --to VERSION`, which keeps them"
        return "save them with `hermes-belay patches export`, and allow it with `hermes-belay protect --off`"

    def command_to_restore(self, commits: Sequence[Commit]) -> str:
        shas = [short(commit.sha) for commit in commits]
        if not self._can_be_staged:
            return shlex.join(["git", "-C", str(self.checkout), "cherry-pick", *shas])
        base = short(carried(self.checkout).base)
        return f"hermes-belay upgrade run --to {base}" + "".join(f" --pick {sha}" for sha in shas)

    @property
    def _can_be_staged(self) -> bool:
        return is_pms(python_of(self.venv)) or self.venv.resolve().is_relative_to(self.checkout.resolve())
