"""Short ways to script the model, set the plugin and read its store."""

import hashlib
import itertools
import json
import sqlite3
import subprocess
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import hermes_belay
from belay_regression.model import Purpose, provider_config, say, use
from belay_regression.sandbox import Thread
from belay_regression.slack import ALICE, BOT, CHANNEL
from hermes_belay.store.paths import database_path
from hermes_belay.store.reader import reading

PLUGIN = Path(hermes_belay.__file__).parent
SABOTEUR = Path(__file__).with_name("saboteur")
NOTE = "[belay]"
REFUSED = "This call was not run"
# From 0.22 Hermes replaces `ssl.SSLContext` as it starts, and one made earlier cannot pass a proxy.
_AS_HERMES_STARTS = """
import contextlib, hermes_cli.main
with contextlib.suppress(ImportError):
    from agent.ssl_verify import install_truststore
    install_truststore()
"""
_KEYS = {
    "Allow Once": "gateway.exec_approval.action_once",
    "Deny": "gateway.exec_approval.action_deny",
    "Queued": "gateway.queue.queued",
    "The okapi report is ready.": "gateway.kanban.ping.completed",
    "INCOMPLETE": "gateway.kanban.ping.blocked",
}


def settings(**values):
    return {"plugins": {"entries": {"belay": {"settings": values}}}}


def speak_to(bot, mode, model):
    if not bot.sandbox.model.calls:  # 0.17.0 gives a bot's very first message a system prompt of its own
        bot.mention("Hello.", [say("Hello.")]).wait_idle()
    bot.configure(provider_config(bot.sandbox.model_url, mode, model=model))
    # On a custom provider 0.17.0 drops its tools for images at the first change of config that comes 30 s
    # after its first turn. Between two turns that voids a thread's thinking, with or without the plugin.
    bot.configure({"agent": {"disabled_toolsets": ["vision", "browser"]}})


def max_turns(steps):
    return {"agent": {"max_turns": steps}}


def said_by(hermes, text):
    """The one build of 0.22 that can be had lacks its translations, and shows their keys."""
    return _KEYS[text] if hermes.version == "0.22.2.post1" else text


def work():
    """A step that finds something new."""
    return use("find_page", query=f"topic {uuid.uuid4().hex[:8]}")


def working(steps):
    return [work() for _ in range(steps)]


def endless(_call):
    return work()


def forever(*replies):
    return itertools.cycle(replies)


def checkpoint(decision, done=("the first half",), remaining=("the second half",), **more):
    return use("checkpoint", decision=decision, done=list(done), remaining=list(remaining), **more)


def milestone(number):
    return f"📍 *{number}*"


def used_up(limit):
    """The words by which a report names the limit that ended its request."""
    return f"used its {limit}"


def judged(bot, text, script, *verdicts, **who):
    """A request whose verdicts are these, in order, with the last repeated. A `Reply` is sent as it is."""
    left = [say(each) if isinstance(each, str) else each for each in verdicts]
    text, model = bot.sandbox.cue(f"<@{BOT.id}> {text}", script)
    model.side_answers[Purpose.VERDICT] = lambda _: left.pop(0) if left[1:] else left[0]
    return Thread(bot, bot.send(text, CHANNEL, who.get("user", ALICE)), model)


def shown_to_judge(thread):
    return [json.loads(call.messages[-1].text) for call in thread.model.calls_for(Purpose.VERDICT)]


def todos(**statuses):
    return use(
        "todo", todos=[{"id": name, "content": name, "status": status} for name, status in statuses.items()]
    )


def noted_steps(conversation):
    return [call.number for call in conversation.steps if f"{NOTE} " in call.last_text]


def assert_only_grows(steps):
    assert [later.number for earlier, later in itertools.pairwise(steps) if not later.extends(earlier)] == []


def rows(bot, query, *values):
    with reading(bot.sandbox.home.path) as db:
        return [dict(row) for row in db.execute(query, values)]


def requests_of(thread):
    found = rows(thread.bot, "SELECT * FROM requests WHERE origin IS NOT NULL ORDER BY started_at")
    return [row for row in found if json.loads(row["origin"])["thread_id"] == thread.ts]


def request_of(thread):
    return thread.bot.wait_until(lambda: requests_of(thread), "the request to be recorded")[-1]


def turns_of(thread):
    ids = json.dumps([row["id"] for row in requests_of(thread)])
    query = "SELECT * FROM turns WHERE request_id IN (SELECT value FROM json_each(?)) ORDER BY started_at"
    return rows(thread.bot, query, ids)


def wait_settled(thread):
    """The gateway's idleness does not cover the plugin's own threads, which post and start phases."""
    query = """
        SELECT 1 FROM posts WHERE request_id = ?1
        UNION SELECT 1 FROM turns WHERE request_id = ?1 AND ended_at IS NULL
        UNION SELECT 1 FROM requests WHERE id = ?1 AND due IN ('delivery', 'verdict', 'check', 'question')
    """

    def is_settled():
        requests = [request["id"] for request in requests_of(thread)]
        return requests and not any(rows(thread.bot, query, each) for each in requests)

    thread.wait_idle()
    thread.bot.wait_until(is_settled, "every turn to be closed and every post to be sent")


def wait_marked(thread, name):
    thread.bot.wait_until(lambda: thread.opening.reactions == [name], f"the mark {name}, and no other")


def exits_of(thread):
    wait_settled(thread)
    return [turn["exit_reason"] for turn in turns_of(thread)]


def events_of(thread, kind):
    query = "SELECT * FROM events WHERE turn_id = ? AND kind = ? ORDER BY id"
    return [event for turn in turns_of(thread) for event in rows(thread.bot, query, turn["id"], kind)]


def assert_nothing_follows(thread):
    """No continuation is due, so none can start later."""
    wait_settled(thread)
    assert not [each for each in requests_of(thread) if each["due"] in ("phase", "resume", "push")]
    thread.wait_idle()  # one that started meanwhile has now had its turn, and the caller will see that


@contextmanager
def locked(bot):
    with closing(sqlite3.connect(database_path(bot.home.path), isolation_level=None)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


def child(bot, script):
    """A subagent's goal, and its conversation with the model."""
    goal = f"Subtask {uuid.uuid4().hex}"
    return goal, bot.sandbox.model.script(goal, script, opening=True)


def run_in_hermes(bot, code):
    """For what the gateway does only once a minute."""
    command = [bot.sandbox.python, "-c", f"{_AS_HERMES_STARTS}\n{code}"]
    done = subprocess.run(
        command, env=bot.env, cwd=bot.sandbox.workdir, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def page(arguments):
    return [{"text": hashlib.sha256(arguments["query"].encode()).hexdigest()}]
