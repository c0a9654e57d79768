"""What a release has stored opens whole. `format_1/` was written by that release, and is never to be edited.

Only the paths and the author in it are made up.
"""

import json
from pathlib import Path

import pytest
from tests.upgrade.carry.repos import Repo

from belay_regression.gate import Verdict
from belay_upgrade import carry
from belay_upgrade.records import load_record, save_record
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.verdict import BoundVerdict
from belay_upgrade.switch.journal import Journal
from belay_upgrade.switch.steps import CUTOVER, ROLLBACK

STORED = Path(__file__).with_name("format_1")


def stored(name):
    return json.loads((STORED / name).read_text())


def only_keys_of(old, new):
    """A later release may add keys."""
    if isinstance(old, dict):
        return {key: only_keys_of(value, new[key]) for key, value in old.items()}
    return [only_keys_of(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def assert_whole(old, new):
    assert only_keys_of(old, json.loads(json.dumps(new))) == old


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("stage.json", Stage),
        ("verdict.json", BoundVerdict),
        ("journal.json", Journal),
        ("journal-cut-short.json", Journal),
    ],
)
def test_a_record(tmp_path, name, kind):
    save_record(tmp_path / name, load_record(STORED / name, kind))

    assert_whole(stored(name), json.loads((tmp_path / name).read_text()))


def test_the_steps_that_a_journal_may_name():
    forward = "prepare copy_databases snapshot switch_code switch_environment edit_config rekey_threads soak"
    back = "restore_environment restore_code restore_config restore_threads restore_service"
    for plan, names in ((CUTOVER, forward), (ROLLBACK, back)):
        assert set(plan) >= set(f"{names} wait_for_idle stop start verify".split())


def test_a_carry():
    assert_whole(stored("carry.json"), carry.load(STORED).to_json())


def test_the_gates_report():
    report = stored("verdict.json")["report"]

    assert_whole(report, Verdict.from_json(report).to_json())


def test_a_patch_export(tmp_path):
    repo = Repo.create(tmp_path / "repo")
    repo.commit("Begin", {"README.md": "Hello\n"})

    carry.apply_series(repo.folder, STORED / "export")

    assert repo.git("log", "-1", "--format=%B", "HEAD^") == "Add a tool\n\nAbove\n---\nFrom here on"
    assert repo.read("tools/mine.py") == "TOOL = 'é'\n"
    assert (repo.folder / "logo.png").read_bytes() == b"\x89\0\xff"
