"""The sandbox against real gateways."""

import json
import os
import signal
import tempfile
import threading
import time

import pytest

from belay_regression.errors import NeverHappened
from belay_regression.model import fail, raw, say, use
from belay_regression.sandbox import sandbox_for
from belay_regression.sandbox.gateway import Activity
from belay_regression.slack import BOB


def assistant_texts(call):
    return [message.text for message in call.messages if message.role == "assistant"]


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.offer_tool("find_ticket", lambda arguments: f"ticket for {arguments['query']}", via="mcp")
    return shared_sandbox


def test_a_script_drives_real_tools(bot):
    thread = bot.mention("where are you?", [use("terminal", command="pwd; echo $HOME"), say("done")])

    assert thread.answer() == "done"
    assert str(bot.sandbox.workdir) in thread.model.steps[1].results[0]
    assert str(bot.sandbox.root / "home") in thread.model.steps[1].results[0]


def test_scripted_tools_answer_through_a_plugin_and_through_mcp(bot, hermes):
    separator = "__" if hermes.at_least("0.19.0") else "_"
    ticket = separator.join(["mcp", "sandbox", "find_ticket"])
    thread = bot.dm("look", [use("search_slack", query="url"), use(ticket, query="outage"), say("done")])

    assert thread.answer() == "done"
    assert thread.model.steps[1].results == ["[]"]
    assert "ticket for outage" in thread.model.steps[2].results[0]
    assert bot.sandbox.tools["search_slack"].calls == [{"query": "url"}]


def test_buttons_can_be_clicked_by_anyone(bot):
    bot.configure({"approvals": {"mode": "manual"}})
    doomed = bot.sandbox.workdir / "doomed"
    doomed.mkdir()
    thread = bot.mention("tidy up", [use("terminal", command=f"rm -rf {doomed}"), say("tidied")])

    thread.click("Allow Once", user=BOB)

    assert thread.answer() == "tidied"
    assert not doomed.exists()


def test_a_stopped_turn_is_not_idle_until_its_thread_has_ended(bot):
    """Hermes releases the session at once, and stores the turn only when the tool has returned."""
    release, tool = threading.Event(), bot.sandbox.tools["search_slack"]
    tool.returns = lambda _: str(release.wait())
    thread = bot.mention("look", [use("search_slack", query="url")])
    bot.wait_until(lambda: tool.calls, "the tool to run")
    thread.reply("!stop")
    thread.wait_for("Stopped")
    bot.wait_heard()

    busy = bot.sandbox.probes.activity(bot.home.path).sessions
    release.set()
    thread.wait_idle()

    assert any(thread.ts in session for session in busy)
    assert "Turn ended: reason=interrupted" in bot.home.read("logs/agent.log")


@pytest.mark.one_hermes
def test_a_reply_waits_until_hermes_can_interrupt_the_turn(bot, monkeypatch):
    thread = bot.mention("hello", [say("hi"), say("again")])
    thread.wait_idle()
    answers = [Activity(unregistered=[f"slack:{thread.ts}"])] * 2 + [Activity(unregistered=["another"])]

    with monkeypatch.context() as patch:
        patch.setattr(bot.sandbox.probes, "activity", lambda _: answers.pop(0))
        thread.reply("and you?")

    assert (answers, thread.answer()) == ([], "again")


@pytest.mark.one_hermes
def test_the_restarts_of_earlier_tests_are_not_taken_for_a_crash_loop(bot):
    thread = bot.mention("think", [say("lost").after(threading.Event()), say("resumed")])
    thread.wait_for_step(1)
    (bot.home.path / "gateway").mkdir(exist_ok=True)
    bot.home.write("gateway/restart_loop.json", json.dumps({"boots": [time.time()] * 2}))

    bot.restart(signal.SIGKILL)

    assert thread.answer() == "resumed"


@pytest.mark.one_hermes
def test_a_late_answer_of_the_probe_is_not_taken_for_the_next(bot, monkeypatch):
    release = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr("belay_regression.sandbox.gateway._ANSWER_SECONDS", 0)
        assert bot.sandbox.probes.activity(bot.home.path).problem == "the gateway does not answer"
    thread = bot.mention("think", [say("done").after(release)])
    thread.wait_for_step(1)

    busy = bot.sandbox.probes.activity(bot.home.path).sessions
    release.set()

    assert any(thread.ts in session for session in busy)


@pytest.mark.one_hermes
def test_a_timeout_shows_the_transcript(bot):
    thread = bot.mention("hello", [say("good morning")])
    thread.wait_idle()

    with pytest.raises(NeverHappened, match=r"(?s)'good night'.*hermes: good morning"):
        thread.wait_for("good night", timeout=0.1)


@pytest.mark.one_hermes
def test_a_killed_gateway_starts_again_on_the_same_home(bot):
    thread = bot.mention("remember this", [say("noted")])
    thread.wait_idle()

    bot.restart(signal.SIGKILL)
    thread.wait_idle()
    thread.reply("and now?", [say("still here")])

    assert thread.answer() == "still here"
    assert "noted" in assistant_texts(thread.model.steps[0])
    assert not bot.slack.unknown_methods
    assert set(bot.sandbox.refused_hosts) <= {"openrouter.ai:443"}


@pytest.mark.one_hermes
def test_hermes_takes_a_faulty_reply_for_what_it_is(bot):
    busy = fail(429, headers={"Retry-After": "1"})
    thread = bot.mention("Count.", [raw("data: {broken\n\n"), busy, say("One, ").cut_off(), say("two.")])

    assert thread.answer() == "One, two."
    assert "error_type=JSONDecodeError" in bot.home.read("logs/agent.log")
    assert thread.model.steps[0].headers["authorization"] == "Bearer scripted-key"
    assert bot.home.query("SELECT role FROM messages WHERE content LIKE ?", "%two.") == [
        {"role": "assistant"}
    ]


@pytest.mark.one_hermes
@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs /dev/shm")
def test_files_are_uploaded_from_a_temporary_folder_that_hermes_bars(hermes, monkeypatch):
    if os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC:
        pytest.skip("no program can run from /dev/shm")
    monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")
    with sandbox_for(hermes) as sandbox:
        (file := sandbox.workdir / "figures.csv").write_text("May,12\n")

        thread = sandbox.start().mention("Send it.", [say(f"Here.\nMEDIA:{file}")])

        thread.wait_idle()
        assert [each.name for post in thread.posts for each in post.files] == [file.name]


@pytest.mark.one_hermes
def test_a_late_answer_is_a_fault_of_the_scenario_that_got_it(bot):
    earlier = time.time() - 1
    bot.sandbox.take_faults()
    for given_at, faults in ((earlier, 0), (None, 1)):
        with (bot.home.path / "logs/errors.log").open("a") as log:
            print(f"belay: Hermes never sent an answer (of {given_at or time.time()}); posting it", file=log)
        assert len(bot.sandbox.take_faults()) == faults
