"""A scratch Hermes home."""

import json
import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml

Config = Mapping[str, Any]

QUIET: Config = {
    "agent": {"environment_probe": False},
    "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    "model_catalog": {"enabled": False},
    "curator": {"enabled": False},
    "memory": {"nudge_interval": 0},
    "skills": {"creation_nudge_interval": 0},
}
"""Keeps Hermes from downloading things and from starting work of its own."""


def merged(base: Config, changes: Config) -> dict[str, Any]:
    """Mappings merge at every depth; any other value replaces the old one."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        (path / ".no-bundled-skills").touch()
        (path / "models_dev_cache.json").write_text(json.dumps({"scripted": {"models": {}}}))

    @property
    def config(self) -> dict[str, Any]:
        return yaml.safe_load(self.read("config.yaml")) or {}

    def configure(self, changes: Config) -> None:
        """Merges `changes` into config.yaml. Comments are lost."""
        self.replace_config(merged(self.config, changes))

    def replace_config(self, config: Config) -> None:
        self.write("config.yaml", yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True))

    def set_env(self, **values: str) -> None:
        """Sets variables in the home's .env, which Hermes prefers to its process environment."""
        kept = [line for line in self.read(".env").splitlines() if line.partition("=")[0] not in values]
        added = [f"{name}={value}" for name, value in values.items()]
        self.write(".env", "\n".join([*kept, *added, ""]))

    def install_plugin(self, folder: Path, *, enable: bool = True) -> None:
        """Copies a plugin in, under the name in its manifest. A gateway loads it when it next starts."""
        name = yaml.safe_load((folder / "plugin.yaml").read_bytes()).get("name", folder.name)
        self.copy_plugin(folder, name)
        if enable:
            self.enable_plugin(name)

    def copy_plugin(self, folder: Path, name: str) -> None:
        target = self.path / "plugins" / Path(name).name
        shutil.rmtree(target, ignore_errors=True)
        ignore = shutil.ignore_patterns(".git", ".env", "node_modules")  # its bytecode shortens the boot
        shutil.copytree(folder, target, ignore=ignore, ignore_dangling_symlinks=True)

    def enable_plugin(self, name: str) -> None:
        section = self.config.get("plugins")
        listed = section.get("enabled") if isinstance(section, Mapping) else None
        enabled = listed if isinstance(listed, list) else []  # Hermes, too, ignores anything but a list.
        self.configure({"plugins": {"enabled": list(dict.fromkeys([*enabled, name]))}})

    def read(self, name: str) -> str:
        """The text of a file in the home, such as `logs/agent.log`; empty if there is none."""
        try:
            return (self.path / name).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def query(self, sql: str, *parameters: object, database: str = "state.db") -> list[dict[str, Any]]:
        """Reads one of Hermes's SQLite files."""
        address = f"{(self.path / database).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=30)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(sql, parameters)]

    def write(self, name: str, text: str) -> None:
        """A running gateway reads its files at every turn, and never sees half of one."""
        draft = self.path / f"{name}.draft"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.path / name)
