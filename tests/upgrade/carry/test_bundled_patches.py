"""`--with-patches`, on the files of a real Hermes."""

import re

from belay_upgrade import carry


def test_the_patches_are_added_once(hermes, make_install, upstream, tmp_path):
    series = "".join(patch.text for patch in carry.read_series(carry.series_dir()).patches)
    files = {path: (hermes.root / path).read_bytes() for path in re.findall(r"(?m)^--- a/(.*)", series)}
    origin = upstream.clone(tmp_path / "origin")
    origin.commit("Add Hermes's own files", files)
    install = make_install(origin=origin)

    staged = install.stage("main", with_patches=True)

    assert [(commit.origin, commit.status) for commit in staged.commits] == [("patch", "kept")] * 3
    assert [patch.applied for patch in carry.bundled_patches(staged.clone)] == [True] * 3
    carry.switch_to(staged)
    assert [commit.origin for commit in install.plan("main", with_patches=True).commits] == ["install"] * 3
