"""A release's known faults are fixed unasked, or the operator is told why not."""

from dataclasses import replace

import pytest
from tests.upgrade.carry.repos import LOOP, NEW_SLACK, Repo, statuses

from belay_cli import carry_view
from belay_upgrade import carry
from belay_upgrade.carry.faults import FIXABLE_FAULTS

NAMES = FIXABLE_FAULTS[0]
LOOKUP = "result = client.users_info(user=1)\nif not isinstance(result, dict):\n    pass\n"
MENDED = {NEW_SLACK: ("isinstance(result, dict)", "result")}
TOOL = {"tools/mine.py": "TOOL = 1\n"}


@pytest.fixture
def faulty(upstream, tmp_path):
    """Its branch `release` has the fault, and `main` the fix, some commits later."""
    faulty = upstream.clone(tmp_path / "faulty")
    faulty.commit("Release", {NEW_SLACK: LOOKUP})
    faulty.git("branch", "release")
    faulty.commit("Go on", {"later.txt": "later\n"})
    faulty.git("branch", "next")
    FIXABLE_FAULTS[0] = replace(NAMES, fix=faulty.commit(NAMES.subject, MENDED))
    yield faulty
    FIXABLE_FAULTS[0] = NAMES


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_the_fix_is_carried_said_and_not_counted(make_install, faulty, option, capsys):
    install = make_install("v2026.6.19", option, origin=faulty)
    install.commit("Add a tool", TOOL)

    staged = install.stage("release", expect_commits=1)

    assert [(each.sha, each.origin) for each in staged.commits] == [
        (faulty.head, "pick"),
        (install.head, "install"),
    ]
    assert "isinstance" not in Repo(staged.clone).read(NEW_SLACK)
    assert not (staged.clone / "later.txt").exists()
    assert staged.problems == []
    carry_view.show(carry.load(install.workspace))
    assert f"Added upstream's fix {faulty.head[:10]}" in capsys.readouterr().out


def test_a_clone_that_has_the_history_needs_no_network(make_install, faulty):
    install = make_install("v2026.6.19", "--single-branch", origin=faulty)
    install.git("fetch", "-q", "origin")
    release, fix = faulty.git("rev-parse", "release", "main").split()
    faulty.folder.rename(faulty.folder.with_name("gone"))

    assert [each.sha for each in install.stage(release).added_fixes] == [fix]


def test_a_fix_that_cannot_be_had_is_named_and_can_be_added_later(make_install, faulty, tmp_path):
    mirror = faulty.clone(tmp_path / "mirror", "--single-branch", "--branch=release")
    install = make_install(origin=mirror)

    staged = install.stage("release")

    assert (staged.complete, staged.commits, staged.added_fixes) == (True, [], [])
    assert f"could not be fetched from {mirror.folder.as_uri()} (" in staged.problems[0].message
    install.git("fetch", "-q", faulty.folder, faulty.head)
    picked = carry.resume(install.workspace, print, picks=[staged.problems[0].pick])
    assert (statuses(picked), picked.problems) == ([(NAMES.subject, "kept")], [])


def test_the_fix_can_be_declined_dropped_and_taken_back(make_install, faulty):
    install = make_install(origin=faulty)
    declined = install.plan("release", known_fixes=False)
    install.stage("release")

    for without in (declined, install.resume(faulty.head)):
        assert without.added_fixes == []
        assert f"--pick {faulty.head[:10]}" in without.problems[0].message
    for _ in range(2):
        back = carry.resume(install.workspace, print, picks=[faulty.head])
        assert (statuses(back), back.problems) == ([(NAMES.subject, "kept")], [])


def test_a_fix_that_is_asked_for_comes_once(make_install, faulty):
    planned = make_install(origin=faulty).plan("release", picks=[faulty.head[:10]])
    assert statuses(planned) == [(NAMES.subject, "kept")]


def test_the_next_upgrade_neither_repeats_nor_counts_it(make_install, faulty):
    install = make_install("release", origin=faulty)
    install.commit(NAMES.subject, MENDED)
    install.commit("Add a tool", TOOL)

    staged = install.stage("next", expect_commits=1)

    assert statuses(staged) == [(NAMES.subject, "kept"), ("Add a tool", "kept")]


def test_a_pick_during_a_conflict_waits_for_the_resolution(install, upstream):
    install.commit("Lower the limit", {LOOP: ("LIMIT = 90", "LIMIT = 50")})
    clone = Repo(install.stage().clone)
    clone.write({LOOP: clone.git("show", f"HEAD:{LOOP}").replace("500", "50") + "\n"})

    done = carry.resume(install.workspace, print, picks=["fix"])

    assert statuses(done) == [("Lower the limit", "resolved"), ("Fix the retries", "kept")]


def test_a_fault_without_a_fix_names_the_backends_in_use(make_install, faulty):
    skip = 'response_status == "completed" and issuer_kind not in ("codex_backend", "xai_responses")\n'
    release = faulty.commit("Skip some", {"agent/codex_responses_adapter.py": skip})
    install = make_install(origin=faulty)
    (install.home / "config.yaml").write_text("model:\n  provider: ${PROVIDER}\n")
    (install.home / ".env").write_text("PROVIDER=xai\n")

    (backends,) = install.plan(release).problems

    assert "skips these backends: Codex, xAI. This bot uses xAI" in backends.message
