"""A conflict stops the stage in an ordinary work tree; the operator resolves it once."""

import pytest
from tests.upgrade.carry.repos import LOOP, TAGS, Repo, statuses

from belay_cli import carry_view
from belay_upgrade import carry
from belay_upgrade.errors import BadInput, NeedsOperator


@pytest.fixture
def stopped(install):
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})
    install.commit("Lower the limit", {LOOP: ("LIMIT = 90", "LIMIT = 50")})
    install.commit("Strip the step", {LOOP: ("event.step", "event.step.strip()")})
    return install.stage()


def resolve(stopped):
    clone = Repo(stopped.clone)
    clone.git("checkout", "--ours", LOOP)
    clone.write({LOOP: ("LIMIT = 500", "LIMIT = 250")})
    return clone


def test_it_names_the_upstream_commit_and_shows_both_sides(stopped, capsys):
    carry_view.show(stopped)

    shown = " ".join(capsys.readouterr().out.split())
    assert [status for _, status in statuses(stopped)] == ["kept", "conflict", "pending"]
    assert "conflict in agent/loop.py:1: upstream changed the same lines" in shown
    assert (
        "Raise the limit it was: | LIMIT = 90 upstream has: | LIMIT = 500 your commit has: | LIMIT = 50"
        in shown
    )
    assert f"cd '{stopped.clone}'" in shown
    assert Repo(stopped.clone).git("status", "--short") == f"UU {LOOP}"


@pytest.mark.parametrize("then", [[], ["add", "."], ["commit", "-am", "wip"]], ids=["edit", "add", "commit"])
def test_continue_takes_the_resolution_under_the_original_message(install, stopped, then):
    clone = resolve(stopped)
    if then:
        clone.git(*then)

    done = install.resume()

    assert [status for _, status in statuses(done)] == ["kept", "resolved", "kept"]
    assert clone.git("log", "-3", "--format=%an %ad %s") == install.git("log", "-3", "--format=%an %ad %s")
    assert "LIMIT = 250" in clone.read(LOOP)
    assert not clone.git("status", "--short")
    assert f"2:  {done.commits[1].sha[:7]} ! 2:  {done.commits[1].new_sha[:7]} Lower" in done.range_diff
    assert carry.load(install.workspace) == done == install.resume()


def test_continue_refuses_markers_and_an_emptied_commit(install, stopped):
    clone = Repo(stopped.clone)
    clone.git("add", LOOP)
    with pytest.raises(NeedsOperator, match=r"conflict markers remain .*agent/loop.py"):
        install.resume()
    clone.git("checkout", "HEAD", LOOP)
    with pytest.raises(NeedsOperator, match=f"--drop {stopped.conflict.sha[:10]}"):
        install.resume()


def test_any_commit_can_be_dropped(install, stopped):
    with pytest.raises(BadInput, match="does not name one of the commits"):
        install.resume("f" * 12)

    done = install.resume(stopped.conflict.sha[:7], stopped.commits[0].sha[:7])

    assert [status for _, status in statuses(done)] == ["dropped", "dropped", "kept"]
    assert install.git("diff", "--name-only", done.target, done.head) == LOOP


def test_dropping_an_earlier_commit_does_not_lose_a_resolution_under_way(install, stopped):
    clone = resolve(stopped)

    done = install.resume(stopped.commits[0].sha)

    assert [status for _, status in statuses(done)] == ["dropped", "resolved", "kept"]
    assert "LIMIT = 250" in clone.read(LOOP)


def test_a_fix_committed_on_top_of_a_finished_stage_is_taken_in(install):
    clone = Repo(install.stage().clone)
    clone.write({"README.md": "fixed\n"})
    with pytest.raises(NeedsOperator, match="commit or discard"):
        install.resume()
    fix = clone.commit("Fix what the gate found", {})

    assert install.resume().head == fix == install.git("rev-parse", f"{fix}^{{commit}}")


@pytest.mark.parametrize("deployed", [False, True], ids=["aborted", "rolled back"])
def test_a_resolution_is_reused(install, stopped, deployed):
    resolve(stopped)
    first = install.resume()
    if deployed:
        carry.switch_to(first)
        carry.switch_back(first)
    carry.forget(first)
    install.git("gc", "-q", "--prune=now")

    same, later = install.stage(), install.stage("0.21.0")

    assert (same.commits[1].status, same.adapted) == ("resolved", [])
    assert later.adapted == [later.commits[1]]
    assert "LIMIT = 250" in Repo(later.clone).read(LOOP)


def test_a_second_upgrade_starts_from_the_recorded_base(install, stopped, upstream):
    resolve(stopped)
    first = install.resume()
    carry.switch_to(first)
    assert len(carry.carried(install.folder).commits) == 3

    second = install.stage("0.21.0", expect_commits=3)

    assert second.base == upstream.git("rev-parse", f"{TAGS['0.19.1']}^{{commit}}")
    assert [status for _, status in statuses(second)] == ["kept"] * 3
    assert "LIMIT = 250" in Repo(second.clone).read(LOOP)


def test_a_file_that_upstream_removed_needs_a_decision(make_install, upstream, tmp_path):
    origin = upstream.clone(tmp_path / "origin")
    origin.commit("Remove the readme", {"README.md": None})
    install = make_install(origin=origin)
    install.commit("Name the bot", {"README.md": "Our bot\n"})
    stopped = install.stage("main")

    [collision] = stopped.conflict.collisions
    assert collision.reason == "upstream removed this file"
    assert "Remove the readme" in collision.upstream_commits[0]
    with pytest.raises(NeedsOperator, match=r"still to be decided .*README.md"):
        install.resume()
    Repo(stopped.clone).git("add", "README.md")
    assert statuses(install.resume()) == [("Name the bot", "resolved")]


@pytest.mark.parametrize(("text", "cause"), [("{", "is damaged"), ('{"carry_format": 9}', "format 9")])
def test_an_unreadable_record_is_refused(tmp_path, text, cause):
    (tmp_path / "carry.json").write_text(text)
    with pytest.raises(BadInput, match=cause):
        carry.load(tmp_path)
