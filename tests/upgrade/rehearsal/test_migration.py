"""Whatever Hermes's migration does, a setting that the operator wrote keeps its effect or is a loss."""

import pytest
from tests.patched_hermes import patched_hermes

from belay_upgrade.config import ConfigEdit
from belay_upgrade.install import Profile
from belay_upgrade.rehearsal.changes import apply
from belay_upgrade.rehearsal.defaults import LEAVES_THE_BRANCH, plan_config
from belay_upgrade.rehearsal.migration import plan_migration

LAST_STEP = '        config["_config_version"] = latest_ver\n'
CARELESS = """\
        config["platforms"].pop("feishu")
        config["platforms"]["slack"]["extra"].pop("reply_in_thread")
        config["platform_toolsets"]["slack"] = ["hermes"]
"""
PLATFORMS = """\
platforms:
  feishu: {enabled: true, extra: {app_secret: hunter}}
  slack:
    extra:
      reply_in_thread: false  # We like it flat.
platform_toolsets: {slack: [hermes-slack]}
agent: {verify_on_stop: true}
"""


def planned(home, text, old, new):
    (home / "config.yaml").write_text(f"_config_version: 30\n{text}")
    migration = plan_migration(Profile("default", home), old.python, new.python)
    edit = ConfigEdit(home / "config.yaml")
    apply(migration.changes, edit)
    assert text.splitlines()[-1] in edit.content.decode()
    return migration, edit


def edited(hermes, folder, change):
    copy = patched_hermes(hermes, folder)
    for file in (folder / "source/hermes_cli").glob("*.py"):
        file.write_text(change(file.read_text()))
    return copy


def test_what_a_migration_deletes_or_rewrites_stays(tmp_path, old_hermes, new_hermes):
    careless = edited(
        new_hermes, tmp_path / "new", lambda text: text.replace(LAST_STEP, LAST_STEP + CARELESS)
    )

    migration, edit = planned(tmp_path, PLATFORMS, old_hermes, careless)

    assert edit.content.decode() == f"_config_version: 33\n{PLATFORMS}"
    assert migration.new.effective["platforms"]["feishu"]["enabled"] is True
    assert migration.losses == []
    [note] = migration.notes
    for key in ("feishu.enabled", "reply_in_thread", "platform_toolsets.slack", "agent.verify_on_stop"):
        assert key in note
    assert "hunter" not in repr(migration)


@pytest.mark.parametrize(
    ("settings", "lost", "note"),
    [
        ("max_async_children: 1", ["delegation.max_async_children"], ""),
        ("max_async_children: 8", [], "lives on as delegation.max_concurrent_children"),
        ("max_async_children: 3", [], "No longer read"),
    ],
)
def test_a_retired_setting(tmp_path, old_hermes, new_hermes, settings, lost, note):
    migration, _ = planned(tmp_path, f"delegation:\n  {settings}\n", old_hermes, new_hermes)

    assert [loss.name for loss in migration.losses] == lost
    assert [note in each for each in migration.notes] == [True] * bool(note)


def test_a_setting_that_is_forgotten_with_no_migration_is_a_loss(tmp_path, old_hermes, new_hermes):
    forgetful = edited(new_hermes, tmp_path / "new", lambda text: text.replace("non_interactive_local", "x"))
    text = "mine: {our_own_word: 1}\nupdates: {non_interactive_local_changes: discard}\n"

    migration, _ = planned(tmp_path, text, old_hermes, forgetful)

    assert [loss.name for loss in migration.losses] == ["updates.non_interactive_local_changes"]


def test_a_release_that_can_skip_an_update_of_our_branch_is_told_to(tmp_path, old_hermes, new_hermes):
    key = '"non_interactive_local_changes": "stash",'
    later = edited(
        new_hermes,
        tmp_path / "new",
        lambda text: text.replace(key, f'{key} "auto_switch_parked_branch": True,'),
    )
    (tmp_path / "config.yaml").write_text("_config_version: 30\n")

    def pinned(*accepted):
        plan = plan_config(Profile("default", tmp_path), old_hermes.python, later.python, accepted)
        return [change.after for change in plan.changes if change.name == LEAVES_THE_BRANCH]

    assert (pinned(), pinned(LEAVES_THE_BRANCH)) == ([False], [])
