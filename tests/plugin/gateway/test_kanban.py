"""Durable delegation, with Hermes's own dispatcher and worker."""

import signal
import sqlite3
from contextlib import closing

import psutil
import pytest
from tests.plugin.gateway.support import (
    PLUGIN,
    checkpoint,
    exits_of,
    request_of,
    requests_of,
    said_by,
    settings,
    turns_of,
    work,
    working,
)

from belay_regression.model import say, use


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.home.configure(
        {"kanban": {"dispatch_interval_seconds": 1}, "agent": {"restart_drain_timeout": 1}}
    )
    shared_sandbox.add_profile("worker", settings(request={"max_model_calls": 1000}), [PLUGIN])
    shared_sandbox.add_profile("bare")
    return shared_sandbox


def cards(bot):
    with closing(sqlite3.connect(bot.home.path / "kanban.db")) as db:
        db.row_factory = sqlite3.Row
        if not db.execute(
            "PRAGMA table_info(tasks)"
        ).fetchone():  # the dispatcher makes it some time after boot
            return []
        return [dict(row) for row in db.execute("SELECT * FROM tasks ORDER BY created_at")]


def delegating(bot, script, remaining=("the second half",), answer=None, **limits):
    bot.configure(settings(delegate={"kanban_profile": "worker", "max_minutes": 7}, request=limits))
    worker = bot.sandbox.model.script("work kanban task", script, opening=True)
    handing_over = checkpoint("delegate", remaining=remaining, next_step="Write the okapi report")
    answers = [answer or say("Handed over."), *[say("Seen the result.")] * 3]
    thread = bot.mention("Work.", [handing_over, *answers])
    if not answer:
        thread.wait_for("Handed over.")
    return thread, worker


def unsubscribe(bot):
    """From 0.19 a card's end wakes the bot, and then the judge decides."""
    with closing(sqlite3.connect(bot.home.path / "kanban.db")) as db, db:
        db.execute("DELETE FROM kanban_notify_subs")


def wait_for_worker(thread):
    def has_ended():
        return any(turn["surface"] == "kanban" and turn["ended_at"] for turn in turns_of(thread))

    thread.bot.wait_until(has_ended, "the worker to end")


def test_the_task_survives_a_restart_and_its_result_reaches_the_thread(bot, hermes, release):
    completing = use("kanban_complete", summary="The okapi report is ready.")
    thread, worker = delegating(bot, [use("kanban_show"), completing.after(release), say("Bye.")])
    bot.wait_until(lambda: len(worker.steps) == 2, "the worker")
    card = cards(bot)[-1]
    assert (card["assignee"], card["max_runtime_seconds"], card["max_retries"]) == ("worker", 420, 2)
    assert "Write the okapi report" in worker.steps[1].results[0]
    assert "the first half" in card["body"]

    bot.restart()
    release.set()
    thread.wait_for(said_by(hermes, "The okapi report is ready."))
    wait_for_worker(thread)
    exits_of(thread)
    [request] = requests_of(thread)
    assert request["model_calls"] == len(thread.model.steps) + len(worker.steps)
    assert request["subagents"] == 1


@pytest.mark.one_hermes
def test_a_retry_draws_on_the_same_budget_and_blocks_the_card(bot, hermes, release):
    thread, worker = delegating(bot, [*working(2), work().after(release), *working(50)], max_model_calls=12)
    bot.wait_until(lambda: len(worker.steps) == 3, "the first attempt")
    first = psutil.Process(cards(bot)[-1]["worker_pid"])
    assert first.environ()["HOME"] == bot.env["HOME"]
    first.send_signal(signal.SIGKILL)

    assert "blocked" in thread.wait_for(said_by(hermes, "INCOMPLETE")).text
    assert cards(bot)[-1]["status"] == "blocked"
    assert len(worker.steps) > 3
    assert len(worker.steps) + len(thread.model.steps) <= 12
    assert [turn["profile"] for turn in turns_of(thread) if turn["surface"] == "kanban"] == ["worker"] * 2


@pytest.mark.parametrize(
    ("call", "remaining", "standing"),
    [
        (use("kanban_complete", summary="Ready."), ["the report"], ("done", "answered")),
        (use("kanban_complete", summary="Ready."), ["the report", "the talk"], ("waiting", "unfinished")),
        (use("kanban_block", reason="I have no access."), ["the report"], ("waiting", "blocked")),
    ],
    ids=["all", "a part", "blocked"],
)
def test_a_card_closes_its_request_only_if_it_finishes_the_plan(bot, release, call, remaining, standing):
    thread, _ = delegating(bot, [call.after(release), say("Bye.")], remaining)
    thread.wait_idle()
    unsubscribe(bot)
    release.set()
    wait_for_worker(thread)
    bot.wait_until(lambda: request_of(thread)["status"] != "continuing", "the request to follow its card")
    assert (request_of(thread)["status"], request_of(thread)["why"]) == standing


@pytest.mark.one_hermes
def test_a_card_whose_workers_all_die_leaves_its_request_waiting(bot, release):
    thread, worker = delegating(bot, [work().after(release)] * 2)
    thread.wait_idle()
    unsubscribe(bot)
    for attempts in (1, 2):
        bot.wait_until(lambda attempts=attempts: len(worker.steps) == attempts, "an attempt")
        attempt = psutil.Process(cards(bot)[-1]["worker_pid"])
        assert attempt.environ()["HOME"] == bot.env["HOME"]
        attempt.send_signal(signal.SIGKILL)
    bot.wait_until(lambda: request_of(thread)["status"] != "continuing", "the request to follow its card")
    assert (request_of(thread)["status"], request_of(thread)["why"]) == ("waiting", "blocked")


def test_a_card_that_ends_before_the_answer_leaves_no_request_running(bot, release):
    script = [use("kanban_complete", summary="Ready."), say("Bye.")]
    thread, _ = delegating(bot, script, answer=say("It is all there.").after(release))
    wait_for_worker(thread)
    release.set()
    bot.wait_until(lambda: request_of(thread)["status"] == "done", "the request to be done")


@pytest.mark.one_hermes
def test_status_tells_of_a_job_that_a_worker_has(bot, release):
    thread, worker = delegating(bot, [work().after(release), use("kanban_complete", summary="Ready.")])
    bot.wait_until(lambda: worker.steps, "the worker")
    thread.wait_idle()
    thread.reply("!status")
    assert "the second half" in thread.wait_for("*Spent*").text
    release.set()
    bot.wait_until(lambda: cards(bot)[-1]["status"] == "done", "the card")


@pytest.mark.parametrize(
    ("profile", "reason"), [("bare", "lacks the belay plugin"), ("nobody", "there is no profile")]
)
@pytest.mark.one_hermes
def test_a_profile_without_the_plugin_is_refused(bot, profile, reason):
    bot.configure(settings(delegate={"kanban_profile": profile}))
    thread = bot.mention("Work.", [checkpoint("delegate", next_step="Write it"), say("Myself, then.")])
    thread.wait_idle()
    assert reason in thread.model.steps[1].results[0]
    assert profile not in [card["assignee"] for card in cards(bot)]
