"""`upgrade check` on real repositories in miniature, as far as it gets without a Hermes to build."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from filelock import FileLock
from tests.in_process import belay
from tests.upgrade.carry.repos import LOOP, Repo

from belay_upgrade.check.record import last_result
from belay_upgrade.install.lock import gives_way
from belay_upgrade.records import save_record
from belay_upgrade.upgrades import Upgrades
from belay_upgrade.waiting import wait_out
from hermes_belay.store.upgrade import check_path, standing

DAY = 86_400


@pytest.fixture(autouse=True)
def priority_left_alone(monkeypatch):
    """A process cannot take its priority back, and this one goes on to other tests."""
    monkeypatch.setattr(os, "nice", lambda _: 0)
    monkeypatch.setenv("PATH", os.environ["PATH"])


@pytest.fixture
def mirror(upstream, tmp_path):
    return upstream.clone(tmp_path / "mirror")


@pytest.fixture
def install(make_install, mirror):
    """Its one commit conflicts with every later release."""
    install = make_install(origin=mirror)
    install.commit("Set our limit", {LOOP: ("LIMIT = 90", "LIMIT = 150")})
    package = "venv/lib/python3/site-packages/hermes_agent-0.17.0.dist-info"
    origin = {"url": install.folder.as_uri(), "dir_info": {"editable": True}}
    install.write(
        {
            "venv/pyvenv.cfg": "",
            "venv/bin/activate": "",
            f"{package}/METADATA": "Name: hermes-agent\nVersion: 0.17.0\n",
            f"{package}/direct_url.json": json.dumps(origin),
        }
    )
    (install.folder / "venv/bin/python").symlink_to(sys.executable)
    return install


def upgrade(install, *arguments):
    return belay("upgrade", *arguments, "--home", install.home)


def found(install, *arguments):
    result = upgrade(install, "check", "--json", *arguments).json
    return result["state"], result["newest"], result["new"]


def stage_of(install):
    return Upgrades(install.home).pending


def release(mirror, version):
    mirror.commit("Release", {"pyproject.toml": f'[project]\nname = "hermes-agent"\nversion = "{version}"\n'})
    mirror.git("tag", f"v{version}")


def backdate(install, **fields):
    last = last_result(install.home)
    save_record(
        check_path(install.home), replace(last, **{name: getattr(last, name) - DAY for name in fields})
    )


def test_what_stands_in_the_way_is_said_once_and_shows_everywhere(install):
    before = install.state()

    first = upgrade(install, "check")
    carry = stage_of(install).carry.id
    second = upgrade(install, "check")

    assert (first.code, first.err, len(first.out.splitlines())) == (1, "", 1)
    assert "0.21.0" in first.out
    assert "Set our limit" in first.out
    assert (second.code, second.out, second.err, stage_of(install).carry.id) == (1, "", "", carry)
    assert install.state() == before
    assert standing(install.home) == ("conflict", first.out.strip())
    assert first.out in upgrade(install, "status").out
    assert 'belay_upgrade{state="conflict"} 1.0' in belay("metrics", "--home", install.home).out


def test_with_nothing_new_it_is_silent(install, mirror):
    mirror.git("tag", "-d", "v2026.7.30", "v2026.9.2")

    result = upgrade(install, "check")

    assert (result.code, result.out, result.err, stage_of(install)) == (0, "", "", None)
    assert standing(install.home).state == "current"
    assert last_result(install.home).news is None


def test_its_own_stage_gives_way_to_a_newer_release_and_a_new_commit(install, mirror):
    found(install)

    release(mirror, "0.22.0")
    assert found(install) == ("conflict", "0.22.0", True)

    head = install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})
    assert found(install) == ("conflict", "0.22.0", False)
    assert [each.stage.carry.old_head for each in Upgrades(install.home).all] == [head]


@pytest.mark.parametrize("touch", ["staged", "edited", "new file", "run", "after a killed check"])
def test_a_stage_that_the_operator_has_touched_is_left_alone(install, mirror, touch):
    if touch != "staged":
        found(install)
    if touch == "after a killed check":
        (install.home / "belay/check-stage").write_text("at work")
    if touch in ("staged", "run"):
        shown = upgrade(install, *(["stage"] if touch == "staged" else ["run", "--yes"]), "--to", "latest")
        assert "conflicts in" in shown.err
    else:
        Repo(stage_of(install).clone).write({"new.py" if touch == "new file" else LOOP: "LIMIT = 1\n"})
    clone = stage_of(install).clone
    files = {path: path.read_bytes() for path in clone.rglob("*.py")}
    assert found(install) == ("waiting", "0.21.0", False)

    release(mirror, "0.22.0")
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})

    assert [found(install), found(install, "--fresh")] == [
        ("waiting", "0.22.0", new) for new in (True, False)
    ]
    assert {path: path.read_bytes() for path in clone.rglob("*.py")} == files


def test_its_conflict_does_not_keep_the_operator_from_staging(install):
    found(install)

    assert upgrade(install, "stage", "--to", "0.19.1", "--json").json["to"] == "0.19.1"


def test_a_dropped_stage_does_not_come_back_unasked(install):
    found(install)
    upgrade(install, "abort")
    assert standing(install.home).state == "none"

    assert [found(install), found(install)] == [("dropped", "0.21.0", False)] * 2
    assert stage_of(install) is None
    assert found(install, "--fresh")[0] == "conflict"


def test_it_accepts_no_uncommitted_edit_and_tries_again_when_that_is_gone(install):
    install.write({"README.md": "Mine\n"})
    assert [found(install), found(install)] == [("blocked", "0.21.0", new) for new in (True, False)]
    reached = last_result(install.home).reached_at

    backdate(install, reached_at=True)
    assert found(install) == ("blocked", "0.21.0", False)
    assert last_result(install.home).reached_at > reached

    install.git("checkout", "README.md")
    assert found(install) == ("conflict", "0.21.0", True)


def test_an_unreachable_upstream_is_never_up_to_date_and_is_news_after_a_day(install, mirror):
    mirror.git("tag", "-d", "v2026.7.30", "v2026.9.2")
    found(install)
    gone = mirror.folder.rename(mirror.folder.with_name("gone"))

    first, second = upgrade(install, "check"), upgrade(install, "check")
    assert (first.code, "cannot fetch" in first.out, second.code, second.out) == (1, True, 1, "")
    assert last_result(install.home).news is None

    backdate(install, unreachable_since=True)
    assert [found(install), found(install)] == [("unreachable", None, new) for new in (True, False)]

    gone.rename(mirror.folder)
    assert (found(install)[0], upgrade(install, "check").code) == ("current", 0)


def test_a_damaged_record_is_replaced(install):
    found(install)
    check_path(install.home).write_text('{"format": 1, "sta')

    assert upgrade(install, "status").code == 0
    assert found(install)[0] == "conflict"


@pytest.mark.parametrize("lock", ["check.lock", "change.lock"])
def test_beside_another_command_it_does_nothing(install, lock):
    (install.home / "belay").mkdir()
    with FileLock(install.home / "belay" / lock):
        result = upgrade(install, "check")

    assert (result.code, result.out, result.err, last_result(install.home)) == (0, "", "", None)


def test_it_gives_way_to_the_operator(install, tmp_path):
    """Its git stalls in the middle of staging."""
    git, stalled = tmp_path / "bin/git", tmp_path / "stalled"
    git.parent.mkdir()
    stall = f'case "$*" in *" checkout "*) ln -s $(nice) "{stalled}"; exec sleep 600; esac'
    git.write_text(f'#!/bin/sh\n{stall}\nPATH="{os.environ["PATH"]}" exec git "$@"\n')
    git.chmod(0o755)
    command = [sys.executable, "-m", "belay_cli", "upgrade", "check", "--home", install.home]
    env = {"PATH": f"{git.parent}:{os.defpath}"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as check:
        try:
            assert not wait_out(lambda: None if stalled.is_symlink() else "git has not stalled", 120)
            assert (gives_way(install.home), int(stalled.readlink().name) >= 10) == (True, True)

            staged = upgrade(install, "stage", "--to", "0.19.1", "--json").json

            assert (staged["state"], check.communicate()[0], check.returncode) == ("conflict", b"", 0)
        finally:
            check.terminate()
    assert found(install)[0] == "waiting"
