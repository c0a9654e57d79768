"""The plugin's one line about the upgrade, read from records that a release has stored."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from belay_upgrade.install import changing
from hermes_belay.store.upgrade import standing

STORED = Path(__file__).parents[1] / "upgrade" / "format_1"


def lay_out(home, number, **changes):
    """Each keyword names a record, and what differs in it from the stored one."""
    folder = home / "belay" / "upgrades" / str(number)
    folder.mkdir(parents=True)
    (home / "config.yaml").touch()
    for name, change in ({"stage": {}, "carry": {}} | changes).items():
        stored = json.loads((STORED / f"{name}.json").read_text())
        (folder / f"{name}.json").write_text(json.dumps(stored | change))
    return folder


@pytest.mark.parametrize(
    ("records", "at_rest", "at_work"),
    [
        ({"stage": {"rehearsals": None}}, "staging_cut_short", "staging"),
        ({"carry": {"complete": False, "commits": [{"status": "conflict"}]}}, "conflict", "conflict"),
        ({}, "staged", "staged"),
        ({"verdict": {"passed": False}}, "gate_failed", "gate_failed"),
        ({"verdict": {"passed": True}}, "ready", "ready"),
        ({"journal": {"phase": "cutting_over"}}, "cut_short", "cutting_over"),
        ({"journal": {"phase": "rolling_back"}}, "cut_short", "rolling_back"),
        ({"journal": {"phase": "live"}}, "live", "live"),
        ({"journal": {"phase": "rolled_back"}}, "rolled_back", "rolled_back"),
    ],
)
def test_each_state(tmp_path, records, at_rest, at_work):
    lay_out(tmp_path, 9, journal={"phase": "live"})
    lay_out(tmp_path, 10, **records)

    for lock, state in ((nullcontext(), at_rest), (changing(tmp_path), at_work)):
        with lock:
            assert standing(tmp_path).state == state


def test_a_rollback_that_was_cut_short_comes_before_a_later_stage(tmp_path):
    lay_out(tmp_path, 1, journal={"phase": "rolling_back"})
    lay_out(tmp_path, 2, verdict={"passed": True})

    found = standing(tmp_path)

    assert (found.state, found.is_trouble) == ("cut_short", True)
    assert "0.17.0 and 0.19.0" in found.line


def test_damaged_records_are_not_taken_for_none(tmp_path):
    folder = lay_out(tmp_path, 1)
    (folder / "journal.json").write_text('{"pha')
    assert standing(tmp_path).state == "unreadable"

    shutil.rmtree(folder)
    assert standing(tmp_path).state == "none"
