"""However an install was cloned and changed, exactly its own commits are carried."""

import pytest
from tests.upgrade.carry.repos import LOOP, NEW_SLACK, OLD_SLACK, TAGS, Repo, statuses

from belay_upgrade import carry
from belay_upgrade.carry.clone import CANONICAL_URL, find_upstream
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.git import Git

OLD, NEW = TAGS["0.17.0"], TAGS["0.19.1"]
GREETING = {LOOP: ("event.step", "event.step.strip()")}


@pytest.mark.parametrize(
    ("at", "options"),
    [
        (OLD, ["--depth=1"]),
        ("between", ["--depth=1"]),
        (OLD, ["--single-branch"]),
        (OLD, ["--single-branch", "--filter=blob:none"]),
    ],
    ids=["shallow", "shallow between tags", "whole", "partial"],
)
def test_commits_reach_the_release_with_their_authors_and_production_is_only_read(
    make_install, upstream, at, options
):
    install = make_install(at, *options)
    base = install.head
    install.commit("Strip the step\n\nIt had spaces.\n# Not a comment.", GREETING)
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})
    before = install.state()

    staged = install.stage(expect_commits=2)

    assert statuses(staged) == [("Strip the step", "kept"), ("Add a tool", "kept")]
    assert (staged.from_version, staged.to_version, staged.base) == ("0.17.0", "0.19.1", base)
    assert install.state() == before
    assert install.git("rev-parse", staged.rescue_ref) == install.head
    assert len(carry.read_series(staged.export_dir).patches) == 2
    assert "Strip the step" in staged.range_diff
    credits = ("log", "-2", "--format=%an %ae %ad %B")
    assert install.git(*credits, staged.head) == install.git(*credits)
    assert install.git("rev-parse", f"{staged.head}~2") == upstream.git("rev-parse", f"{NEW}^{{commit}}")
    install.git("fsck", "--connectivity-only")


def test_only_what_is_needed_is_fetched(install, upstream):
    clone = Repo(install.stage().clone)

    fetched = clone.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()

    assert upstream.git("rev-parse", f"{NEW}:{NEW_SLACK}") in fetched
    for unneeded in ("main", f"{OLD}~2", f"{OLD}~2:old.bin"):
        assert upstream.git("rev-parse", unneeded) not in fetched


def test_a_plan_changes_nothing_and_goes_on_past_a_conflict(install):
    install.commit("Lower the limit", {LOOP: ("LIMIT = 90", "LIMIT = 50")})
    install.commit("Strip the step", GREETING)
    install.commit("Fix replies", {OLD_SLACK: ("event.send_reply", "event.reply")})
    install.write({"README.md": "edited\n"})
    before = {path: path.read_bytes() for path in install.home.rglob("*") if path.is_file()}

    planned = install.plan()

    assert [status for _, status in statuses(planned)] == ["conflict", "kept", "adapted"]
    assert "predicted without" in planned.commits[1].warnings[0]
    assert "uncommitted edits (README.md)" in planned.notes[0]
    assert {path: path.read_bytes() for path in install.home.rglob("*") if path.is_file()} == before


@pytest.fixture
def fork(upstream, tmp_path):
    """The operator has pushed two commits, and tagged them as upstream would."""
    fork = upstream.clone(tmp_path / "fork", "--single-branch", "--branch", OLD)
    fork.git("checkout", "-q", "-B", "main")
    fork.commit("Strip the step", GREETING)
    fork.git("tag", "v2026.6.25")
    fork.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})
    return fork


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_commits_pushed_to_a_fork_are_found_also_below_a_shallow_boundary(
    make_install, upstream, fork, option
):
    install = make_install("main", option, origin=fork)

    staged = install.stage(upstream=str(upstream.folder))

    assert statuses(staged) == [("Strip the step", "kept"), ("Add a tool", "kept")]


def test_a_forks_tag_hides_no_commit(make_install, upstream, fork):
    install = make_install("main", "--single-branch", origin=fork)
    install.git("fetch", "-q", "--tags")
    install.git("remote", "add", "upstream", upstream.folder.as_uri())

    assert [commit.subject for commit in carry.carried(install.folder).commits] == [
        "Strip the step",
        "Add a tool",
    ]
    assert len(install.plan().commits) == 2


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_an_export_has_the_commits_that_were_pushed_to_a_fork(make_install, upstream, fork, tmp_path, option):
    install = make_install("main", option, origin=fork)
    install.git("remote", "add", "upstream", (tmp_path / "gone").as_uri())
    with pytest.raises(BadInput, match="--base"):
        carry.export_series(install.folder, tmp_path / "out")
    install.git("remote", "set-url", "upstream", upstream.folder.as_uri())

    exported = carry.export_series(install.folder, tmp_path / "out")

    assert [path.name for path in exported.patches] == ["0001-Strip-the-step.patch", "0002-Add-a-tool.patch"]
    assert (exported.base, exported.is_guess) == (upstream.git("rev-parse", f"{OLD}^{{commit}}"), False)


def test_a_fork_on_github_is_not_taken_for_upstream(install):
    install.git("remote", "set-url", "origin", "git@github.com:someone/hermes-agent.git")
    assert find_upstream(Git(install.folder)).url == CANONICAL_URL
    assert not carry.carried(install.folder).is_guess
    install.git("tag", "--delete", OLD)
    assert carry.carried(install.folder).is_guess


def test_merges_are_flattened_and_what_was_changed_in_them_is_kept(make_install):
    install = make_install(OLD, "--single-branch")
    install.git("checkout", "-q", "-b", "topic")
    install.commit("Strip the step", GREETING)
    install.git("checkout", "-q", "main")
    install.commit("Lower the step", {LOOP: ("event.step", "event.step.lower()")})
    install.git("merge", "topic", check=False)
    install.git("checkout", "--ours", LOOP)
    install.commit("Merge topic", {LOOP: (".lower()", ".lower().strip()"), "merged.txt": "slipped in\n"})
    install.git("fetch", "-q", "origin", "between")
    install.git("merge", "-q", "--no-edit", "FETCH_HEAD")

    staged = install.stage()

    clone = Repo(staged.clone)
    assert staged.base == install.git("rev-parse", "HEAD^2")
    assert {"Strip the step", "Lower the step"} < {subject for subject, _ in statuses(staged)}
    assert "Document the agent" not in dict(statuses(staged))
    assert "event.step.lower().strip()" in clone.read(LOOP)
    assert clone.read("merged.txt") == "slipped in\n"


def test_uncommitted_edits_stop_a_stage_unless_they_are_carried(install):
    install.write(
        {**GREETING, "agent/new.py": "NEW = 1\n", "secret.env": "TOKEN=1", ".install_method": "git"}
    )
    before = install.state()
    with pytest.raises(NeedsOperator, match=r"uncommitted edits \(agent/loop.py\).*--include-dirty"):
        install.stage()

    clone = Repo(install.stage(include_dirty=True).clone)

    assert clone.git("show", "--format=", "--name-only").split() == [LOOP, "agent/new.py"]
    assert install.state() == before


@pytest.mark.parametrize("path", ["notes/release.txt", "notes", "settings.local"])
def test_an_untracked_file_that_the_release_would_overwrite_stops_it(install, path):
    install.write({path: "mine\n"})
    with pytest.raises(NeedsOperator, match=rf"would overwrite untracked files .* \({path}\)"):
        install.stage()
    assert not [*install.workspace.iterdir()]


def test_another_number_of_commits_than_expected_stops_it(install):
    install.commit("Strip the step", GREETING)
    with pytest.raises(NeedsOperator, match=r"has 1 commits .* not 3"):
        install.stage(expect_commits=3)


def test_an_unfinished_merge_is_refused(install):
    (install.folder / ".git/MERGE_HEAD").write_text(install.head)
    with pytest.raises(BadInput, match="git merge --abort"):
        install.plan()


def test_the_operators_git_settings_change_nothing(install, tmp_path, monkeypatch):
    install.commit("Fix replies", {OLD_SLACK: ("event.send_reply", "event.reply")})
    expected = Repo(install.stage().clone).tree
    hook = tmp_path / "hooks/post-checkout"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (tmp_path / "gitconfig").write_text(
        f"[core]\nautocrlf=true\nhooksPath={hook.parent}\nabbrev=5\n[commit]\ngpgSign=true\n[color]\nui=always\n"
        "diff=always\ngrep=always\n[diff]\nnoprefix=true\nexternal=false\nrenames=false\n[merge]\nrenames=false\n"
        "[grep]\nlineNumber=true\ncolumn=true\n[user]\nuseConfigOnly=true\n[log]\ndecorate=full\n"
        "[protocol]\nversion=0\n[transfer]\nfsckObjects=true\n[status]\nbranch=true\n[safe]\nbareRepository=explicit\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path))

    assert Repo(install.stage().clone).tree == expected


def test_a_token_in_a_remotes_address_is_neither_shown_nor_staged(install):
    install.git("fetch", "-q", "origin", "tag", NEW)
    install.git("remote", "set-url", "origin", "https://bot:s3cret@127.0.0.1/hermes.git")

    install.stage()
    with pytest.raises(BadInput, match=r"cannot fetch from https://127.0.0.1/hermes.git") as refusal:
        install.plan("0.21.0")

    assert "s3cret" not in str(refusal.value)
    assert not [
        file for file in install.home.glob("belay/**/*") if file.is_file() and b"s3cret" in file.read_bytes()
    ]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_git_status_hides_are_not_overlooked(install, mark):
    install.git("update-index", mark, LOOP, "README.md")
    install.write(GREETING)
    with pytest.raises(BadInput, match=r"told to overlook \(agent/loop.py\)"):
        install.stage(include_dirty=True)


def test_a_lock_file_that_only_npm_rewrote_is_no_edit(install):
    install.commit("Add a page", {"web/package.json": "{}", "web/package-lock.json": "{}"})
    install.write({"web/package-lock.json": "{ }"})
    assert carry.carried(install.folder).edited == []
    install.write({"web/package.json": "{ }"})
    assert carry.carried(install.folder).edited == ["web/package-lock.json", "web/package.json"]
