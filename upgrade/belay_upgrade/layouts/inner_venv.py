"""Up to 0.20, the environment is an editable venv inside the checkout."""

from pathlib import Path

from belay_upgrade.environment.build import build_venv
from belay_upgrade.environment.inventory import take_inventory
from belay_upgrade.environment.node import build_node_assets
from belay_upgrade.environment.relocate import copy_tree, point_at
from belay_upgrade.layouts import parking
from belay_upgrade.layouts.base import Layout
from belay_upgrade.progress import Progress

_METADATA = "hermes_agent.egg-info"


class InnerVenv(Layout):
    def build(self, progress: Progress) -> list[str]:
        stage = self.stage
        base_python = _base_python(stage.live_venv) or stage.install.python.resolve()
        return build_venv(stage.clone, stage.venv, base_python, take_inventory(stage.live_venv), progress)

    def build_assets(self, progress: Progress) -> list[str]:
        stage = self.stage
        metadata = [_METADATA] * (stage.clone / _METADATA).is_dir()
        if stage.choices.skip_node:
            return metadata
        return metadata + build_node_assets(stage.checkout, stage.clone, stage.install.home, progress)

    def park_new(self) -> None:
        stage = self.stage
        assert stage.build
        venv = parking.clear(stage) / stage.live_venv.name
        copy_tree(stage.venv, venv)
        point_at(venv, stage.clone, stage.checkout)
        for name in stage.build.assets:
            copy_tree(stage.clone / name, venv.parent / name)

    def swap_in(self) -> None:
        parking.swap_in(self.stage)

    def swap_back(self) -> None:
        parking.swap_back(self.stage)

    def is_swapped_in(self) -> bool:
        return parking.is_swapped_in(self.stage)

    def can_swap_back(self) -> bool:
        return parking.can_swap_back(self.stage)

    def venv_in_use(self) -> Path:
        return self.stage.live_venv

    def venvs(self) -> list[Path]:
        return parking.venvs(self.stage)


def _base_python(venv: Path) -> Path | None:
    """One link is followed, not all: the name that the venv was made with outlives a patch release."""
    for link in sorted(venv.glob("bin/python*")):
        if link.is_symlink() and link.readlink().is_absolute() and link.exists():
            return link.readlink()
    return None
