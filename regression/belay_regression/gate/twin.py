"""A disposable twin of a Hermes build: a copy of its code in a venv that borrows its packages.

A gateway loads the `.env` of its checkout, stamps it and clears its bytecode, so the gate never runs the
original. It may well be production.
"""

import glob
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from belay_regression.errors import BadInput
from belay_regression.guest import GUEST
from belay_regression.hermes import Hermes

_NEVER_COPIED = {".git", ".env", "node_modules"}
_NOT_PYTHON = {"apps", "website", "web", "ui-tui"}
_VENV_OWN = {"bin", "lib", "lib64", "include", "pyvenv.cfg"}
_STRAYS = "strays.log"
Files = Mapping[str, bytes | None]
"""The content of files by their path in the code, and None for one that is not there."""


def make_twin(hermes: Hermes, folder: Path, replaced: Files | None = None) -> Hermes:
    """The twin has the `replaced` files with that content, and lacks those that have None."""
    code, venv = folder / "hermes-agent", folder / "venv"
    _copy_code(hermes, code)
    replace_files(code, replaced or {})
    command = [str(hermes.python), "-I", "-B", "-m", "venv", "--without-pip", str(venv)]
    done = subprocess.run(command, env={}, capture_output=True, text=True)
    if done.returncode:
        raise BadInput(f"{hermes.python} cannot make a venv ({done.stderr.strip()}); install its venv module")
    _borrow_packages(hermes, code, venv)
    _add_launcher(venv)
    return replace(hermes, python=venv / "bin/python", root=code)


def replace_files(code: Path, files: Files) -> None:
    for path, content in files.items():
        file = code / path
        file.parent.mkdir(parents=True, exist_ok=True)
        mode = file.stat().st_mode if file.is_file() else None
        # It may be a link to the original, and bytecode may be of a kind that is not checked against it.
        for stale in (file, *file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc")):
            stale.unlink(missing_ok=True)
        if content is not None:
            file.write_bytes(content)
            file.chmod(mode or 0o644)


def strays_in(twin: Hermes) -> list[str]:
    """The modules of Hermes that the twin's gateways took from other code, each with its file."""
    log = twin.python.parent.parent / _STRAYS
    return list(dict.fromkeys(log.read_text("utf-8").splitlines())) if log.exists() else []


def _copy_code(hermes: Hermes, code: Path) -> None:
    def left_out(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if not _belongs(hermes, Path(parent) / name)]

    try:
        shutil.copytree(hermes.root, code, symlinks=True, ignore=left_out)
    except shutil.Error as error:
        reason = error.args[0][0][2]
        raise BadInput(f"cannot copy Hermes's code ({reason}); run as the user who owns it") from error


def _belongs(hermes: Hermes, path: Path) -> bool:
    if path.name in _NEVER_COPIED or not (path.is_dir() or path.is_file()):
        return False
    if path.parent != hermes.root:
        return True
    if hermes.root in hermes.site_packages:
        return path.name in hermes.installed_names
    return path.name not in _NOT_PYTHON and not (path / "pyvenv.cfg").exists()


def _borrow_packages(hermes: Hermes, code: Path, venv: Path) -> None:
    # Either way no bytecode is written to the original. Where it has none, compiling once beats every time.
    cache = f"sys.pycache_prefix = {str(venv / 'bytecode')!a}"
    statements = ["sys.dont_write_bytecode = True" if hermes.compiled else cache]
    snapshot = hermes.snapshot if hermes.snapshot not in hermes.site_packages else None
    watched = str(code), snapshot and str(snapshot), str(venv / _STRAYS)
    statements += [f"import belay_origins; belay_origins.watch{watched!a}"]
    statements += [f"sys.path.append({str(folder)!a})" for folder in _import_path(hermes, code)]
    statements += [f"site.addsitedir({str(folder)!a})" for folder in hermes.site_packages]
    (site_packages,) = venv.glob("lib/*/site-packages")
    shutil.copy(GUEST / "belay_origins.py", site_packages)
    (site_packages / "twin.pth").write_text("".join(f"import site, sys; {each}\n" for each in statements))
    for entry in hermes.prefix.iterdir():  # A wheel puts Hermes's translations here.
        if entry.is_dir() and entry.name not in _VENV_OWN:
            (venv / entry.name).symlink_to(entry)


def _import_path(hermes: Hermes, code: Path) -> list[Path]:
    """The copy comes just before the original, so that a folder which overrides Hermes still does."""
    folders = list(hermes.import_path)
    folders.insert(folders.index(hermes.root) if hermes.root in folders else len(folders), code)
    return folders


def _add_launcher(venv: Path) -> None:
    launcher = venv / "bin/hermes"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(str(venv / "bin/python"))} -m hermes_cli.main "$@"\n')
    launcher.chmod(0o755)
