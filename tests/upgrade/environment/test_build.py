"""Real uv on a toy Hermes, with a folder of wheels for an index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tests.upgrade.carry.repos import Repo
from tests.upgrade.environment import toy_backend
from uv import find_uv_bin

from belay_upgrade.environment.build import build_venv, changes_only_modules
from belay_upgrade.environment.inventory import Inventory, take_inventory, versions
from belay_upgrade.environment.relocate import copy_tree, point_at
from belay_upgrade.git import Git
from belay_upgrade.programs import ProgramFailed, end_of_output

EXTRAS = {"slack": ["bolt==1"], "voice": ["tts==1"], "cron": ["clock==1"], "all": ["hermes-agent[cron]"]}


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout.strip()


class Shop:
    def __init__(self, folder):
        self.folder, self.wheels = folder, folder / "wheels"
        self.wheels.mkdir()
        for name in ("core", "bolt", "tts", "clock", "helper"):
            self.publish(name, "1")

    def publish(self, name, version, *requires):
        headers = [f"Requires-Dist: {each}" for each in requires]
        return toy_backend.write_wheel(self.wheels, name, version, headers, {f"{name}.py": ""})

    def release(self, name, needs="core", extras=EXTRAS):
        (package := self.folder / name / "src/hermes_agent").mkdir(parents=True)
        (package / "__init__.py").write_text("def main():\n    print(__file__)\n")
        shutil.copy(toy_backend.__file__, self.folder / name)
        lines = [
            '[build-system]\nrequires = []\nbuild-backend = "toy_backend"\nbackend-path = ["."]',
            f'[tool.uv]\nno-index = true\nfind-links = ["{self.wheels}"]',
            f'[project]\nname = "hermes-agent"\nversion = "1"\ndependencies = ["{needs}"]',
            'requires-python = ">=3.11"\nscripts = {hermes = "hermes_agent:main"}',
            "[project.optional-dependencies]",
            *(f"{extra} = {json.dumps(wanted)}" for extra, wanted in extras.items()),
        ]
        (self.folder / name / "pyproject.toml").write_text("\n".join(lines))
        return self.folder / name

    def production(self, *by_hand):
        """As the installer leaves it, with `all` and so without Slack."""
        source = self.release("live checkout")
        run(find_uv_bin(), "venv", "--python", sys.executable, "venv", cwd=source)
        run(find_uv_bin(), "pip", "install", "--python=venv/bin/python", "-e", ".[all]", *by_hand, cwd=source)
        return take_inventory(source / "venv")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    return Shop(tmp_path)


def build(source, inventory):
    notes = build_venv(source, source / "venv", Path(sys.executable).resolve(), inventory, lambda _: None)
    return versions(source / "venv"), notes


def test_extras_and_added_packages_are_carried_over_and_slack_is_added(shop):
    shop.publish("mine", "1", "helper")
    inventory = shop.production("tts", "mine")
    for name in ("mine", "helper"):
        shop.publish(name, "2")

    packages, notes = build(shop.release("new"), inventory)

    assert inventory.extras == ["all", "cron", "voice"]
    assert packages == dict.fromkeys(["bolt", "clock", "core", "helper", "hermes-agent", "mine", "tts"], "1")
    assert notes == ["Packages carried over: mine 1."]


def test_a_package_moves_only_as_far_as_the_new_hermes_demands(shop):
    shop.publish("mine", "1", "core<2")
    inventory = shop.production("mine")
    shop.publish("core", "2")
    shop.publish("mine", "2", "core")

    packages, notes = build(shop.release("new", "core==2"), inventory)

    assert (packages["core"], notes) == ("2", ["Packages carried over: mine 1 (now 2)."])


def test_a_package_that_cannot_live_with_the_new_hermes_fails_the_build_by_name(shop):
    shop.publish("mine", "1", "core<2")
    inventory = shop.production("mine")
    shop.publish("core", "2")

    with pytest.raises(ProgramFailed, match="mine"):
        build(shop.release("new", "core==2"), inventory)


def test_a_package_from_a_file_comes_from_that_file_again(shop):
    private = shop.publish("private", "1").rename(shop.folder / "private-1-py3-none-any.whl")

    assert build(shop.release("new"), shop.production(str(private)))[0]["private"] == "1"


def test_an_extra_that_is_gone_is_reported(shop):
    _, notes = build(shop.release("new", extras={"slack": ["bolt"], "all": []}), shop.production())

    assert notes == ["The new Hermes has no extra `cron`."]


def test_the_lock_file_decides_the_versions(shop):
    source = shop.release("new")
    run(find_uv_bin(), "lock", "--python", sys.executable, cwd=source)
    shop.publish("core", "2")

    assert build(source, Inventory([], []))[0]["core"] == "1"


@pytest.mark.parametrize("link_mode", ["hardlink", "symlink"])
def test_a_moved_environment_needs_neither_the_stage_nor_the_cache(shop, monkeypatch, link_mode):
    monkeypatch.setenv("UV_LINK_MODE", link_mode)
    staged, live = shop.release("staged"), shop.release("it's live")
    build(staged, Inventory([], []))

    copy_tree(staged / "venv", live / "venv")
    point_at(live / "venv", staged, live)

    assert Path(run(staged / "venv/bin/hermes")).is_relative_to(staged)
    for folder in (staged, shop.wheels, os.environ["UV_CACHE_DIR"]):
        shutil.rmtree(folder)
    assert Path(run(live / "venv/bin/hermes")).is_relative_to(live)
    run(live / "venv/bin/python", "-c", "import bolt, core")


def test_an_index_password_stays_out_of_the_error():
    assert end_of_output("no\nhttps://me:hunter2@example.invalid/x") == "no https://example.invalid/x"


@pytest.mark.parametrize(
    ("path", "is_kept"),
    [
        ("agent/loop.py", True),
        ("agent/new.py", True),
        ("cli.py", True),
        ("new.py", False),
        ("new/module.py", False),
        ("setup.py", False),
        ("pyproject.toml", False),
        ("web/app.ts", False),
    ],
)
def test_only_a_change_of_modules_keeps_the_environment(tmp_path, path, is_kept):
    repo = Repo.create(tmp_path / "clone")
    files = ["agent/loop.py", "cli.py", "setup.py", "pyproject.toml", "web/app.ts"]
    built_for = repo.commit("Begin", dict.fromkeys(files, "old\n"))
    fixed = repo.commit("Fix", {path: "new\n"})

    assert changes_only_modules(Git(repo.folder), built_for, fixed) == is_kept
    assert not changes_only_modules(Git(repo.folder), "f" * 40, fixed)
