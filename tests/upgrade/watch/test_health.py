"""Each way in which `gateway_state.json` misleads. The test's own process plays the gateway."""

import fcntl
import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from belay_upgrade.install import Profile
from belay_upgrade.watch.health import why_unhealthy
from belay_upgrade.watch.idle import open_turns, why_busy
from belay_upgrade.watch.log import Line

BOOT = "Starting Hermes Gateway..."
SOCKET = "A new session (s_1) has been established"
DAY = timedelta(days=1)


@pytest.fixture
def lock(tmp_path):
    with (tmp_path / "gateway.lock").open("w") as file:
        print(json.dumps({"pid": os.getpid()}), file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def ailment_with(
    home, *, slack="connected", age=timedelta(), pid=None, log=(BOOT, SOCKET), expected=("slack",)
):
    platforms = {"slack": {"state": slack, "updated_at": (datetime.now(UTC) - age).isoformat()}}
    state = {"pid": pid or os.getpid(), "gateway_state": "running", "platforms": platforms}
    (home / "gateway_state.json").write_text(json.dumps(state))
    (home / "logs").mkdir(exist_ok=True)
    (home / "logs/agent.log").write_text("".join(f"2026-01-01 10:00:00,000 INFO a: {line}\n" for line in log))
    return why_unhealthy(Profile("default", home), expected)


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, None),
        ({"pid": 1}, "is starting"),
        ({"age": DAY}, "is not connected to slack"),
        ({"slack": "retrying"}, "is not connected to slack"),
        ({"log": (BOOT, SOCKET, BOOT)}, "has not opened its Slack socket"),
        ({"expected": ("slack", "telegram")}, "is not connected to telegram"),
    ],
)
def test_a_gateway_that_holds_its_lock(tmp_path, lock, facts, expected):
    assert ailment_with(tmp_path, **facts) == expected


def test_a_broken_config_is_ignored_as_hermes_ignores_it(tmp_path, lock):
    (tmp_path / "config.yaml").write_text("logging: {level: ERROR")

    assert ailment_with(tmp_path, log=[BOOT]) == "has not opened its Slack socket"


def test_a_killed_gateway_whose_pid_lives_on(tmp_path, lock):
    lock.close()

    assert ailment_with(tmp_path) == "is not running"


def test_a_clock_that_was_set_forward_since_the_start(tmp_path, lock):
    started = datetime.now(UTC) - DAY
    os.utime(lock.name, (started.timestamp(), started.timestamp()))

    assert ailment_with(tmp_path, age=DAY - timedelta(seconds=5)) is None


@pytest.mark.parametrize(
    ("config", "env", "silent_seconds", "is_busy"),
    [
        ("", "", 1500, True),
        ("", "", 2000, False),
        ("", "HERMES_AGENT_TIMEOUT=3600", 2000, True),
        ("agent: {gateway_timeout: 1000}", "HERMES_AGENT_TIMEOUT=3600", 2000, False),
        ("agent: {gateway_timeout: 0}", "", 90_000, True),
        ("agent: {gateway_timeout: soon}", "", 1500, True),
    ],
)
def test_a_silent_turn_is_open_while_hermes_lets_it_run(tmp_path, lock, config, env, silent_seconds, is_busy):
    (tmp_path / "config.yaml").write_text(config)
    (tmp_path / ".env").write_text(env)
    ailment_with(tmp_path, log=[BOOT, "inbound message: platform=slack"])
    os.utime(tmp_path / "logs/agent.log", (time.time() - silent_seconds,) * 2)

    assert bool(why_busy(Profile("default", tmp_path))) == is_busy


IN, OUT = ("", "inbound message: platform=slack"), ("", "response ready: platform=slack")
CHAT, CRON = (("a", f"conversation turn: session=a model=m platform={name}") for name in ("slack", "cron"))
ENDED = ("a", "Turn ended: reason=text_response session=a")
COMPRESSED = [("a", "context compression started"), ("b", "context compression done")]


@pytest.mark.parametrize(
    ("log", "silent_seconds", "turns"),
    [
        ([], 10, 0),
        ([IN], 10, 1),
        ([IN, CHAT, ENDED], 10, 1),
        ([IN, CHAT, ENDED, OUT], 0, 1),
        ([IN, CHAT, ENDED, OUT], 10, 0),
        ([IN, CHAT, OUT], 10, 0),
        ([CRON, IN, OUT], 10, 1),
        ([CRON, *COMPRESSED], 10, 1),
        ([CRON, *COMPRESSED, ("b", "Turn ended: reason=text_response session=b")], 10, 0),
        ([IN, CHAT], 1000, 1),
        ([IN, CHAT], 2000, 0),
    ],
)
def test_turns_in_progress_by_the_log(log, silent_seconds, turns):
    assert open_turns([Line("2026-01-01 10:00:00", *line) for line in log], silent_seconds, 1800) == turns
