"""Real Hermes interpreters are asked what their defaults are."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from belay_regression.gate.twin import make_twin
from belay_upgrade.config import ConfigEdit, read_config
from belay_upgrade.config.secrets import MASK, masked
from belay_upgrade.database import back_up, message_mark
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Profile, run_snippet
from belay_upgrade.rehearsal import rehearse
from belay_upgrade.rehearsal.changes import apply
from belay_upgrade.rehearsal.database import DatabaseTrial, rehearse_database
from belay_upgrade.rehearsal.defaults import ChangedDefault, _unused_platforms, plan_config
from belay_upgrade.staging.review import brief, settings_in
from belay_upgrade.threads import Scheme, Teams

SECRET = "hunter"
CONFIG = f"""\
# Ours.
_config_version: 30
approvals:
  timeout: 45  # Set by hand.
model: {{default: some-model, api_key: {SECRET}}}
mcp_servers:
  files: {{command: touch, args: [{SECRET}], env: {{ANY: {SECRET}}}}}
mine: ${{FROM_ENV}}
"""


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    return Profile("default", tmp_path)


def test_dangerous_defaults_are_pinned_unless_set_or_accepted(profile, old_hermes, new_hermes):
    plan = plan_config(profile, old_hermes.python, new_hermes.python, ["display.show_reasoning"])

    pinned = {default.key: (default.old, default.new) for default in plan.defaults if default.pinned}
    assert pinned == {
        "approvals.mode": ("manual", "smart"),
        "agent.restart_drain_timeout": (180, 0),
        "session_reset.mode": ("both", "none"),
        **({"agent.max_turns": (90, 500)} if new_hermes.at_least("0.19.1") else {}),
    }
    shown = {default.key for default in plan.defaults if not default.pinned}
    assert shown >= {"display.show_reasoning", "compression.hygiene_hard_message_limit"}
    assert SECRET not in repr(plan)
    assert profile.config_path.read_text() == CONFIG
    edit = ConfigEdit(profile.config_path)
    apply(plan.changes, edit)
    assert set(CONFIG.splitlines()) - set(edit.content.decode().splitlines()) == {"_config_version: 30"}
    assert edit.data["_config_version"] == 33


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "TELEGRAM_BOT_TOKEN=1\nDISCORD_BOT_TOKEN=\n"),
        ("gateway_state.json", '{"platforms": {"telegram": {}}}'),
        ("config.yaml", "gateway: {platforms: {telegram: {enabled: true}}}"),
    ],
)
def test_a_platform_that_is_set_up_anywhere_is_in_use(profile, name, content):
    (profile.home / name).write_text(content)

    assert _unused_platforms(profile, read_config(profile.config_path), ["telegram", "discord"]) == {
        "discord"
    }


@pytest.mark.parametrize(
    ("config", "env", "listed"),
    [
        ({}, "", []),
        ({"terminal": {"backend": "docker"}}, "", ["docker_image"]),
        ({"terminal": {"backend": "local"}}, "TERMINAL_ENV=vercel_sandbox\n", ["vercel_runtime"]),
        ({"terminal": {"backend": "${BACKEND}"}}, "", ["docker_image", "modal_image", "vercel_runtime"]),
    ],
)
def test_a_terminal_backends_default_is_listed_only_where_it_is_used(
    profile, monkeypatch, config, env, listed
):
    (profile.home / ".env").write_text(env)
    keys = ("timeout", "docker_image", "modal_image", "vercel_runtime")
    old, new = (SimpleNamespace(effective={"terminal": dict.fromkeys(keys, n)}, platforms=[]) for n in (1, 2))
    migration = SimpleNamespace(config=config, old=old, new=new, changes=[], losses=[], notes=[])
    monkeypatch.setattr("belay_upgrade.rehearsal.defaults.plan_migration", lambda *_: migration)

    plan = plan_config(profile, None, None, [])

    assert [each.key.removeprefix("terminal.") for each in plan.defaults if each.in_use] == [
        "timeout",
        *listed,
    ]


def test_a_long_value_is_shown_with_its_end():
    image = "docker://nikolaik/python-nodejs:python3.11-nodejs20"

    assert brief(image) == f'"{image}"'
    assert brief(f"{'registry/' * 20}image:20").endswith('image:20"')
    assert len(brief(list(range(500)))) < 80


def test_a_changed_default_is_listed_once_and_only_for_a_platform_in_use():
    shared = [ChangedDefault("approvals.mode", 1, 2, True), ChangedDefault("discord.x", 1, 2, False, False)]
    own = ChangedDefault("agent.clarify_timeout", 1, 2, False)
    rehearsals = {
        "default": SimpleNamespace(defaults=shared, changes=[], notes=[]),
        "work": SimpleNamespace(defaults=[*shared, own], changes=[], notes=[]),
    }

    pins, others = settings_in(rehearsals)

    assert (pins.startswith("Pinned"), pins.endswith("approvals.mode 1 (not 2).")) == (True, True)
    assert others == "In work: New defaults: agent.clarify_timeout 2 (was 1)."


def test_the_database_is_migrated_on_a_copy_that_does_not_stay(profile, old_hermes, new_hermes):
    fill = "import hermes_state; d = hermes_state.SessionDB(); d.create_session('s', 'slack')\n"
    run_snippet(
        old_hermes.python, fill + "result = d.append_message('s', 'user', 'hi')", hermes_home=profile.home
    )
    before = (profile.home / "state.db").read_bytes()

    trial = rehearse_database(profile, old_hermes.python, new_hermes.python, profile.home / "copy")

    assert trial == DatabaseTrial(1, no_way_back=None)
    assert (profile.home / "state.db").read_bytes() == before
    assert not (profile.home / "copy").exists()


def with_a_migration(hermes, folder, statement):
    """A release that leaves the database with one more change of its schema."""
    source = (hermes.root / "hermes_state.py").read_text()
    source += (
        "\n_close = SessionDB.close\n"
        f"SessionDB.close = lambda self: (self._conn and self._conn.execute({statement!r}), _close(self))\n"
    )
    return make_twin(hermes, folder, {"hermes_state.py": source.encode()}).python


def test_a_database_that_the_old_release_cannot_go_on_with_is_found(profile, new_hermes, tmp_path_factory):
    def why(old, new):
        return rehearse_database(profile, old, new, profile.home / "copy").no_way_back

    plain = new_hermes.python
    run_snippet(
        plain, "import hermes_state; result = bool(hermes_state.SessionDB())", hermes_home=profile.home
    )
    ledger, strict = (
        with_a_migration(new_hermes, tmp_path_factory.mktemp("release"), statement)
        for statement in (
            "CREATE TABLE IF NOT EXISTS session_admissions (seq)",
            "CREATE TRIGGER t BEFORE INSERT ON messages BEGIN SELECT RAISE(ABORT, 'too old'); END",
        )
    )

    assert "session_admissions" in why(plain, ledger)
    assert why(ledger, ledger) is None
    assert "too old" in why(plain, strict)


def test_threads_that_would_lose_their_history_stop_the_rehearsal(profile):
    (profile.home / "sessions").mkdir()
    routes = '{"agent:main:slack:group:C1:17.1": {"origin": {"chat_id": "C1"}}}'
    (profile.home / "sessions/sessions.json").write_text(routes)

    with pytest.raises(NeedsOperator, match=r"in C1 would lose their history.*--slack-team"):
        rehearse(
            profile, None, None, scheme=Scheme(True, True, True), teams=Teams(), accepted=(), scratch=None
        )


def test_a_backup_has_the_rows_that_are_still_in_the_write_ahead_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE messages (id); INSERT INTO messages VALUES (7)"
        )

        back_up(tmp_path / "state.db", tmp_path / "copy.db")

    assert message_mark(tmp_path / "copy.db") == (1, 7)
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "config",
    [
        {"api_key": "short"},
        {"password": 1234},
        {"apiKey": "short"},
        {"base_url": "https://me:pw@example.invalid"},
        {"harmless_name": "xoxb-1234-abcd"},
        {"headers": {"X-Anything": "short"}},
        {"args": ["--pin", "short"]},
    ],
)
def test_what_could_be_a_secret_is_masked(config):
    assert MASK in repr(masked(config))
    assert not any(secret in repr(masked(config)) for secret in ("short", "1234", "pw"))


def test_settings_are_not_masked():
    config = {"approvals": {"mode": "manual", "timeout": 60}, "max_tokens": 5, "ratio": "70%", "on": True}

    assert masked(config) == config
