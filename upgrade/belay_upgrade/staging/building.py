"""Builds the carried commit."""

from pathlib import Path

from belay_upgrade.environment.build import build_venv
from belay_upgrade.environment.bytecode import compile_sources, install_bytecode
from belay_upgrade.environment.inventory import take_inventory, versions
from belay_upgrade.environment.node import build_node_assets
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import run_snippet
from belay_upgrade.install.snippet import SnippetFailed
from belay_upgrade.programs import ProgramFailed
from belay_upgrade.progress import Progress
from belay_upgrade.staging.stage import Build, Stage
from belay_upgrade.threads import scheme_of

_METADATA = "hermes_agent.egg-info"
_THEN = "production is untouched; fix the cause, then run `hermes-belay upgrade continue`"
_IMPORTS = "import gateway.run, hermes_constants, slack_bolt; result = hermes_constants.__file__"


def build(stage: Stage, progress: Progress) -> Build:
    clone, packages = stage.clone, versions(stage.live_venv)
    try:
        base_python = _base_python(stage.live_venv) or stage.install.python.resolve()
        notes = build_venv(clone, stage.venv, base_python, take_inventory(stage.live_venv), progress)
    except ProgramFailed as failure:
        raise NeedsOperator(f"the environment did not build ({failure}); {_THEN}") from None
    assets = [_METADATA] * (clone / _METADATA).is_dir() + _node_assets(stage, progress)
    progress("Compiling both releases, so that either starts fast")
    compile_sources(clone, stage.venv, stage.bytecode("new"))
    compile_sources(stage.checkout, stage.live_venv, stage.bytecode("old"))
    install_bytecode(stage.bytecode("new"), clone, stage.venv)
    try:
        if Path(run_snippet(stage.python, _IMPORTS)).parent.resolve() != clone.resolve():
            raise NeedsOperator(f"{stage.python} imports another Hermes than the staged one; {_THEN}")
        new_scheme = scheme_of(stage.python)
    except SnippetFailed as failure:
        raise NeedsOperator(f"the Hermes in {clone} does not import ({failure.cause}); {_THEN}") from None
    return Build(stage.carry.head, packages, assets, scheme_of(stage.install.python), new_scheme, notes)


def _node_assets(stage: Stage, progress: Progress) -> list[str]:
    if stage.choices.skip_node:
        return []
    try:
        return build_node_assets(stage.checkout, stage.clone, stage.install.home, progress)
    except ProgramFailed as failure:
        raise NeedsOperator(
            f"npm failed ({failure}); {_THEN}, with --skip-node to keep the old ones"
        ) from None


def _base_python(venv: Path) -> Path | None:
    """One link is followed, not all: the name that the venv was made with outlives a patch release."""
    for link in sorted(venv.glob("bin/python*")):
        if link.is_symlink() and link.readlink().is_absolute() and link.exists():
            return link.readlink()
    return None
