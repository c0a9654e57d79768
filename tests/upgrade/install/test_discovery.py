"""Layouts, made of the few files that are looked at."""

import hashlib
import json
import sys

import pytest
from tests.in_process import belay

from belay_upgrade.errors import BadInput
from belay_upgrade.install import discovery, find_install, pm_records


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
    for module in (discovery, pm_records):
        monkeypatch.setattr(module, "ROOT_CHECKOUT", tmp_path / "usr/local/lib/hermes-agent")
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
    checkout = home / "hermes-agent"
    state = home / "installs" / hashlib.sha256(bytes(checkout.resolve())).hexdigest()[:16]
    lay_out(home / "old", state / "environments/1/venv")
    _, python = lay_out(checkout, state / "environments/2/venv", runs=state / "environments/2/workspace")
    facts = {"packages": {"venv": {"environment": str(python.parent.parent)}}}
    (state / "facts.json").write_text(json.dumps(facts))
    (checkout / "pyproject.toml").write_text('[project]\nname = "hermes-agent"\nversion = "0.0.0"\n')
    (checkout / "install-stamp.json").write_text('{"baseVersion": "0.23.1"}')

    assert (*found(home), find_install(home).version) == (checkout, python, "0.23.1")
    (checkout / "install-stamp.json").write_text('{"baseVersion": "unknown"}')  # Hermes found no tag
    assert find_install(home).version == "0.0.0"
    assert "has no launcher" in refusal(home)
    assert "leave out --python" in refusal(home, "--python", state / "environments/1/venv/bin/python")
    (state / "source-completion-pending").touch()
    assert "has not finished an update" in refusal(home)
    (checkout / "install-stamp.json").write_text('{"runtimeDir": "/opt/tools"}')
    assert "keeps its tools in /opt/tools" in refusal(home)


def test_a_record_left_by_a_later_release_does_not_hide_the_venv_in_the_checkout(home):
    checkout = home / "hermes-agent"
    state = home / "installs" / hashlib.sha256(bytes(checkout.resolve())).hexdigest()[:16]
    lay_out(home / "other", state / "environments/1/venv")
    facts = {"packages": {"venv": {"environment": str(state / "environments/1/venv")}}}
    (state / "facts.json").write_text(json.dumps(facts))

    assert lay_out(checkout) == found(home)


def test_a_package_under_another_name(home):
    _, python = lay_out(home / "hermes-agent")
    [info] = python.parent.parent.glob("lib/*/site-packages/*")
    (info / "METADATA").write_text("Name: hermes-for-toasters\nVersion: 0.22.2\n")
    (info / "entry_points.txt").write_text("[console_scripts]\nhermes = hermes_cli.main:main\n")
    (info / "direct_url.json").unlink()

    assert (*found(home), find_install(home).version) == (None, python, "0.22.2")


def test_doctor_checks_what_it_can_on_a_bare_home(home):
    (home / "config.yaml").write_text("disabled_toolsets: [terminal]\nplugins: {isolation: host}\n")
    assert "plugins.isolation: host" in belay("enable", "--home", home, "--yes").out

    result = belay("doctor", "--home", home, "--json")

    found = {finding["id"]: finding["message"] for finding in result.json["findings"]}
    assert (result.code, set(found)) == (
        1,
        {"disabled-toolsets", "plugin-isolated", "gateway-running", "skipped"},
    )
    assert "hard stops" in found["skipped"]
    assert "no turn has shown" in str(result.json["passed"])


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
