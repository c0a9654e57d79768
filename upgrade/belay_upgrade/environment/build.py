"""Builds a venv for a Hermes source tree with uv."""

import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from belay_upgrade.environment.inventory import Inventory, Package, versions
from belay_upgrade.git import Git
from belay_upgrade.install.venv import python_of
from belay_upgrade.programs import ProgramFailed, run_program
from belay_upgrade.progress import Progress

# Hermes's `all` leaves Slack out, and installs it from the network when the gateway first needs it.
_ALWAYS = ("slack",)


def build_venv(
    source: Path, venv: Path, base_python: Path, inventory: Inventory, progress: Progress
) -> list[str]:
    """Returns notes for the operator. Raises `ProgramFailed`."""
    project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras, gone = choose_extras(project, inventory.extras)
    locked = (source / "uv.lock").is_file()
    progress(f"Building the environment{' from uv.lock' * locked}, with extras {', '.join(extras)}")
    shutil.rmtree(venv, ignore_errors=True)
    # Relocatable, because the very environment that passes the gate is moved into production.
    _uv(source, venv, "venv", "--relocatable", "--no-project", "--python", str(base_python), str(venv))
    if locked:
        flags = [f"--extra={extra}" for extra in extras]
        _uv(
            source,
            venv,
            "sync",
            "--frozen",
            "--no-dev",
            "--no-install-project",
            "--python",
            str(venv),
            *flags,
        )
    added = _missing(venv, inventory.added)
    hermes = ["--editable", f".[{','.join(extras)}]"]
    _install(source, venv, hermes, _attempts(added, _pinned_by(project)))
    return gone + _carried_notes(added, versions(venv))


def choose_extras(project: dict[str, Any], had: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the extras to build with, and a note for each that is gone."""
    offered = project.get("optional-dependencies", {})
    gone = [f"The new Hermes has no extra `{extra}`." for extra in had if extra not in offered]
    return sorted({*had, *_ALWAYS} & set(offered)), gone


def add_packages(venv: Path, project: dict[str, Any], packages: Sequence[Package]) -> list[str]:
    """Adds to a venv that is built already, and changes none of its versions. Returns notes."""
    if not (added := _missing(venv, packages)):
        return []
    theirs = {package.name for package in added}
    kept = (f"{name}=={version}\n" for name, version in versions(venv).items() if name not in theirs)
    with tempfile.NamedTemporaryFile("w", prefix="belay-", suffix=".txt") as constraints:
        constraints.writelines(kept)
        constraints.flush()
        _install(venv, venv, ["--constraint", constraints.name], _attempts(added, _pinned_by(project)))
    return _carried_notes(added, versions(venv))


def _missing(venv: Path, packages: Sequence[Package]) -> list[Package]:
    present = versions(venv)
    return [package for package in packages if package.source or package.name not in present]


def changes_only_modules(git: Git, built_for: str, commit: str) -> bool:
    """An editable install follows such a change, but knows only the top-level names that it was given."""
    if not git.commit_id(built_for):
        return False
    before, after = (git.fields("ls-tree", "-z", "--name-only", each) for each in (built_for, commit))
    changed = git.changed_paths(built_for, commit)
    return before == after and all(path.endswith(".py") and path != "setup.py" for path in changed)


def _install(source: Path, venv: Path, hermes: list[str], attempts: Iterator[list[str]]) -> None:
    """Hermes is part of each attempt, so that no added package can displace what it requires."""
    command = ["pip", "install", "--compile-bytecode", "--python", str(python_of(venv)), *hermes]
    failures = []
    for arguments in dict.fromkeys(map(tuple, attempts)):
        try:
            return _uv(source, venv, *command, *arguments)
        except ProgramFailed as failure:
            failures.append(failure)
    raise failures[-1]


def _attempts(added: Sequence[Package], pinned: dict[str, str]) -> Iterator[list[str]]:
    """Old versions first. Where the new Hermes rules them out, first their dependencies float, then they."""

    def arguments(package: Package, exact: bool) -> Sequence[str]:
        return package.source or [package.name + pinned.get(package.name, f"=={package.version}" * exact)]

    chosen = [package for package in added if package.source or not package.needed_by_another]
    for packages, exact in ((added, True), (chosen, True), (chosen, False)):
        yield [argument for package in packages for argument in arguments(package, exact)]


def _pinned_by(project: dict[str, Any]) -> dict[str, str]:
    """Hermes would replace a lazily installed package at run time unless it has the version named here."""
    groups = [*project.get("optional-dependencies", {}).values(), project.get("dependencies", [])]
    requirements = [Requirement(line) for group in groups for line in group]
    return {
        canonicalize_name(requirement.name): str(requirement.specifier)
        for requirement in requirements
        if requirement.marker is None or requirement.marker.evaluate()
    }


def _carried_notes(added: Sequence[Package], now: dict[str, str]) -> list[str]:
    carried = [
        f"{package.name} {package.version}"
        + (f" (now {now[package.name]})" if now[package.name] != package.version else "")
        for package in added
        if not package.needed_by_another
    ]
    return [f"Packages carried over: {', '.join(carried)}."] if carried else []


def _uv(source: Path, venv: Path, *arguments: str) -> None:
    env = {**os.environ, "VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv), "NO_COLOR": "1"}
    if env.get("UV_LINK_MODE") == "symlink":  # pruning the cache would then empty the environment
        del env["UV_LINK_MODE"]
    run_program([find_uv_bin(), "--quiet", *arguments], cwd=source, env=env)
