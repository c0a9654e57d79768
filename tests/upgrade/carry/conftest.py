import os

import pytest
from tests.upgrade.carry.repos import TAGS, Install, Repo, build_upstream

from belay_upgrade.carry import CarriedCommit, Carry
from belay_upgrade.carry.replay import replay
from belay_upgrade.git import Git


@pytest.fixture(autouse=True)
def git_without_settings_or_network(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_TEST_FSYNC", "0")  # waiting for the disk is a sixth of these tests' time


@pytest.fixture(scope="session")
def upstream(tmp_path_factory):
    return build_upstream(tmp_path_factory.mktemp("upstream") / "hermes")


@pytest.fixture
def make_install(upstream, tmp_path):
    def make(at=TAGS["0.17.0"], *options, origin: Repo = upstream, name="my home"):
        """As the installer clones it, at a time when `at` was the tip of main."""
        folder = tmp_path / name / "hermes-agent"
        install = Install(
            origin.clone(folder, "--branch", at, "--no-tags", *(options or ["--depth=1"])).folder
        )
        install.git("checkout", "-q", "-B", "main")
        install.git("update-ref", "refs/remotes/origin/main", "HEAD")
        install.git("config", "remote.origin.fetch", "+refs/heads/main:refs/remotes/origin/main")
        return install

    return make


@pytest.fixture
def install(make_install):
    return make_install()


@pytest.fixture
def carry_across(tmp_path):
    def carry_across(before, upstream_changes, own_change):
        """Replays one commit, without the cloning and fetching that come first in a stage."""
        repo = Repo.create(tmp_path / "clone")
        base = target = repo.commit("Begin", before)
        for number, change in enumerate(upstream_changes, 1):
            target = repo.commit(f"Upstream's change {number}", change)
        repo.git("checkout", "-q", "--detach", base)
        own = repo.commit("Our change", own_change)
        commit = CarriedCommit(own, "Our change", own)
        places = {"home": tmp_path, "checkout": repo.folder, "clone": repo.folder}
        ends = {"base": base, "old_head": own, "old_branch": None, "target": target, "head": target}
        replay(
            Git(repo.folder), Carry("id", "1", "2", branch="new", commits=[commit], **places, **ends), commit
        )
        return commit, repo

    return carry_across
