"""What an environment holds beyond a bare Hermes: extras, and packages installed lazily or by hand."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from belay_upgrade.install.venv import HERMES, direct_url, editable_source, installed

Installed = Mapping[str, Distribution]


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    source: tuple[str, ...]
    """The arguments that install it, if it came from anywhere but an index."""
    needed_by_another: bool


@dataclass(frozen=True)
class Inventory:
    extras: list[str]
    added: list[Package]


def take_inventory(venv: Path) -> Inventory:
    """No installer records the extras that it was asked for, so an extra counts if it is all there."""
    present = installed(venv)
    offered = present[HERMES].metadata.get_all("Provides-Extra") or []
    extras = sorted(extra for extra in offered if _has_extra(present, extra))
    rest = set(present) - _closure(present, HERMES, extras)
    needed = {other for name in rest for other in _closure(present, name, []) - {name}}
    # What someone installed from a fork or a folder stays theirs, also where Hermes asks for that name.
    rest |= {name for name, dist in present.items() if name != HERMES and direct_url(dist)}
    added = [Package(name, present[name].version, _source(present[name]), name in needed) for name in rest]
    return Inventory(extras, sorted(added, key=lambda package: package.name))


def versions(venv: Path) -> dict[str, str]:
    return {name: dist.version for name, dist in sorted(installed(venv).items())}


def _has_extra(present: Installed, extra: str) -> bool:
    own = set(_requirements(present[HERMES], extra)) - set(_requirements(present[HERMES], ""))
    wanted = [requirement for requirement in own if canonicalize_name(requirement.name) != HERMES]
    nested = [name for requirement in own if requirement not in wanted for name in requirement.extras]
    return (
        bool(own)
        and all(_is_met(present, requirement) for requirement in wanted)
        and all(_has_extra(present, name) or _is_empty(present[HERMES], name) for name in nested)
    )


def _is_empty(dist: Distribution, extra: str) -> bool:
    return set(_requirements(dist, extra)) == set(_requirements(dist, ""))


def _is_met(present: Installed, requirement: Requirement) -> bool:
    dist = present.get(canonicalize_name(requirement.name))
    return dist is not None and requirement.specifier.contains(dist.version, prereleases=True)


def _closure(present: Installed, name: str, extras: Iterable[str]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    waiting = [(name, extra) for extra in ("", *extras)]
    while waiting:
        name, extra = item = waiting.pop()
        if item not in seen and name in present:
            seen.add(item)
            for requirement in _requirements(present[name], extra):
                waiting += [
                    (canonicalize_name(requirement.name), wanted) for wanted in ("", *requirement.extras)
                ]
    return {name for name, _ in seen}


def _requirements(dist: Distribution, extra: str) -> Iterator[Requirement]:
    for line in dist.requires or []:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            yield requirement


def _source(dist: Distribution) -> tuple[str, ...]:
    origin = direct_url(dist)
    if folder := editable_source(dist):
        return "--editable", str(folder)
    if not origin:
        return ()
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if inside := origin.get("subdirectory"):
        url += f"#subdirectory={inside}"
    return (f"{dist.name} @ {url}",)
