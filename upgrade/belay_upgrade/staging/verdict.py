"""The gate's verdict, bound to all that it was reached on."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import belay_regression.errors
import hermes_belay
from belay_regression.gate import Verdict
from belay_upgrade.environment.inventory import versions
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git
from belay_upgrade.install import Install, Profile
from belay_upgrade.install.plugin_folder import PluginFolder
from belay_upgrade.records import load_record, save_record
from belay_upgrade.rehearsal.profile import config_digest
from belay_upgrade.staging.stage import Stage

_RECORD = "verdict.json"


@dataclass(frozen=True)
class BoundVerdict:
    passed: bool
    report: dict[str, Any]
    binding: dict[str, str]
    own_scenarios: str = ""
    """Their digest. New ones do not take a pass back, but the gate has to play them."""

    def about(self, verdict: Verdict) -> "BoundVerdict":
        return replace(self, passed=verdict.passed and verdict.complete, report=verdict.to_json())

    def outdated_by(self, stage: Stage) -> list[str]:
        """What has changed since: commit, packages, config or plugin."""
        return [name for name, digest in binding_of(stage).items() if self.binding.get(name) != digest]


def load_verdict(stage: Stage) -> BoundVerdict | None:
    """A pass is judged again, since an earlier hermes-belay let a declared regression through."""
    bound = load_record(stage.folder / _RECORD, BoundVerdict)
    if bound and bound.passed and bound.report:
        return replace(bound, passed=Verdict.from_json(bound.report).passed)
    return bound


def standing_verdict(stage: Stage) -> Verdict | None:
    """The last verdict, unless something that it was reached on has changed."""
    # The way out of a damaged one is the gate, which asks this first.
    with suppress(BadInput, belay_regression.errors.BadInput):
        bound = load_verdict(stage)
        return Verdict.from_json(bound.report) if bound and not bound.outdated_by(stage) else None
    return None


def save_verdict(stage: Stage, verdict: BoundVerdict | None) -> None:
    if verdict:
        save_record(stage.folder / _RECORD, verdict)
    else:
        (stage.folder / _RECORD).unlink(missing_ok=True)


def binding_of(stage: Stage) -> dict[str, str]:
    profiles = stage.install.profiles
    edits = [(name, rehearsal.changes) for name, rehearsal in (stage.rehearsals or {}).items()]
    plugins = [plugin_under_test(stage.install)]
    for profile in profiles:
        plugins += [PluginFolder(profile.home).path, *other_plugins(profile)]
    return {
        "commit": commit_digest(stage),
        "packages": _digest(
            [*versions(stage.venv).items(), *(stage.build.carried_edits if stage.build else ())]
        ),
        "config": _digest([*((profile.name, config_digest(profile)) for profile in profiles), *edits]),
        "plugin": _digest(file for folder in plugins for file in plugin_code(folder)),
    }


def commit_digest(stage: Stage) -> str:
    clone = Git(stage.clone)
    if not (stage.clone / ".git").is_dir():
        return ""
    return _digest([clone("rev-parse", "HEAD"), clone("diff", "--no-ext-diff", "HEAD")])


def scenarios_digest(folder: Path | None) -> str:
    return _digest(plugin_code(folder) if folder else ())


def plugin_under_test(install: Install) -> Path:
    """The copy that production will load; failing that, the one that `enable` would install."""
    installed = (PluginFolder(profile.home).path for profile in install.profiles)
    return next((path for path in installed if path.is_dir()), Path(hermes_belay.__file__).parent)


def other_plugins(profile: Profile) -> list[Path]:
    ours = PluginFolder(profile.home).path
    return sorted(path for path in ours.parent.glob("[!._]*") if path.is_dir() and path != ours)


def plugin_code(folder: Path) -> list[tuple[str, bytes]]:
    paths = (path for path in sorted(folder.rglob("*")) if _is_plugin_code(path))
    return [(str(path.relative_to(folder)), path.read_bytes()) for path in paths]


def _is_plugin_code(path: Path) -> bool:
    """Some plugins keep their data beside their code, and write to it while the bot runs."""
    return (path.suffix == ".py" or path.name == "plugin.yaml") and path.is_file()


def _digest(items: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(items)).encode()).hexdigest()
