"""A build without one commit keeps the later ones, or is refused."""

import pytest
from tests.upgrade.carry.repos import Repo

from belay_upgrade.git import Git
from belay_upgrade.proof.table import CannotPlay
from belay_upgrade.proof.without import files_without

APP = "def run(a):\n    one = a\n    return one\n"
GUARD = {"app.py": ("    return", "    if a:\n        a = 2\n    return")}
HELPER = {"app.py": APP + "\n\ndef helper(text):\n    pass\n"}


def without(folder, own, later):
    repo = Repo.create(folder / "repo")
    repo.commit("Begin", {"app.py": APP, "other.py": "print(dict(text=1))\n", "gone.md": "Old."})
    commit = repo.commit("Own", own)
    return files_without(Git(repo.folder), commit, repo.commit("Later", later))


def test_added_and_removed_files_go_back_and_tests_stay(tmp_path):
    own = {"new.py": "X = 1\n", "gone.md": None, "tests/test_new.py": "pass\n"}

    assert without(tmp_path, own, {}) == {"new.py": None, "gone.md": b"Old."}


@pytest.mark.parametrize(
    "later",
    [("    if a:", "    print(a)\n    if a:"), ("    return", "    print(a)\n    return")],
    ids=["just before", "just after"],
)
def test_a_later_commits_line_next_to_its_own_stays(tmp_path, later):
    files = without(tmp_path, GUARD, {"app.py": later})

    assert files == {"app.py": b"def run(a):\n    one = a\n    print(a)\n    return one\n"}


def test_a_name_that_hermes_has_anyway_does_not_tie_two_commits(tmp_path):
    assert without(tmp_path, HELPER, {"other.py": "print(dict(text=2))\n"}) == {"app.py": APP.encode()}


@pytest.mark.parametrize(
    ("own", "later", "reason"),
    [
        (GUARD, {"app.py": ("a = 2", "a = 3")}, "builds on its lines in app.py"),
        (GUARD, {"app.py": ("    return", "        a += 1\n    return")}, "builds on its lines"),
        (GUARD, {"app.py": ("    return", "    else:\n        a = 0\n    return")}, "builds on its lines"),
        ({"new.py": "X = 1\n"}, {"new.py": "X = 1\nY = 2\n"}, "builds on its lines in new.py"),
        (HELPER, {"app.py": ("one = a", "one = helper(a)")}, "uses its helper in app.py"),
        (HELPER, {"other.py": "from app import helper\n"}, "uses its helper in other.py"),
        (HELPER, {"other.py": "import app\napp.helper(1)\n"}, "uses its helper in other.py"),
        ({"new.py": "X = 1\n"}, {"other.py": "import new\n"}, "uses its new in other.py"),
        ({"app.py": "import os\n" + APP}, {"app.py": ("return one", "return os")}, "uses its os"),
        ({"tests/test_a.py": "pass\n"}, {}, "nothing but tests"),
    ],
)
def test_there_is_no_build_without_a_commit_that_a_later_one_needs(tmp_path, own, later, reason):
    with pytest.raises(CannotPlay, match=reason):
        without(tmp_path, own, later)
