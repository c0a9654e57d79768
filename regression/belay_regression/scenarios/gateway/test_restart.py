"""One stop and one start, looked at from several sides."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, repeat
from typing import Any

import pytest

from belay_regression.model import Conversation, Reply, say, use
from belay_regression.sandbox import Bot, Sandbox, Thread
from belay_regression.scenarios.seen import own_answers
from belay_regression.slack import ALERTS_CHANNEL

_JOBS = "cron/jobs.json"
_REPORTS = {
    "channel": "The morning is quiet.",
    "thread": "Time to stretch.",
    "reply": "Time for tea.",
    "silent": "[SILENT]",
    "later": "?",
}


@dataclass
class Restart:
    threads: list[Thread]
    scheduling: Thread
    scheduling_by_reply: Thread
    jobs: dict[str, Conversation]
    cut_short: Thread


@pytest.fixture(scope="module")
def restart(shared_sandbox: Sandbox) -> Restart:
    bot = shared_sandbox.ensure_started()
    script = [use("terminal", command="echo $((6 * 7))"), say("Noted before the restart.")]
    threads = []
    for write in (bot.mention, bot.dm):
        threads.append(write("Note this.", script))
        bot.wait_idle()  # One at a time, for the reason that `_whenever_asked` gives.
    scheduling, by_reply, jobs = _schedule_jobs(bot)
    bot.wait_idle()
    cut_short = _begin_long_turn(bot)
    bot.stop()
    (bot.home.path / ".clean_shutdown").touch()  # Without it Hermes wakes every recent thread as well.
    _make_due(bot, {"channel", "thread", "reply", "silent"})
    bot.start()
    return Restart(threads, scheduling, by_reply, jobs, cut_short)


def _whenever_asked(text: str) -> Iterator[Reply]:
    """If a new process gets its first answers at once, OpenAI's library may drop some. Hermes asks again."""
    return repeat(say(text))


def _begin_long_turn(bot: Bot) -> Thread:
    before = [say("Ready."), say("Never sent.").after(threading.Event())]
    thread = bot.mention("Get ready.", chain(before, _whenever_asked("Resumed.")))
    thread.wait_idle()
    thread.reply("Now the long part.")
    thread.wait_for_step(2)
    return thread


def _schedule_jobs(bot: Bot) -> tuple[Thread, Thread, dict[str, Conversation]]:
    jobs, calls = {}, {}
    for name, report in _REPORTS.items():
        prompt = f"Write the report called {name}."
        jobs[name] = bot.sandbox.model.script(prompt, _whenever_asked(report), opening=True)
        target = "origin" if name in ("thread", "reply") else f"slack:{ALERTS_CHANNEL}"
        calls[name] = use(
            "cronjob", action="create", name=name, schedule="every 2h", prompt=prompt, deliver=target
        )
    by_reply = bot.mention("I need a reminder.", [say("Of what?")])
    by_reply.wait_idle()
    by_reply.reply("Of tea.", [calls.pop("reply"), say("Scheduled.")])
    by_reply.wait_idle()
    return bot.mention("Schedule the reports.", [*calls.values(), say("Scheduled.")]), by_reply, jobs


def _stored_jobs(bot: Bot) -> dict[str, Any]:
    return dict(json.loads(bot.home.read(_JOBS) or '{"jobs": []}'))


def _make_due(bot: Bot, names: set[str]) -> None:
    """The scheduler looks once at the start and then only every minute, so jobs are due at the start."""
    stored = _stored_jobs(bot)
    for job in stored["jobs"]:
        if job["name"] in names:
            job["next_run_at"] = datetime.now(UTC).isoformat()
            (bot.home.path / _JOBS).write_text(json.dumps(stored))


def _finished_job(bot: Bot, name: str) -> dict[str, Any]:
    def found() -> list[dict[str, Any]]:
        return [job for job in _stored_jobs(bot)["jobs"] if job["name"] == name]

    assert found(), f"the cronjob tool stored no job called {name}"
    bot.wait_until(lambda: all(job["last_run_at"] for job in found()), f"the job called {name} to run")
    return found()[0]


def test_history_survives_a_restart(restart: Restart, bot: Bot) -> None:
    """In a channel thread, still with no mention, and in a direct message. Nothing is answered twice."""
    for thread in restart.threads:
        thread.wait_idle()
        assert [post.text for post in thread.posts] == ["Noted before the restart."]

        thread.reply("Do you remember?", [say("I do.")])

        assert thread.answer() == "I do."
        assert own_answers(thread.model.steps[0]) == ["Noted before the restart."]
        assert any("42" in each.text for each in thread.model.steps[0].messages if each.role == "tool")


def test_a_cron_job_delivers_to_its_channel(restart: Restart, bot: Bot) -> None:
    """Once, at the top of the channel. Its next run is then hours away."""
    job = _finished_job(bot, "channel")

    reports = [post for post in bot.slack.posts() if _REPORTS["channel"] in post.text]
    assert [(post.channel, post.thread_ts) for post in reports] == [(ALERTS_CHANNEL, None)]
    assert job["repeat"]["completed"] == 1
    assert (datetime.fromisoformat(job["next_run_at"]) - datetime.now(UTC)).total_seconds() > 3600


@pytest.mark.known_failure(">=0.22", "by design, a job asked for at the top of a channel reports there")
def test_a_cron_job_delivers_to_the_thread_that_made_it(restart: Restart, bot: Bot) -> None:
    """That is what `deliver: origin` means."""
    _finished_job(bot, "thread")

    assert restart.scheduling.text.count(_REPORTS["thread"]) == 1


def test_a_cron_job_asked_for_in_a_reply_delivers_to_that_thread(restart: Restart, bot: Bot) -> None:
    """From 0.22 only such a recurring job does."""
    _finished_job(bot, "reply")

    assert restart.scheduling_by_reply.text.count(_REPORTS["reply"]) == 1


def test_a_cron_job_with_nothing_to_say_posts_nothing(restart: Restart, bot: Bot) -> None:
    """It answers [SILENT]. A job that is not due does not run at all."""
    job = _finished_job(bot, "silent")

    assert restart.jobs["silent"].steps
    assert job["repeat"]["completed"] == 1
    assert [post for post in bot.slack.posts() if "[SILENT]" in post.text] == []
    assert restart.jobs["later"].steps == []


def test_a_turn_that_a_restart_cuts_short_is_resumed(restart: Restart, bot: Bot) -> None:
    """By itself, in its thread, and with the earlier turn."""
    restart.cut_short.wait_for("Resumed.")
    restart.cut_short.wait_idle()

    assert restart.cut_short.text.count("Resumed.") == 1
    assert "Ready." in own_answers(restart.cut_short.model.steps[2])
