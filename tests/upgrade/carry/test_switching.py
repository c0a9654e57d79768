"""The live checkout at cutover, at rollback and after `hermes update`."""

import re
import shlex
import shutil

import pytest
from tests.upgrade.carry.repos import LOOP, NEW_SLACK, OLD_SLACK, Repo, statuses

from belay_upgrade import carry
from belay_upgrade.carry.deploy import mend
from belay_upgrade.errors import NeedsOperator


@pytest.fixture
def staged(install):
    install.commit("Fix replies", {OLD_SLACK: ("event.send_reply", "event.reply")})
    return install.stage()


@pytest.mark.parametrize("detached", [False, True])
def test_there_and_back_needs_no_clone_and_restores_uncommitted_edits(install, detached):
    if detached:
        install.git("checkout", "-q", "--detach")
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})
    install.write({"README.md": "edited\n", "tools/new.py": "NEW = 1\n", "venv/python": "stays"})
    history, _, files = install.state()
    staged = install.stage(include_dirty=True)
    shutil.rmtree(staged.clone)

    carry.require_unchanged(staged)
    assert carry.switch_to(staged) == carry.switch_to(staged) == []
    assert install.git("status", "-sb") == f"## {staged.branch}"
    assert (install.head, install.read("README.md")) == (staged.head, "edited\n")

    assert carry.switch_back(staged) == carry.switch_back(staged) == []
    assert install.state()[::2] == (history, files)
    assert install.git("branch", "--show-current") == ("" if detached else "main")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda install: install.commit("Late", {}), "moved from"),
        (lambda install: install.write({"README.md": "late\n"}), r"edited after staging \(README.md\)"),
        (lambda install: install.write({"notes/release.txt": "late\n"}), "would overwrite"),
    ],
)
def test_a_production_that_changed_after_staging_is_noticed(install, staged, change, complaint):
    change(install)
    with pytest.raises(NeedsOperator, match=complaint):
        carry.require_unchanged(staged)


def test_a_switch_that_was_killed_halfway_can_be_undone(install, staged):
    before = install.state()
    install.write({NEW_SLACK: Repo(staged.clone).read(NEW_SLACK), OLD_SLACK: None, ".git/index.lock": ""})

    carry.switch_back(staged)

    assert install.state() == before


@pytest.mark.parametrize("filling", [b"", bytes(41)], ids=["empty", "zeros"])
@pytest.mark.parametrize("lost", [["BRANCH"], ["HEAD"], ["index"], ["BRANCH", "HEAD", "index"]], ids=" ".join)
@pytest.mark.parametrize("forward", [True, False], ids=["on", "back"])
def test_a_switch_outlasts_a_power_cut_that_blanks_what_it_wrote(install, staged, forward, lost, filling):
    code = install.read(OLD_SLACK)
    carry.switch_to(staged)
    head, path, code = (
        (staged.head, NEW_SLACK, install.read(NEW_SLACK)) if forward else (staged.old_head, OLD_SLACK, code)
    )
    for name in [NEW_SLACK, *(f".git/{each}" for each in lost)]:
        (install.folder / name.replace("BRANCH", f"refs/heads/{staged.branch}")).write_bytes(filling)

    mend(staged)
    (carry.switch_to if forward else carry.switch_back)(staged)

    assert (install.head, install.read(path), install.git("status", "--porcelain")) == (head, code, "")
    install.git("fsck", "--no-dangling")


def test_a_rollback_saves_what_was_edited_since(install, staged):
    carry.switch_to(staged)
    install.write({"README.md": "late\n"})

    [note] = carry.switch_back(staged)

    assert install.git("show", f"{note.split()[-1]}:README.md") == "late"


def hermes_update(install):
    install.git("fetch", "-q", "origin")
    install.git("checkout", "-q", "main")
    install.git("reset", "-q", "--hard", "origin/main")


def test_drift_is_reported_with_two_ways_out_that_work(install, staged):
    carry.switch_to(staged)
    install.commit("More of ours", {})
    assert carry.drift(staged) is None
    hermes_update(install)

    advice = carry.drift(staged)

    forward = install.stage("main", picks=re.findall(r"--pick (\w+)", advice))
    assert statuses(forward) == [("Fix replies", "kept"), ("More of ours", "kept")]
    assert "event.reply" in Repo(forward.clone).read(NEW_SLACK)
    install.git(*shlex.split(re.search("`git (.*?)`", advice)[1]))
    assert carry.drift(staged) is None
    assert install.git("log", "-1", "--format=%s") == "More of ours"


def test_a_commit_that_hermes_update_discarded_can_be_picked_across_a_move(install):
    lost = install.commit("Fix replies", {OLD_SLACK: ("event.send_reply", "event.reply")})
    hermes_update(install)

    [commit] = install.plan("main", picks=[lost]).commits

    assert commit.how == [f"{OLD_SLACK}: followed to its new name, {NEW_SLACK}"]


def test_an_install_can_be_carried_back_to_a_base_that_it_has_run(install):
    install.commit("Strip the step", {LOOP: ("event.step", "event.step.strip()")})
    tree, first = install.tree, install.stage()
    carry.switch_to(first)

    back = install.stage(first.base[:10])

    assert (statuses(back), Repo(back.clone).tree) == ([("Strip the step", "kept")], tree)
