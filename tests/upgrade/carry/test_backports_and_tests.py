"""Commits that upstream has too, and what becomes of a commit's own tests."""

import pytest
from tests.upgrade.carry.repos import LOOP, Repo, functions

from belay_upgrade import carry

FILE, TESTS = "agent/turn.py", "tests/test_turn.py"
BEFORE = {FILE: functions("begin", "finish"), TESTS: "def test_begin():\n    assert 1\n"}
FIX = {FILE: ("event.finish\n", "event.finish\n    finish_text = finish_text.removesuffix('done')\n")}
THEIR_TEST = {TESTS: BEFORE[TESTS] + "\n\ndef test_finish():\n    assert 2\n"}
REWORK = {FILE: ("removesuffix('done')", "removesuffix(event.ending)")}


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [([FIX | THEIR_TEST], FIX | THEIR_TEST), ([FIX | THEIR_TEST], FIX), ([FIX | THEIR_TEST, REWORK], FIX)],
    ids=["exact", "without its tests", "reworked since"],
)
def test_a_backport_is_absorbed(carry_across, theirs, mine):
    commit, clone = carry_across(BEFORE, theirs, mine)

    assert (commit.status, commit.new_sha) == ("absorbed", None)
    assert clone.read(FILE).count("removesuffix") == 1
    assert bool(commit.warnings) == (REWORK in theirs)


def test_a_backport_from_after_a_move_is_absorbed(carry_across):
    moved = "plugins/turn.py"
    theirs = [{FILE: None, moved: BEFORE[FILE]}, {moved: FIX[FILE]}, {moved: REWORK[FILE]}]

    commit, _ = carry_across(BEFORE, theirs, FIX)

    assert commit.status == "absorbed"
    assert commit.how[0].endswith("Upstream's change 2")


def test_a_backport_that_upstream_took_out_again_is_carried(carry_across):
    commit, clone = carry_across(BEFORE, [FIX, {FILE: BEFORE[FILE]}], FIX)
    assert commit.status == "kept"
    assert "removesuffix" in clone.read(FILE)


def test_an_absorbed_commit_keeps_tests_that_upstream_lacks(carry_across):
    commit, clone = carry_across(
        BEFORE, [FIX, REWORK], FIX | {"tests/test_mine.py": "def test_mine(): ...\n"}
    )
    assert commit.status == "absorbed"
    assert clone.git("show", "--format=", "--name-only", commit.new_sha) == "tests/test_mine.py"


def test_tests_that_conflict_are_set_aside_and_handed_to_the_gate(make_install, upstream, tmp_path):
    origin = upstream.clone(tmp_path / "origin")
    origin.commit("Prune the tests", {"tests/test_loop.py": None})
    install = make_install(origin=origin)
    mine = install.read("tests/test_loop.py") + "\n\ndef test_strip():\n    assert True\n"
    install.commit("Strip the step", {LOOP: ("event.step", "event.step.strip()"), "tests/test_loop.py": mine})

    staged = install.stage("main")

    [file] = carry.write_own_tests(staged, tmp_path / "tests")
    assert staged.commits[0].status == "adapted"
    assert not (Repo(staged.clone).folder / "tests/test_loop.py").exists()
    assert file.candidate.read_text().strip() == "def test_strip():\n    assert True"
    assert (file.names, file.baseline.name, file.baseline.read_text()) == (
        ["test_strip"],
        file.candidate.name,
        mine,
    )
