"""What `--to`, `--pick` and `--base` accept, and what a plan says of its target."""

import pytest
from tests.in_process import belay
from tests.upgrade.carry.repos import LOOP, TAGS, Repo, statuses

from belay_upgrade.errors import BadInput


@pytest.mark.parametrize("name", ["0.21.0", "v0.21.0", TAGS["0.21.0"], "main", "{id}", "{id:.9}"])
def test_a_target_is_a_version_tag_branch_or_commit(install, upstream, name):
    planned = install.plan(name.format(id=upstream.head))
    assert (planned.target, planned.to_version) == (upstream.head, "0.21.0")


def test_a_tag_counts_only_if_its_tree_has_that_version(make_install, upstream, tmp_path):
    mirror = upstream.clone(tmp_path / "mirror")
    mirror.git("tag", "v0.20.0", "main")
    with pytest.raises(
        BadInput, match=r"no Hermes version.* '0.20.0'; its newest release tags are .*v2026.9.2"
    ):
        make_install(origin=mirror).plan("0.20.0")


@pytest.mark.parametrize("name", ["", "--upload-pack=false", "no such", "0" * 40])
def test_an_unknown_target_is_refused(install, name):
    with pytest.raises(BadInput, match="has no Hermes version, tag, branch or commit"):
        install.plan(name)


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_a_target_behind_the_install_is_refused(make_install, option):
    with pytest.raises(BadInput, match="name a later release"):
        make_install("fix", option).plan("0.19.1")


def test_a_pick_from_after_the_release_comes_first(install, upstream):
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})

    staged = install.stage(
        picks=[upstream.git("rev-parse", "--short", "fix"), upstream.git("rev-parse", "between")]
    )

    assert statuses(staged) == [
        ("Fix the retries", "kept"),
        ("Document the agent", "absorbed"),
        ("Add a tool", "kept"),
    ]
    assert "RETRIES = 4" in Repo(staged.clone).read(LOOP)


def test_a_given_base_decides_what_is_carried(install):
    first = install.commit("Leave this behind", {"a.txt": "a\n"})
    install.commit("Carry this", {"b.txt": "b\n"})
    assert statuses(install.plan(base=first)) == [("Carry this", "kept")]
    with pytest.raises(BadInput, match="--base nowhere is not in the history"):
        install.plan(base="nowhere")


def test_a_release_with_its_version_in_a_tag_can_be_carried_to(make_install, upstream, tmp_path):
    mirror = upstream.clone(tmp_path / "mirror")
    mirror.commit("Build with pm", {"pyproject.toml": ('"0.21.0"', '"0.0.0"'), "pm/environments.py": "\n"})
    mirror.git("tag", "v0.23.0")
    install = make_install(origin=mirror)
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})

    planned = install.plan("0.23.0")
    assert (planned.to_version, statuses(planned)) == ("0.23.0", [("Add a tool", "kept")])
    assert install.stage("0.23.0").to_version == "0.23.0"


def test_a_plan_says_what_would_stop_the_staging(install):
    planned = belay("upgrade", "plan", "--to", "0.19.1", "--home", install.folder.parent)

    assert "Staging will stop: found no Hermes environment" in " ".join(planned.out.split())
    assert "Next: the same with" not in planned.out


def test_commits_that_hermes_update_took_out_are_found(install):
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})
    own = install.head
    install.git("update-ref", f"refs/hermes-update-backups/diverged-main-20261201-101500-{own[:12]}", own)
    install.git("reset", "-q", "--hard", "origin/main")
    status = ("upgrade", "status", "--home", install.folder.parent)

    assert belay(*status, "--json").json["missing_commits"] == [{"sha": own, "subject": "Add a tool"}]
    assert "Add a tool" in belay(*status).out
    install.git("cherry-pick", own)
    assert belay(*status, "--json").json["missing_commits"] == []
