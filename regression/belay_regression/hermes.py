"""A Hermes build, known by its interpreter."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from belay_regression.errors import BadInput

# Finds Hermes without importing it, since an import may create or read a home.
_DESCRIBE = """
import importlib.metadata, importlib.util, json, pathlib, tomllib
root = pathlib.Path(importlib.util.find_spec("hermes_constants").origin).parent
project = root / "pyproject.toml"
declared = tomllib.loads(project.read_text("utf-8")).get("project", {}) if project.is_file() else {}
version = declared.get("version") or importlib.metadata.version("hermes-agent")
print(json.dumps({"root": str(root), "version": version}))
"""


@dataclass(frozen=True)
class Hermes:
    python: Path
    version: str
    root: Path
    """The folder that its code is imported from: a checkout, or site-packages."""

    @classmethod
    def at(cls, python: Path | str) -> "Hermes":
        python = Path(python).expanduser().absolute()  # Not resolved: a venv's python is a symlink.
        way_out = "give the interpreter of Hermes's venv, such as ~/.hermes/hermes-agent/venv/bin/python"
        try:
            command = [str(python), "-I", "-c", _DESCRIBE]
            done = subprocess.run(command, capture_output=True, env={}, stdin=subprocess.DEVNULL, timeout=120)
            found = json.loads(done.stdout)
            return cls(python, str(Version(found["version"])), Path(found["root"]))
        except OSError as error:
            raise BadInput(f"cannot run {python} ({error.strerror}); {way_out}") from error
        except (ValueError, TypeError, KeyError, InvalidVersion, subprocess.TimeoutExpired) as error:
            raise BadInput(f"{python} has no Hermes Agent installed; {way_out}") from error

    def at_least(self, version: str) -> bool:
        return Version(self.version).release >= Version(version).release
