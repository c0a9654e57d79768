"""Modules of ours that Hermes's Python runs as it starts, before any code of Hermes is imported.

A `.pth` file reaches every way of starting Hermes, under any service manager, and changes no file of Hermes.
"""

from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.config import write_atomically

PREFIX = "_hermes_belay_"
"""The files in a venv whose names begin so are ours."""


@dataclass(frozen=True)
class StartupHook:
    source: Path
    """The module has a function `run`, and imports only the standard library."""
    word: str
    """It is imported only if the command line has this word, so that other starts cost nothing."""

    def install(self, venv: Path, *arguments: object) -> None:
        for folder in _site_packages(venv):
            for file, content in self._files(folder, arguments).items():
                if not (file.exists() and file.read_bytes() == content):
                    write_atomically(file, content, 0o644)

    def remove(self, venv: Path) -> None:
        for folder in _site_packages(venv):
            for ending in (".pth", ".py"):
                (folder / f"{self._module}{ending}").unlink(missing_ok=True)
            for compiled in folder.glob(f"__pycache__/{self._module}.*"):
                compiled.unlink()

    def is_in(self, venv: Path) -> bool:
        return any(all(file.exists() for file in self._files(folder, ())) for folder in _site_packages(venv))

    @property
    def _module(self) -> str:
        return f"{PREFIX}{self.source.stem}"

    def _files(self, folder: Path, arguments: tuple[object, ...]) -> dict[Path, bytes]:
        """The module comes before the line that imports it."""
        line = f"import sys; {self.word!r} in sys.argv and __import__({self._module!r}).run(*{arguments!a})\n"
        return {
            folder / f"{self._module}.py": self.source.read_bytes(),
            folder / f"{self._module}.pth": line.encode(),
        }


def _site_packages(venv: Path) -> list[Path]:
    return list(venv.glob("lib/python*/site-packages"))
