"""A file that another user leaves in the home, root included, is one that the bot may be unable to use."""

import os

import pytest
from tests.in_process import belay
from tests.plugin.insight import made_up_store


@pytest.mark.parametrize("verb", [("enable",), ("disable",), ("requests", "cancel", "request-")])
def test_no_verb_writes_in_another_users_home(tmp_path, monkeypatch, verb):
    (tmp_path / "config.yaml").touch()
    with made_up_store.writing(tmp_path) as store:
        store.turn(3)
        store.db.execute("UPDATE requests SET limits = '{}'")
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)

    assert "run this as that user" in belay(*verb, "--home", tmp_path, "--yes", "--json").json["error"]
    assert not (tmp_path / "plugins").exists()
    assert not (tmp_path / "belay/cancel").exists()
