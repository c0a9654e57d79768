"""Layouts, made of the few files that are looked at."""

import json
import sys

import pytest
from tests.in_process import belay

from belay_upgrade.errors import BadInput
from belay_upgrade.install import discovery, find_install


def lay_out(checkout, venv=None, *, runs=None):
    venv = venv or checkout / "venv"
    (checkout / ".git").mkdir(parents=True)
    (checkout / "pyproject.toml").write_text('[project]\nname = "hermes-agent"\nversion = "0.17.0"\n')
    (info := venv / "lib/python3.11/site-packages/hermes_agent-0.17.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: hermes-agent\nVersion: 0.17.0\n")
    origin = {"url": (runs or checkout).as_uri(), "dir_info": {"editable": True}}
    (info / "direct_url.json").write_text(json.dumps(origin))
    (venv / "pyvenv.cfg").touch()
    (venv / "bin").mkdir()
    (venv / "bin/python").symlink_to(sys.executable)
    return checkout, venv / "bin/python"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("HERMES_INSTALL_DIR", raising=False)
    monkeypatch.setattr(discovery, "ROOT_CHECKOUT", tmp_path / "usr/local/lib/hermes-agent")
    (home := tmp_path / "my bot").mkdir()
    (home / "config.yaml").touch()
    return home


def found(home):
    install = find_install(home)
    return install.checkout, install.python


def refusal(home, *arguments):
    before = sorted(home.rglob("*"))
    line = belay("upgrade", "stage", "--to", "0.19.1", "--home", home, *arguments).refusal
    assert sorted(home.rglob("*")) == before
    return line


def test_a_users_install_also_from_one_of_its_profiles(home):
    expected = lay_out(home / "hermes-agent")
    (home / "profiles/coder").mkdir(parents=True)

    assert found(home) == found(home / "profiles/coder") == expected
    assert [profile.name for profile in find_install(home).profiles] == ["default", "coder"]


def test_roots_install(home):
    assert lay_out(discovery.ROOT_CHECKOUT) == found(home)


def test_an_install_that_only_the_launcher_knows(home, tmp_path):
    checkout, python = lay_out(tmp_path / "some where")
    (launcher := tmp_path / ".local/bin/hermes").parent.mkdir(parents=True)
    launcher.write_text(f'#!/usr/bin/env bash\nunset PYTHONPATH\nexec "{python.parent}/hermes" "$@"\n')

    assert found(home) == (checkout, python)


def test_no_hermes(home):
    assert "found no Hermes environment" in refusal(home)
    assert "is not a Hermes checkout" in refusal(home, "--checkout", home)
    assert "there is no interpreter" in refusal(home, "--python", home / "python")
    with pytest.raises(BadInput, match="there is no Hermes home"):
        find_install(home / "missing")


def test_the_layout_of_later_releases(home):
    (home / "installs").mkdir()

    assert "keeps its environment under installs/" in refusal(home)


def test_an_install_that_a_package_manager_owns(home):
    lay_out(home / "hermes-agent")
    (home / ".managed").touch()

    assert "a package manager owns" in refusal(home)


def test_an_environment_outside_the_checkout(home):
    _, python = lay_out(home / "hermes-agent", home / "elsewhere")

    assert "is not a folder directly inside" in refusal(home, "--python", python)


def test_a_copied_environment_that_still_runs_the_original(home):
    checkout, _ = lay_out(home / "hermes-agent", runs=home / "original")

    assert f"runs Hermes from {home / 'original'}" in refusal(home, "--checkout", checkout)


def test_no_git_checkout(home):
    (lay_out(home / "hermes-agent")[0] / ".git").rmdir()

    assert "is not a git checkout" in refusal(home)


def test_a_broken_config(home):
    lay_out(home / "hermes-agent")
    (home / "config.yaml").write_text("agent: [\n")

    assert "config.yaml" in refusal(home)
