"""Runs the staged release's own `pm`, in a home of the stage's, so that production's stays as it is."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from belay_upgrade.config import lookup, read_config
from belay_upgrade.environment.relocate import copy_tree
from belay_upgrade.install.pm_records import FACTS, STAMP, PmRecords
from belay_upgrade.programs import ProgramFailed, run_program
from belay_upgrade.staging.stage import Stage

# By these a build finds a package index, a private repository or a compiler.
_FROM_THE_USERS_HOME = (".config", ".pip", ".netrc", ".gitconfig", ".ssh", ".cargo", ".rustup", "Library")
_DECLINED = "declined-packages.json"
_CHOOSES_PLUGINS = ("plugins.enabled", "plugins.disabled", "memory.provider")
_RUNNER = """
import json, sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
argument = json.loads(sys.argv[3])
exec(sys.argv[2])
print()
print(json.dumps(result))
"""
_IS_CURRENT = "from hermes_cli.venv_sync import sync; result = sync(check=True)"
_OLD_EXTRAS = "from pm.extras import legacy_selection; result = legacy_selection(Path(argument))"
_IDENTIFY = (
    "from hermes_cli.source_stamp import write_source_stamp; result = write_source_stamp(Path(argument))"
)
# Three things depend on the path of the checkout or of its Python. The release works each out for production.
_FOR_PRODUCTION = """
from hermes_cli._launchers import ENTRY_POINTS, mint_launcher
from pm.packages import Venv
from pm.runtime import _inputs
from pm.workspace import enabled_member_dirs
clone, checkout, python, out = (Path(argument[name]) for name in ("clone", "checkout", "python", "out"))
for name in ENTRY_POINTS:
    assert mint_launcher(name, checkout, out, python, None), f"the launcher {name} was not written"
moved = lambda path: checkout / path.relative_to(clone) if path.is_relative_to(clone) else path
members = {moved(path): path for path in enabled_member_dirs()}
result = {
    "runtime": _inputs(clone / "pm", python),
    "stamp": Venv().expected_stamp(argument["extras"], plugin_dirs=members),
}
"""


@dataclass(frozen=True)
class StagedPm:
    stage: Stage

    @property
    def records(self) -> PmRecords:
        return self.stage.pm_records

    @property
    def launchers(self) -> Path:
        """These are production's, as they will be."""
        return self.records.home / "launchers"

    @property
    def identities(self) -> dict[str, str]:
        """By these production's `pm` will know its environment (`stamp`) and its own venv (`runtime`)."""
        return dict(json.loads((self.records.home / "identities.json").read_bytes()))

    def install_tools(self) -> None:
        """Those that production has are not downloaded again."""
        live, home = self._live, self.records.home
        shutil.rmtree(home.parent, ignore_errors=True)
        for folder in (self.records.store, self.records.folder, home / "cache", live.home / "cache/uv"):
            folder.mkdir(parents=True, exist_ok=True)
        (home / "cache/uv").symlink_to(live.home / "cache/uv")
        for name in _FROM_THE_USERS_HOME:
            (home.parent / name).symlink_to(Path.home() / name)
        for entry in self._tools_to_reuse():
            if (live.store / entry).is_dir():
                copy_tree(live.store / entry, self.records.store / entry)
        for source, target in (
            (live.store / FACTS, self.records.store),
            (live.folder / _DECLINED, self.records.folder),
        ):
            if source.exists():
                shutil.copy(source, target)
        self._choose_plugins()
        self._install("--tools-only")
        if "python" not in self.records.tools:
            raise ProgramFailed(f"pm recorded no Python in {self.records.store}")

    def extras_of_inner_venv(self) -> list[str]:
        return list(self._ask(_OLD_EXTRAS, str(self.stage.checkout)))

    def install_packages(self, extras: list[str]) -> None:
        self._install(*(f"--extra={extra}" for extra in extras))
        if self.records.venv is None:
            raise ProgramFailed(f"pm recorded no environment in {self.records.folder}")

    def stamp_the_clone(self) -> None:
        """Hermes reads its version from the tags, which neither the clone nor production has fetched."""
        stamp, version = self._ask(_IDENTIFY, str(self.stage.clone)), self.stage.carry.to_version
        if not stamp:
            raise ProgramFailed("Hermes could not write its install stamp")
        if version[0].isdigit():
            stamp |= {"baseVersion": version, "displayVersion": version, "distance": None}
        (self.stage.clone / STAMP).write_text(json.dumps(stamp, indent=2) + "\n", encoding="utf-8")

    def describe_production(self) -> None:
        self.launchers.mkdir(exist_ok=True)
        paths = {
            "clone": self.stage.clone.resolve(),
            "checkout": self.stage.checkout.resolve(),
            "python": _python_in(self._live.store, self.records),
            "out": self.launchers,
        }
        question = {name: str(path) for name, path in paths.items()} | {
            "extras": self.records.selection["extras"]
        }
        (self.records.home / "identities.json").write_text(json.dumps(self._ask(_FOR_PRODUCTION, question)))

    def is_current(self) -> bool:
        """It is not once a plugin with dependencies has been enabled or changed."""
        self._choose_plugins()
        try:
            return bool(self._ask(_IS_CURRENT).get("state") == "current")
        except ProgramFailed:
            return False

    @property
    def _live(self) -> PmRecords:
        return PmRecords(self.stage.install.home, self.stage.checkout)

    def _tools_to_reuse(self) -> set[str]:
        """With uv at hand and its Python missing, `pm` would build its own venv on our Python, and fail."""
        tools, pins = self._live.tools, (self.stage.clone / "pm/lock.json").read_text(encoding="utf-8")
        digests = tools.get("python", {}).get("artifacts")
        has_python = digests and all(digest in pins for digest in digests)
        return {fact["entry"] for name, fact in tools.items() if has_python or name != "uv"}

    def _choose_plugins(self) -> None:
        """`pm` installs what the plugins of all profiles need, and knows each plugin by its real path."""
        home, live_home = self.records.home, self.stage.install.home
        shutil.rmtree(home / "profiles", ignore_errors=True)
        for profile in self.stage.install.profiles:
            folder, config = home / profile.home.relative_to(live_home), read_config(profile.config_path)
            folder.mkdir(parents=True, exist_ok=True)
            chosen: dict[str, dict[str, Any]] = {}
            for section, _, key in (name.partition(".") for name in _CHOOSES_PLUGINS):
                if value := lookup(config, f"{section}.{key}"):
                    chosen.setdefault(section, {})[key] = value
            (folder / "config.yaml").write_text(json.dumps(chosen, default=str), encoding="utf-8")
            (folder / "plugins").unlink(missing_ok=True)
            (folder / "plugins").symlink_to(profile.home / "plugins")
        if (deleted := live_home / "profiles/.deleted").exists() and (home / "profiles").exists():
            (home / "profiles/.deleted").symlink_to(deleted)

    def _install(self, *options: str) -> None:
        """`pm` starts on any Python, with the standard library alone."""
        command = [sys.executable, "-B", "-S", "-m", "pm.cli", "install", *options]
        run_program(command, cwd=self.stage.clone, env=self._environment, one_output=True)

    def _ask(self, code: str, argument: object = None) -> Any:
        """The interpreter is that of `pm`'s own venv, which has what its modules import."""
        runtime = self.records.folder / "pm-runtime"
        try:
            python = (
                runtime / json.loads((runtime / "selected.json").read_bytes())["generation"] / "bin/python"
            )
        except (OSError, ValueError, KeyError):
            raise ProgramFailed(f"pm recorded no venv of its own in {runtime}") from None
        return _ask(python, self.stage.clone, self._environment, code, argument)

    @property
    def _environment(self) -> dict[str, str]:
        """HOME moves too: Hermes takes any home below `~/.hermes` for a profile, and would build in that."""
        return _inherited() | {"HOME": str(self.records.home.parent), "HERMES_HOME": str(self.records.home)}


def state_at_boot(records: PmRecords) -> str:
    """Asks as the launcher does at each start, and changes nothing. With `current` it builds nothing."""
    env = _inherited() | {"HERMES_HOME": str(records.home), "HERMES_DISABLE_LAZY_INSTALLS": "1"}
    answer = _ask(_python_in(records.store, records), records.checkout, env, _IS_CURRENT, None)
    return str(answer.get("detail") or answer.get("state"))


def _ask(python: Path, code_folder: Path, env: dict[str, str], code: str, argument: object) -> Any:
    command = [str(python), "-I", "-B", "-c", _RUNNER, str(code_folder), code, json.dumps(argument)]
    return json.loads(run_program(command, cwd=code_folder, env=env).splitlines()[-1])


def _python_in(store: Path, records: PmRecords) -> Path:
    return store.joinpath(records.tools["python"]["entry"], "bin/python3")


def _inherited() -> dict[str, str]:
    steering = ("HERMES_", "__HERMES_", "PYTHON", "VIRTUAL_ENV")
    return {name: value for name, value in os.environ.items() if not name.startswith(steering)} | {
        "NO_COLOR": "1"
    }
