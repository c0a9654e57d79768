"""A Hermes with our patch series applied, made from an installed one in about a second."""

import shutil
import subprocess
from pathlib import Path

from belay_regression.hermes import Hermes
from belay_upgrade.carry import read_series, series_dir

_PATCHED_PACKAGES = ("agent", "hermes_cli")
_LEFT_OUT = (".git", "tests", "__pycache__")


def patched_hermes(stock, folder):
    build = copied_hermes(stock, folder, _PATCHED_PACKAGES)
    subprocess.run(["git", "init", "-q"], cwd=build.root, check=True)
    for patch in read_series(series_dir()).patches:
        subprocess.run(["git", "apply", "--whitespace=nowarn", patch.path], cwd=build.root, check=True)
    shutil.rmtree(build.root / ".git")
    return build


def copied_hermes(stock, folder, copied):
    """These packages and modules are copies; all the rest is linked to `stock`, which is left as it is."""
    source, venv, stock_venv = folder / "source", folder / "venv", stock.python.parent.parent
    source.mkdir(parents=True)
    for entry in stock.root.iterdir():
        if entry.name in copied:
            (shutil.copytree if entry.is_dir() else shutil.copy2)(entry, source / entry.name)
        elif entry.name not in _LEFT_OUT:
            (source / entry.name).symlink_to(entry)
    subprocess.run([stock.python, "-m", "venv", "--without-pip", venv], check=True)
    if (stock_venv / "locales").is_dir():
        (venv / "locales").symlink_to(stock_venv / "locales")
    borrowed = f"import site; site.addsitedir({str(_site_packages(stock_venv))!r})"
    (_site_packages(venv) / "patched.pth").write_text(f"{source}\n{borrowed}\n")
    return Hermes.at(venv / "bin" / "python")


def _site_packages(venv: Path):
    return next(venv.glob("lib/python*/site-packages"))
