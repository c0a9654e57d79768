"""Defines what staging and switching need of a layout."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.progress import Progress
from belay_upgrade.staging.stage import Stage


@dataclass(frozen=True)
class Layout(ABC):
    """Each move can be repeated after a cut anywhere, and leaves the service manager a Python to start."""

    stage: Stage

    @abstractmethod
    def build(self, progress: Progress) -> list[str]:
        """Builds `stage.venv`, and returns notes for the operator. Raises `ProgramFailed`."""

    def build_assets(self, progress: Progress) -> list[str]:
        """Returns the folders beside the code that change with it, relative to the checkout."""
        return []

    def follow_commit(self) -> None:  # noqa: B027
        """Brings up to date whatever names the staged commit. Raises `ProgramFailed`."""

    def outdated(self) -> list[str]:
        """Names what has changed since the build, other than the live venv's own files."""
        return []

    @abstractmethod
    def park_new(self) -> None:
        """Makes the new environment whole before anything is stopped. It needs no network and no cache."""

    @abstractmethod
    def swap_in(self) -> None: ...

    @abstractmethod
    def swap_back(self) -> None: ...

    def require_settled(self) -> None:  # noqa: B027
        """Fails if the new release would change its environment as it boots."""

    @abstractmethod
    def is_swapped_in(self) -> bool: ...

    @abstractmethod
    def can_swap_back(self) -> bool: ...

    @abstractmethod
    def venv_in_use(self) -> Path: ...

    @abstractmethod
    def venvs(self) -> list[Path]:
        """Returns the one in use and the one that is parked, wherever they are now."""

    def boot_folders(self) -> list[Path]:
        """A starting gateway reads the `.pth` files under one of these, before any code of Hermes."""
        return self.venvs()
