"""Compiles Hermes ahead of time: with cold bytecode a gateway takes several times as long to boot."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from belay_upgrade.environment.relocate import copy_tree
from belay_upgrade.git import Git
from belay_upgrade.install.venv import hermes_package, python_of

_CACHE = "__pycache__"
_STAMP = ".bytecode-fingerprint"


def compile_sources(checkout: Path, venv: Path, into: Path) -> None:
    """Fills `into` with a tree of `__pycache__` folders, and writes nothing in the checkout.

    The files are checked against their source's hash, not its time, so they hold after a git checkout.
    """
    shutil.rmtree(into, ignore_errors=True)
    raw = into / ".raw"
    sources = [path for name in _top_level(venv) for path in _sources(checkout.resolve(), name)]
    options = ["-q", "-f", "-j", "0", "--invalidation-mode", "checked-hash", "-x", "/node_modules/"]
    # A file that does not compile is for the gate to find, if it is ever imported.
    subprocess.run(
        [python_of(venv), "-S", "-m", "compileall", *options, *sources],
        env={"PYTHONPYCACHEPREFIX": str(raw)},
        capture_output=True,
    )
    compiled = raw / checkout.resolve().relative_to("/")
    for file in list(compiled.rglob("*.pyc")):
        folder = into / file.parent.relative_to(compiled) / _CACHE
        folder.mkdir(parents=True, exist_ok=True)
        file.rename(folder / file.name)
    shutil.rmtree(raw, ignore_errors=True)


def compile_packages(venv: Path) -> None:
    folders = venv.glob("lib/python*/site-packages")
    subprocess.run([python_of(venv), "-S", "-m", "compileall", "-qq", "-j", "0", *folders], env={})


def install_bytecode(compiled: Path, checkout: Path, venv: Path) -> None:
    """Replaces the checkout's bytecode. A folder left with nothing else would import as an empty package."""
    shutil.rmtree(checkout / _CACHE, ignore_errors=True)
    for name in _top_level(venv):
        for cache in list(_caches(checkout / name)):
            shutil.rmtree(cache)
            if not any(cache.parent.iterdir()):
                os.removedirs(cache.parent)
    for cache in _caches(compiled):
        target = checkout / cache.relative_to(compiled)
        if target.parent.is_dir() and not target.exists():
            copy_tree(cache, target)
    _stamp(checkout)


def _stamp(checkout: Path) -> None:
    """From 0.19.1 Hermes deletes all bytecode at launch, unless this file names the current commit."""
    if not any(_STAMP.encode() in file.read_bytes() for file in checkout.glob("hermes_cli/main*.py")):
        return
    commit, ref = Git(checkout)("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
    (checkout / _STAMP).write_text(f"git:{ref}:{commit}", encoding="utf-8")


def _top_level(venv: Path) -> list[str]:
    return (hermes_package(venv).read_text("top_level.txt") or "").split()


def _sources(checkout: Path, name: str) -> list[Path]:
    return [path for path in (checkout / name, checkout / f"{name}.py") if path.exists()]


def _caches(root: Path) -> Iterator[Path]:
    for folder, inside, _ in os.walk(root):
        if _CACHE in inside:
            yield Path(folder, _CACHE)
        inside[:] = [name for name in inside if name not in (_CACHE, "node_modules")]
