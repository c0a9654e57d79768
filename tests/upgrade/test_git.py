"""git runs where it is told to, or the cause is named."""

import os
import subprocess
import sys

import pytest

from belay_upgrade.git import Git, GitFailed


@pytest.fixture
def repository(tmp_path):
    Git(tmp_path)("init", "-q")
    return tmp_path


def test_a_folder_that_is_gone_does_not_send_git_to_the_operators_own(repository, monkeypatch):
    monkeypatch.chdir(repository)

    with pytest.raises(GitFailed, match=r"cannot change to .*gone"):
        Git(repository / "gone")("rev-parse", "--show-toplevel")


def test_a_typo_in_gits_settings_is_named(repository):
    (settings := repository / "gitconfig").write_text("[user\n")
    (repository / "config.yaml").write_text("model: scripted\n")
    (repository / "pyproject.toml").write_text('[project]\nname = "hermes-agent"\nversion = "0.17.0"\n')
    places = ("--home", repository, "--checkout", repository)

    # In a new process, since GitPython runs git when it is first imported.
    done = subprocess.run(
        [sys.executable, "-m", "belay_cli", "patches", "list", *places],
        env=os.environ | {"GIT_CONFIG_GLOBAL": str(settings), "HOME": str(repository)},
        capture_output=True,
        text=True,
    )

    told = f"error: git does not start (bad config line 1 in file {settings}); fix that and run this again\n"
    assert (done.returncode, done.stderr) == (2, told)
