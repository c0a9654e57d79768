"""`--to latest` is upstream's newest release, and never a step backwards."""

import pytest
from tests.in_process import belay
from tests.upgrade.carry.repos import TAGS

from belay_upgrade.carry import newest_release


@pytest.fixture
def mirror(upstream, tmp_path):
    return upstream.clone(tmp_path / "mirror")


def release(mirror, written, *tags):
    mirror.commit("Release", {"pyproject.toml": f'[project]\nname = "hermes-agent"\nversion = "{written}"\n'})
    for tag in tags:
        mirror.git("tag", tag)
    return mirror.head


def plan(install):
    return belay("upgrade", "plan", "--to", "latest", "--home", install.home, "--json")


@pytest.mark.parametrize(
    ("later", "tag", "version"),
    [
        ([], TAGS["0.21.0"], "0.21.0"),
        ([("0.21.1", "v2026.9.9"), ("0.21.2", "v2026.9.10")], "v2026.9.10", "0.21.2"),
        ([("0.21.1", "v2026.10.1"), ("0.21.1", "v2026.10.1.2")], "v2026.10.1.2", "0.21.1"),
        ([("0.21.1", "2026-10-01")], "2026-10-01", "0.21.1"),
        ([("0.0.0", "v0.22.9"), ("0.0.0", "v0.22.10")], "v0.22.10", "0.22.10"),
        ([("0.0.0", "v0.22.9"), ("0.0.0", "1.1.0"), ("0.0.0", "v0.22.10")], "1.1.0", "1.1.0"),
        ([("0.0.0", "v0.22.2"), ("0.0.0", "v0.22.2.post1")], "v0.22.2.post1", "0.22.2.post1"),
        ([("0.0.0", "v0.22.2"), ("0.23.0", "v2026.11.1")], "v2026.11.1", "0.23.0"),
        ([("0.0.0", "v0.22.2"), ("0.0.0", "v2026.11.1")], "v2026.11.1", None),
        ([("0.0.0", "v1.0.0rc1", "v1.0.0-beta.2", "v1.0.0.dev3", "nightly")], TAGS["0.21.0"], "0.21.0"),
        ([("0.22.0rc1", "v2026.10.1", "v2026.10.1-rc1")], TAGS["0.21.0"], "0.21.0"),
        ([("0.19.1", "v9.0.0", "v2027.1.1")], TAGS["0.21.0"], "0.21.0"),
    ],
)
def test_the_newest_release_however_it_is_spelt(make_install, mirror, later, tag, version):
    install = make_install(origin=mirror)
    for each in later:
        release(mirror, *each)

    found = newest_release(install.folder, None)

    assert (found.tag, found.version, found.commit) == (tag, version, mirror.git("rev-parse", f"{tag}^0"))


def test_a_plan_goes_to_it_and_not_to_the_tip(make_install, mirror):
    newest = mirror.head
    mirror.commit("Work on", {"more.txt": "more\n"})

    planned = plan(make_install(origin=mirror)).json

    assert (planned["to"], planned["target"]) == ("0.21.0", newest)


@pytest.mark.parametrize("depth", ["--depth=1", "--single-branch"])
@pytest.mark.parametrize("written", [None, "0.21.0", "0.22.0", "0.0.0"])
def test_an_install_at_or_past_it_has_nothing_to_do(make_install, mirror, depth, written):
    if written:
        release(mirror, written)
    install = make_install("main", depth, origin=mirror)
    install.commit("Add a tool", {"tools/mine.py": "TOOL = 1\n"})

    result = plan(install)

    assert (result.code, result.json["state"]) == (0, "current")


def test_a_later_tag_of_the_same_version_is_a_step_forward(make_install, mirror):
    install = make_install("main", origin=mirror)
    newest = release(mirror, "0.21.0", "v2026.9.2.2")
    install.commit("Add a tool, after that release", {"tools/mine.py": "TOOL = 1\n"})

    assert plan(install).json["target"] == newest


def test_the_installs_own_tags_do_not_stand_in_for_upstream(make_install, mirror):
    install = make_install(origin=mirror)
    install.git("tag", "v0.17.0")
    mirror.folder.rename(mirror.folder.with_name("gone"))

    assert "cannot fetch" in plan(install).refusal
