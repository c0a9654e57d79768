"""All that depends on where a release keeps its environment: in the checkout, or under `installs/`."""

from belay_upgrade.install.pm_records import PM_SOURCE, is_pms
from belay_upgrade.layouts.base import Layout
from belay_upgrade.layouts.first_move import FirstMove
from belay_upgrade.layouts.inner_venv import InnerVenv
from belay_upgrade.layouts.installs import Installs
from belay_upgrade.layouts.known import require_checkout, require_known_layout
from belay_upgrade.staging.stage import Stage

__all__ = ["Layout", "layout_of", "require_checkout", "require_known_layout"]


def layout_of(stage: Stage) -> Layout:
    """Once the stage is built, its record decides: a rollback must not need the clone."""
    if is_pms(stage.install.python):
        return Installs(stage)
    by_pm = stage.build.by_pm if stage.build else (stage.clone / PM_SOURCE).is_file()
    return FirstMove(stage) if by_pm else InnerVenv(stage)
