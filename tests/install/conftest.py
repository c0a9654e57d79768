"""The project as its users get it. These tests need the package index."""

import shutil
import subprocess
from pathlib import Path

import pytest
from git import Repo
from uv import find_uv_bin

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The work tree as one commit, so that what is not committed yet is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("plugin", "regression", "upgrade", "cli", "patches"):
        shutil.copytree(PROJECT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, folder)
    repo = Repo.init(folder)
    repo.git.add(all=True)
    repo.index.commit("Everything")
    return folder


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, which is thereby tested too."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([find_uv_bin(), "build", "--quiet", "--out-dir", folder, repository], check=True)
    return next(folder.glob("*.whl"))
