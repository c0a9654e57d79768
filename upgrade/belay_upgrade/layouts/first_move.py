"""The one upgrade that leaves a venv inside the checkout for an environment under `installs/`.

Units, cron lines and `~/.local/bin/hermes` name either the venv or the launcher, and not all of them can be
rewritten. So whichever of the two is not in use is left as a script that starts the other.
"""

import shlex
from dataclasses import replace
from pathlib import Path

from belay_upgrade.install.pm_records import LAUNCHER
from belay_upgrade.install.venv import python_of
from belay_upgrade.layouts import parking
from belay_upgrade.layouts.installs import Installs, Side
from belay_upgrade.layouts.pm import StagedPm
from belay_upgrade.progress import Progress

_PYTHON = """\
#!/bin/sh
# Left by hermes-belay. This Hermes has its environment under installs/.
launcher={launcher}
case "$1" in
*/hermes) shift; exec "$launcher" "$@" ;;
-m) case "$2" in
    hermes_cli.main) shift 2; exec "$launcher" "$@" ;;
    gateway.*) shift; exec "$launcher" --run-module "$@" ;;
    esac ;;
esac
exports=$("$launcher" --run-module pm.environments --format sh 2>/dev/null) || {{
    echo "$0: Hermes's environment does not load; see $launcher doctor" >&2
    exit 1
}}
eval "$exports"
exec python3 "$@"
"""
_PROGRAM = """\
#!/bin/sh
# Left by hermes-belay. This Hermes has its environment under installs/.
exec {launcher} "$@"
"""
_LAUNCHER = """\
#!/bin/sh
# Left by hermes-belay. This Hermes has its environment inside the checkout.
unset PYTHONPATH PYTHONHOME
if [ "$1" = --run-module ]; then shift; exec {python} -m "$@"; fi
exec {program} "$@"
"""


class FirstMove(Installs):
    def build(self, progress: Progress) -> list[str]:
        moves = (
            f"The environment moves to {self.stage.install.home / 'installs'}. Whatever starts Hermes from "
            f"{self.stage.live_venv} goes on working, and Hermes rewrites its own user unit."
        )
        return [moves, *super().build(progress)]

    def swap_in(self) -> None:
        super().swap_in()
        parking.swap_in(self.stage)

    def swap_back(self) -> None:
        parking.swap_back(self.stage)
        super().swap_back()

    def can_swap_back(self) -> bool:
        return parking.can_swap_back(self.stage) and super().can_swap_back()

    def venv_in_use(self) -> Path:
        return super().venv_in_use() if self.is_swapped_in() else self.stage.live_venv

    def venvs(self) -> list[Path]:
        return list(dict.fromkeys([*self._inner_venv(), *filter(_is_a_venv, super().venvs())]))

    def boot_folders(self) -> list[Path]:
        return [*self._inner_venv(), *super().boot_folders()]

    def _inner_venv(self) -> list[Path]:
        return list(filter(_is_a_venv, parking.venvs(self.stage)))

    def _extras(self, pm: StagedPm) -> list[str]:
        return pm.extras_of_inner_venv()

    def _clear_checkout_parking(self) -> None:
        stage = self.stage
        programs, launcher = parking.clear(stage) / stage.live_venv.name / "bin", stage.checkout / LAUNCHER
        programs.mkdir(parents=True)
        (programs.parent / ".gitignore").write_text("*\n")
        scripts = dict.fromkeys(("python", "python3"), _PYTHON.format(launcher=_quoted(launcher)))
        for name in (file.name for file in StagedPm(stage).launchers.iterdir()):
            scripts[name] = _PROGRAM.format(launcher=_quoted(launcher.with_name(name)))
        for name, script in scripts.items():
            (programs / name).write_text(script, encoding="utf-8")
            (programs / name).chmod(0o755)

    def _old_side(self, new: Side) -> Side:
        side, venv = super()._old_side(new), self.stage.live_venv
        folder = (self.stage.checkout / LAUNCHER).parent
        launchers = {
            file: _LAUNCHER.format(python=_quoted(python_of(venv)), program=_quoted(venv / "bin" / file.name))
            for file in new.files
            if file.parent == folder
        }
        return replace(side, files={**side.files, folder / ".gitignore": "*\n", **launchers})


def _is_a_venv(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists()


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
