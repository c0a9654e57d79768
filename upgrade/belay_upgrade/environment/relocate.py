"""Copies a built environment for use with another checkout.

A copied venv still imports the source that it was built from, through the editable install's paths.
"""

import json
import os
import re
import shutil
from ast import literal_eval
from collections.abc import Callable
from importlib.metadata import Distribution
from pathlib import Path

from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install.venv import HERMES, editable_source, hermes_package, installed

_STRING_LITERAL = re.compile(r"""'/(?:[^'\\\n]|\\.)*'|"/(?:[^"\\\n]|\\.)*\"""")


def copy_tree(source: Path, target: Path) -> None:
    """By hard links where the file system allows, which costs neither time nor space."""
    shutil.copytree(source, target, symlinks=True, copy_function=_link_or_copy)


def point_at(venv: Path, old_checkout: Path, new_checkout: Path) -> None:
    """Makes Hermes, and any other editable package in `venv` from that folder, come from `new_checkout`."""
    roots = sorted({str(old_checkout), str(old_checkout.resolve())}, key=len, reverse=True)

    def moved(path: str) -> str:
        root = next((root for root in roots if f"{path}/".startswith(f"{root}/")), None)
        return f"{new_checkout}{path.removeprefix(root)}" if root else path

    packages = {HERMES: hermes_package(venv), **installed(venv)}
    redirected = {name for name, dist in packages.items() if _redirect(dist, moved)}
    if HERMES not in redirected:
        raise NeedsOperator(
            f"Hermes is installed in {venv} in a way that hermes-belay cannot move; stage again"
        )


def _redirect(dist: Distribution, moved: Callable[[str], str]) -> bool:
    if not (source := editable_source(dist)) or moved(str(source)) == str(source):
        return False
    redirected = False
    for entry in dist.files or []:
        file = Path(str(dist.locate_file(entry)))
        if file.name == "direct_url.json":
            origin = {"url": Path(moved(str(source))).as_uri(), "dir_info": {"editable": True}}
            _replace(file, json.dumps(origin))
        elif file.suffix == ".pth":
            redirected |= _replace(file, "".join(f"{moved(line)}\n" for line in _text(file).splitlines()))
        elif file.name.startswith("__editable__") and file.suffix == ".py":
            redirected |= _replace(
                file, _STRING_LITERAL.sub(lambda m: repr(moved(literal_eval(m[0]))), _text(file))
            )
            for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
                compiled.unlink()
    return redirected


def point_at_python(venv: Path, old_store: Path, new_store: Path) -> None:
    """Makes `venv` run on the same Python in another folder of tools."""
    settings, olds = venv / "pyvenv.cfg", (f"{old_store.resolve()}/", f"{old_store}/")
    moved = re.compile("|".join(map(re.escape, olds)))
    _replace(settings, moved.sub(lambda _: f"{new_store}/", _text(settings)))
    for link in filter(Path.is_symlink, venv.glob("bin/python*")):
        if moved.match(target := str(link.readlink())):
            link.unlink()
            link.symlink_to(moved.sub(lambda _: f"{new_store}/", target))


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _replace(file: Path, text: str) -> bool:
    """As a new file: the old one is a hard link into the staged environment and uv's cache."""
    if _text(file).strip() == text.strip():
        return False
    file.unlink()
    file.write_text(text, encoding="utf-8")
    return True


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
