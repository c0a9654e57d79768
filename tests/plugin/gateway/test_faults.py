"""Whatever breaks inside the plugin or under it, the turn goes on and the caps hold."""

import sqlite3
from contextlib import closing, contextmanager

import psutil
import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    PLUGIN,
    SABOTEUR,
    assert_nothing_follows,
    checkpoint,
    child,
    endless,
    exits_of,
    locked,
    milestone,
    request_of,
    rows,
    settings,
    used_up,
    wait_marked,
    wait_settled,
    working,
)

from belay_regression.incidents import searcher
from belay_regression.model import say, together, use
from hermes_belay.host.hooks import HOOKS, MIDDLEWARE
from hermes_belay.insight.metrics import collect
from hermes_belay.store.paths import database_path

pytestmark = pytest.mark.one_hermes


@pytest.fixture(scope="module")
def sandbox_options(sandbox_options):
    return sandbox_options | {"plugins": [PLUGIN, SABOTEUR]}


@pytest.fixture
def expected_faults():
    return True


def assert_caps_hold(bot, *, tool_calls=True):
    bot.configure(settings(request={"max_model_calls": 3, "max_tool_calls": 0}))
    thread = bot.mention("Work.", endless)
    assert used_up("3 model calls") in thread.answer()
    assert len(thread.model.steps) == 3
    if tool_calls:
        bot.configure(settings(request={"max_model_calls": 0, "max_tool_calls": 4}))
        thread = bot.mention("Work.", lambda _: together(*working(2)))
        assert used_up("4 tool calls") in thread.answer()
        assert len(thread.model.steps) == 2


@pytest.mark.parametrize(
    "hook",
    [
        "pre_llm_call",
        "post_api_request",
        "pre_tool_call",
        "post_tool_call",
        "transform_llm_output",
        "on_session_end",
        *MIDDLEWARE,
    ],
)
def test_an_exception_in_a_hook(bot, sabotage, hook):
    assert hook in HOOKS | MIDDLEWARE
    sabotage(hook)
    assert_caps_hold(bot)
    assert f"sabotaged {hook}" in bot.home.read("logs/agent.log")


def test_a_turn_that_cannot_be_followed_at_all_still_has_a_cap(bot, sabotage):
    sabotage("opening")
    assert_caps_hold(bot, tool_calls=False)


@pytest.mark.parametrize("hook", ["subagent_start", "subagent_stop", "pre_llm_call"])
def test_children_are_found_without_any_one_hook(bot, sabotage, hook):
    sabotage(hook)
    bot.configure(settings(request={"max_model_calls": 9}))
    goal, conversation = child(bot, endless)
    thread = bot.mention(
        "Work.", lambda call: use("delegate_task", goal=goal) if call.number == 1 else say(call.last_text)
    )
    thread.wait_for("INCOMPLETE")
    bot.wait_until((bot.home.path / f"fired-{hook}").exists, "the hook to be called")
    assert len(conversation.steps) + len(thread.model.steps) <= 9


def test_in_an_unknown_api_mode_the_limits_hold_and_yields_work(bot, sabotage):
    sabotage("api_mode")
    bot.configure(settings(request={"max_model_calls": 9}))
    thread = bot.mention("Find it.", searcher(listens=False))
    thread.wait_for(used_up("9 model calls"))
    thread.wait_idle()
    assert len(bot.sandbox.tools["search_slack"].calls) == 9, "no note can be given, so nothing is refused"

    thread = bot.mention("Work.", [checkpoint("yield"), say("Pausing."), say("Finished.")])
    thread.wait_for("Finished.")
    assert milestone(1) in thread.text
    assert bot.home.read("logs/agent.log").count("chat_completions is not known here") == 1


def test_a_failing_alert_target_leaves_the_turn_alone(bot):
    bot.configure(settings(alerts={"target": "nowhere:1"}))
    assert_caps_hold(bot, tool_calls=False)
    bot.wait_until(lambda: "in alerts.target" in bot.home.read("logs/agent.log"), "the failure to be logged")


@contextmanager
def corrupt(bot):
    bot.stop()
    for each in database_path(bot.home.path).parent.glob("belay.db*"):
        each.write_bytes(b"not a database" * 500)
    bot.start()
    yield
    for each in database_path(bot.home.path).parent.glob("belay.db*"):
        each.unlink()


@contextmanager
def full(bot):
    """A limit on file size makes writes fail as a full disk does. The store is made the only file over it."""
    size = 64 * 2**20
    with closing(sqlite3.connect(database_path(bot.home.path), isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")  # without a log, most writes stay inside the file
        db.execute("PRAGMA wal_autocheckpoint = 0")
        with closing(sqlite3.connect(database_path(bot.home.path), isolation_level=None)) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM requests")  # keeps the log from being reused
            db.execute("CREATE TABLE ballast AS SELECT zeroblob(?)", (size,))
            gateway = psutil.Process(bot.pid)
            before = gateway.rlimit(psutil.RLIMIT_FSIZE)
            gateway.rlimit(psutil.RLIMIT_FSIZE, (size, before[1]))
            yield
            gateway.rlimit(psutil.RLIMIT_FSIZE, before)
        db.execute("DROP TABLE ballast")


def gauge(bot, name):
    return sum(collect(bot.home.path, ["default"])[name].values())


@pytest.mark.parametrize("trouble", [locked, full, corrupt])
def test_a_store_in_trouble(bot, trouble):
    with trouble(bot):
        assert_caps_hold(bot)
        thread = bot.mention("Work.", [checkpoint("yield"), checkpoint("yield", question="Shall I?")])
        thread.wait_for("Shall I?")
        assert len(thread.model.steps) == 2, "phases go on from memory"
        bot.wait_until(lambda: gauge(bot, "belay_store_unwritable"), "the trouble to show")
        assert gauge(bot, "belay_plugin_faults") > 0
        report = belay("doctor", "--home", bot.home.path, "--json").json
        assert [each["severity"] for each in report["findings"] if each["id"] == "store"] == ["error"]

    assert exits_of(thread) == ["yielded", "question"], "it catches up with no further message"
    assert rows(bot, "SELECT 1 FROM checkpoints WHERE request_id = ? AND open", request_of(thread)["id"])
    bot.wait_until(lambda: not gauge(bot, "belay_store_unwritable"), "the trouble to pass")
    bot.mention("Work.", [checkpoint("yield"), say("Finished.")]).wait_for("Finished.")


def test_a_store_that_was_moved_away_is_made_again(bot):
    before = bot.mention("Hello.", [say("Hi.")])
    exits_of(before)
    request_id = request_of(before)["id"]
    moved = database_path(bot.home.path).rename(bot.home.path / "moved.db")
    thread = bot.mention("Work.", [checkpoint("yield"), say("Finished.")])
    thread.wait_for("Finished.")
    assert exits_of(thread) == ["yielded", "answered"]
    with closing(sqlite3.connect(moved)) as db:
        assert db.execute("SELECT status FROM requests WHERE id = ?", [request_id]).fetchall() == [("done",)]


def stopped_while_starting(bot, sabotage, script, command="!stop"):
    """Hermes answers the command, but has no agent to interrupt yet."""
    bot.configure({"approvals": {"destructive_slash_confirm": False}})
    (building := bot.home.path / "building").unlink(missing_ok=True)
    sabotage("slow_start")
    thread = bot.mention("Work.", script)
    bot.wait_until(building.exists, "Hermes to build the agent")
    thread.reply(command)
    bot.wait_heard()
    sabotage("")
    return thread


@pytest.mark.parametrize("command", ["!stop", "!new"])
def test_a_turn_that_was_stopped_while_hermes_built_its_agent_does_nothing(bot, sabotage, command):
    bot.slack.scopes.add("reactions:write")
    thread = stopped_while_starting(bot, sabotage, [checkpoint("yield"), say("Deployed.")], command)

    assert_nothing_follows(thread)
    assert (len(thread.model.steps), len(thread.posts)) == (0, 1)
    assert (exits_of(thread), request_of(thread)["why"]) == (["interrupted"], "stopped")
    wait_marked(thread, "black_square_for_stop")

    thread.reply("Do this instead.", [say("Done.")])
    assert thread.answer() == "Done."


def test_observe_lets_a_turn_run_on_that_hermes_failed_to_stop(bot, sabotage):
    bot.configure(settings(mode="observe"))
    thread = stopped_while_starting(bot, sabotage, [*working(1), say("Deployed.")])

    wait_settled(thread)
    assert (len(thread.model.steps), request_of(thread)["why"]) == (2, "stopped")


def test_a_late_answer_is_the_one_that_another_plugin_has_left(bot):
    bot.slack.outages["chat.postMessage"] = "service_unavailable"
    thread = bot.mention("What is the code?", [say("The code is 1234.")])
    bot.wait_until(lambda: rows(bot, "SELECT 1 FROM posts WHERE not_before"), "us to try")
    bot.slack.outages.clear()
    wait_settled(thread)
    assert [post.text for post in thread.posts] == ["The code is hidden."]


def test_an_answer_that_another_plugin_has_silenced_is_not_posted(bot):
    thread = bot.mention("Swear.", [say("A rude word.")])
    wait_settled(thread)
    assert "rude" not in thread.text
