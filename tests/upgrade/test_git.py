"""git runs where it is told to, or the cause is named."""

import os
import subprocess
import sys

import pytest
from tests.upgrade.carry.repos import Repo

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

    done = subprocess.run(
        [sys.executable, "-m", "belay_cli", "patches", "list", *places],
        env=os.environ | {"GIT_CONFIG_GLOBAL": str(settings), "HOME": str(repository)},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 2
    assert f"(bad config line 1 in file {settings})" in done.stderr


def test_the_repository_of_a_hook_that_runs_us_is_ignored_and_stays_set(repository, monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/nowhere")

    assert Git(repository)("rev-parse", "--git-dir") == ".git"
    assert os.environ["GIT_DIR"] == "/nowhere"


@pytest.fixture
def history(tmp_path):
    repo = Repo.create(tmp_path / "repo")
    for number in range(3):
        repo.commit(f"Commit {number}", {"code/app.py": f"VERSION = {number}\n"})
    return repo


def test_git_may_say_no(history):
    git = Git(history.folder)

    assert (git.is_ancestor("HEAD~2", "HEAD"), git.is_ancestor("HEAD", "HEAD~2")) == (True, False)
    for tree in ("HEAD", ":0"):
        texts = [git.text(tree, path) for path in ("code/app.py", "code/none.py", "code")]
        assert texts == ["VERSION = 2\n", None, None]
    assert git.grep("HEAD", wanted=["absent"], kinds=[".py"]) == ""
    assert git.commit_id("absent") is None


@pytest.mark.parametrize("damage", ["missing", "garbled"])
@pytest.mark.parametrize(
    ("lost", "question"),
    [
        ("HEAD~1", lambda git, first: git.is_ancestor(first, "HEAD")),
        ("HEAD~2", lambda git, first: git.is_ancestor(first, "HEAD")),
        ("HEAD~1", lambda git, first: git.answer("merge-base", first, "HEAD")),
        ("HEAD:code/app.py", lambda git, _: git.text("HEAD", "code/app.py")),
        ("HEAD:code/app.py", lambda git, _: git.text(":0", "code/app.py")),
        ("HEAD:code", lambda git, _: git.text("HEAD", "code/app.py")),
        ("HEAD:code/app.py", lambda git, _: git.grep("HEAD", wanted=["VERSION"], kinds=[".py"])),
    ],
)
def test_a_failure_of_git_is_not_taken_for_no(history, damage, lost, question):
    first, sha = history.git("rev-parse", "HEAD~2", lost).split()
    (file := history.folder / ".git/objects" / sha[:2] / sha[2:]).unlink()
    if damage == "garbled":
        file.write_bytes(b"garbled")

    with pytest.raises(GitFailed):
        question(Git(history.folder), first)
