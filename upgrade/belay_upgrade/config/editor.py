"""Edits one `config.yaml` in memory, shows the edit as a diff, and saves it."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from belay_upgrade.config.files import read_small_file, require_writable, save_backup, write_atomically
from belay_upgrade.config.reading import decode_config, parse_config
from belay_upgrade.config.secrets import hide_secrets
from belay_upgrade.config.splicing import CannotRewrite, inline, rewrite
from belay_upgrade.decoding import encoding_of
from belay_upgrade.errors import BadInput, NeedsOperator

Key = str | Sequence[str]
"""A key is dotted, or is a sequence of names where a name holds a dot."""


class ConfigEdit:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = read_small_file(path)
        self._text = decode_config(self._saved, path)
        self.data = parse_config(self._text, path)
        """This is what `read_config` would return after `save`."""

    @property
    def content(self) -> bytes:
        return self._text.encode(encoding_of(self._saved))

    @property
    def changed(self) -> bool:
        return self.content != self._saved

    def set(self, key: Key, value: Any) -> None:
        """Sets a key and creates the sections above it, also where one is empty."""
        names = _names(key)
        self._change_to(self._with(self.data, names, value), f"set {'.'.join(names)} to {inline(value)}")

    def remove(self, key: Key) -> None:
        """Removes a key, and the sections that this leaves empty."""
        names = _names(key)
        self._change_to(without(self.data, names), f"remove {'.'.join(names)}")

    def diff(self) -> list[str]:
        """The diff hides secrets and has no context lines, since a neighbouring line may hold one."""
        texts = (decode_config(self._saved, self.path), self._text)
        before, after = (hide_secrets(text).splitlines() for text in texts)
        return list(difflib.unified_diff(before, after, str(self.path), str(self.path), n=0, lineterm=""))

    def require_savable(self) -> None:
        if read_small_file(self.path) != self._saved:  # the gateway writes to this file too
            raise NeedsOperator(f"{self.path} changed in the meantime and was left alone; run this again")
        if self.changed:
            require_writable(self.path)

    def save(self, backup_folder: Path | None = None) -> Path | None:
        """Returns the backup, if a folder for it was given and there was something to replace."""
        if not self.changed:
            return None
        self.require_savable()
        backup = None
        if backup_folder and self._saved:
            backup = save_backup(self._saved, self.path.name, backup_folder)
        write_atomically(self.path, self.content)
        self._saved = self.content
        return backup

    def _change_to(self, wanted: dict[str, Any], action: str) -> None:
        try:
            self._text = rewrite(self._text, wanted)
        except CannotRewrite:
            raise BadInput(
                f"cannot {action} in {self.path} without changing other settings, which probably share "
                "a YAML anchor with it; make this change by hand"
            ) from None
        self.data = wanted

    def _with(self, section: dict[str, Any], names: list[str], value: Any) -> dict[str, Any]:
        name, *rest = names
        if not rest:
            return {**section, name: value}
        inner = section.get(name) or {}
        if not isinstance(inner, dict):
            raise BadInput(f"`{name}` in {self.path} should be a section of `key: value` lines; repair it")
        return {**section, name: self._with(inner, rest, value)}


def without(section: dict[str, Any], names: list[str]) -> dict[str, Any]:
    name, *rest = names
    if rest:
        inner = section.get(name)
        if not inner or not isinstance(inner, dict):
            return section
        if remaining := without(inner, rest):
            return {**section, name: remaining}
    return {key: value for key, value in section.items() if key != name}


def _names(key: Key) -> list[str]:
    return key.split(".") if isinstance(key, str) else list(key)
