import os

import pytest
from tests.upgrade.carry.repos import TAGS, Install, Repo, build_upstream


@pytest.fixture(autouse=True)
def git_without_settings_or_network(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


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
