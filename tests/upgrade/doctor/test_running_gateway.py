"""`enable` and `doctor` beside a real gateway."""

import os
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest
from tests.in_process import belay

from belay_regression.model import say
from hermes_belay.store.paths import database_path


@pytest.fixture(scope="module")
def sandbox_options():
    return {"config": {"agent": {"max_turns": 150}}}


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    assert belay("enable", "--home", shared_sandbox.home.path, "--yes").code == 0
    return shared_sandbox


def doctor(bot, *options):
    """It has to find Hermes by itself, from the gateway's process."""
    report = belay("doctor", "--home", bot.home.path, "--json", *options).json
    return {finding["id"]: finding for finding in report["findings"]}


@contextmanager
def suspended(bot):
    os.kill(bot.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(bot.pid, signal.SIGCONT)


def is_offered_our_tools(bot):
    thread = bot.mention("hello", [say("hello")])
    thread.wait_idle()
    return "checkpoint" in thread.model.steps[0].tools


def test_more_steps_are_advised_once_fix_has_put_the_controls_in_force(bot, hermes):
    bot.slack.scopes |= {"reactions:write", "mpim:history", "mpim:read"}
    assert is_offered_our_tools(bot)
    built_in = {"hard-stop", "stop-thresholds"} if hermes.at_least("0.22") else set()
    assert (
        doctor(bot).keys() - {"max-turns-raise"}
        == {"hard-stop", "stop-thresholds", "subagent-timeout"} - built_in
    )

    left = doctor(bot, "--fix", "--yes")

    assert left.keys() == {"max-turns-raise"}
    assert "none came near the allowance" in left["max-turns-raise"]["message"]


@pytest.mark.parametrize(
    "config",
    [
        {"agent": {"disabled_toolsets": ["belay"]}},
        {"known_plugin_toolsets": {"slack": ["belay"]}, "platform_toolsets": {"slack": ["file"]}},
        {"known_plugin_toolsets": {"slack": ["belay"]}, "platform_toolsets": {"slack": ["hermes-slack"]}},
        {"known_plugin_toolsets": {"slack": ["belay"]}},
        {"platform_toolsets": {"slack": ["file"]}},
    ],
)
def test_it_foresees_whether_the_model_gets_the_tools(bot, config):
    assert is_offered_our_tools(bot)
    bot.configure(config)

    is_foreseen_hidden = "tools-reachable" in doctor(bot)

    assert is_foreseen_hidden != is_offered_our_tools(bot)
    doctor(bot, "--fix", "--yes")
    assert is_offered_our_tools(bot)


@pytest.mark.one_hermes
def test_each_scope_that_the_app_lacks_is_named(bot):
    bot.slack.scopes.remove("im:history")

    findings = belay("doctor", "--home", bot.home.path, "--json").json["findings"]

    assert [
        (f["severity"], f["message"].partition("lacks ")[2]) for f in findings if f["id"] == "slack-scopes"
    ] == [
        ("warning", "im:history."),
        ("info", "reactions:write."),
        ("info", "mpim:history, mpim:read."),
    ]


@pytest.mark.one_hermes
def test_a_plugin_that_cannot_write_its_folder_is_not_called_missing(bot):
    """Root may write anywhere, so the sign of life is taken away by hand."""
    assert is_offered_our_tools(bot)
    signs, aside = bot.home.path / "belay/run", bot.home.path / "run-aside"
    with suspended(bot):
        signs.rename(aside)
        signs.parent.chmod(0o500)
        try:
            found = doctor(bot)
        finally:
            signs.parent.chmod(0o700)
            aside.rename(signs)

    assert "cannot write in" in found["store"]["message"]
    assert found.keys().isdisjoint({"plugin-loaded", "unseen-turns"})


@pytest.mark.one_hermes
def test_a_new_mode_needs_no_restart(bot):
    for mode in ("observe", "enforce"):
        result = belay("enable", "--home", bot.home.path, "--mode", mode, "--yes")

        assert "with no restart" in result.out
        assert is_offered_our_tools(bot) == (mode == "enforce")


@pytest.mark.one_hermes
def test_a_replaced_or_disabled_plugin_needs_a_restart(bot):
    (bot.home.path / "plugins/belay/left_over.py").touch()
    assert "plugin-version" in doctor(bot)

    assert belay("enable", "--home", bot.home.path, "--yes", "--json").json["restart_needed"]
    assert "before it was replaced" in doctor(bot)["plugin-loaded"]["message"]

    belay("disable", "--home", bot.home.path, "--yes")
    assert "still runs it" in doctor(bot)["plugin-loaded"]["message"]


@pytest.mark.one_hermes
def test_a_gateway_that_started_before_enable_is_an_error(bot):
    assert is_offered_our_tools(bot)
    belay("disable", "--home", bot.home.path, "--yes")
    bot.restart()
    belay("enable", "--home", bot.home.path, "--yes")
    again = belay("enable", "--home", bot.home.path, "--yes", "--mode", "advise")
    assert ("needs a restart" in again.out, "next turn" in again.out) == (True, False)
    belay("enable", "--home", bot.home.path, "--yes", "--mode", "enforce")
    assert "enforces" not in belay("doctor", "--home", bot.home.path).out
    # An answer in the first seconds after a turn that the plugin saw would count as that turn's.
    with closing(sqlite3.connect(database_path(bot.home.path))) as db, db:
        db.execute("UPDATE turns SET started_at = started_at - 60, ended_at = ended_at - 60")
    assert not is_offered_our_tools(bot)

    result = belay("doctor", "--home", bot.home.path)

    assert (result.code, f"(pid {bot.pid}) has not loaded the plugin" in result.out) == (1, True)
    assert "has worked without the plugin seeing it" in result.out
    assert "enforces" not in result.out
    assert 'belay_unseen_turns{profile="default"} 1.0' in belay("metrics", "--home", bot.home.path).out

    bot.restart()
    assert "no turn has shown that yet" in belay("doctor", "--home", bot.home.path).out
    assert is_offered_our_tools(bot)
    assert "The plugin enforces its rules" in belay("doctor", "--home", bot.home.path).out
    assert 'belay_unseen_turns{profile="default"} 0.0' in belay("metrics", "--home", bot.home.path).out
