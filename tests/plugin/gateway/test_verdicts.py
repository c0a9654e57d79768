"""A text answer closes a request only when the judge, or the safe way without one, says so."""

import pytest
from tests.plugin.gateway.support import (
    assert_nothing_follows,
    checkpoint,
    child,
    exits_of,
    judged,
    milestone,
    request_of,
    requests_of,
    settings,
    shown_to_judge,
    todos,
    wait_marked,
    wait_settled,
    work,
)

from belay_regression.model import Purpose, fail, say, together, use

pytestmark = pytest.mark.one_hermes


@pytest.fixture
def bot(bot):
    bot.slack.scopes.add("reactions:write")
    return bot


def test_a_promise_is_sent_on_twice_without_progress_and_then_the_thread_is_asked(bot):
    promise = say("I'll deploy it now.")
    thread = judged(
        bot, "Deploy.", [todos(deploy="pending"), promise, promise, work(), *[promise] * 9], "GOES_ON"
    )
    assert "◻️ deploy" in thread.wait_for_button("Continue").text
    wait_marked(thread, "question")
    assert exits_of(thread) == ["answered"] * 5, "the one step of work earns two more"
    assert (request_of(thread)["phases"], request_of(thread)["model_calls"]) == (1, 7)


def test_the_judge_sees_words_and_bare_facts_and_is_paid_for(bot):
    bot.configure(settings(prices={"scripted": {"input": 1, "output": 1}}))
    thread = judged(
        bot, "Look.", [work(), use("terminal", command="echo okapi >&2; exit 3"), say("No.")], "DONE"
    )
    wait_settled(thread)
    [shown], [verdict] = shown_to_judge(thread), thread.model.calls_for(Purpose.VERDICT)
    assert "Look." in shown.pop("request")
    assert shown == {"then": [{"bot": "No."}], "calls_ok": {"find_page": 1}, "calls_failed": {"terminal": 1}}
    row, tokens = request_of(thread), sum(call.tokens for call in (*thread.model.steps, verdict))
    assert (row["model_calls"], row["brief"]) == (3, None)
    assert row["dollars"] >= tokens / 1e6 - 1e-9


def test_a_model_that_was_waiting_may_stay_silent(bot):
    thread = judged(bot, "Deploy.", [say("I need the region."), say("NO_REPLY")], "GOES_ON", "WAITS")
    wait_marked(thread, "question")
    assert ([post.text for post in thread.posts], exits_of(thread)) == (
        ["I need the region."],
        ["answered"] * 2,
    )


def test_a_question_stays_open_until_it_is_answered(bot):
    script = [say("Which region?"), say("Sure."), work(), say("Deployed.")]
    thread = judged(bot, "Deploy.", script, "WAITS", "WAITS", "DONE")
    wait_marked(thread, "question")
    thread.reply("let me check with Bob first")
    bot.wait_until(
        lambda: [row["status"] for row in requests_of(thread)] == ["done", "waiting"], "the verdict"
    )
    wait_marked(thread, "question")
    thread.reply("eu-west")
    wait_marked(thread, "white_check_mark")
    assert [next(iter(each)) for each in shown_to_judge(thread)[-1]["then"]] == ["bot", "person"] * 2 + [
        "bot"
    ]


def test_a_promise_that_a_running_job_will_keep_needs_no_push(bot, tmp_path):
    command = f"while [ ! -e {tmp_path}/go ]; do sleep 0.1; done"
    start = use("terminal", command=command, background=True, notify_on_complete=True)
    thread = judged(bot, "Build.", [start, say("I will tell you."), say("Built.")], "JOB", "DONE")
    bot.wait_until(lambda: request_of(thread)["due"] == "job", "the verdict")
    wait_marked(thread, "eyes")
    (tmp_path / "go").touch()
    thread.wait_for("Built.")
    wait_marked(thread, "white_check_mark")
    assert "sleep 0.1" in shown_to_judge(thread)[0]["running"][0]


def test_an_error_is_no_verdict(bot):
    plain = judged(bot, "Hello.", [say("Hi.")], fail(400))
    planned = judged(bot, "Work.", [todos(deploy="pending"), say("Next I deploy.")], fail(400))
    planned.wait_for_button("Continue")
    wait_settled(plain)
    assert (request_of(plain)["status"], len(plain.posts)) == ("done", 1)


@pytest.mark.parametrize(
    ("setting", "verdicts", "status"),
    [
        ({"judge": "when_open"}, 1, "done"),
        ({"judge": False}, 0, "waiting"),
        ({"mode": "observe"}, 0, "waiting"),
    ],
)
def test_the_judge_is_called_only_as_set(bot, setting, verdicts, status):
    bot.configure(settings(**setting))
    plain = bot.mention("Hello.", [say("Hi.")])
    planned = bot.mention("Work.", [todos(deploy="pending"), say("Deployed.")])
    wait_settled(plain), wait_settled(planned)
    assert [len(shown_to_judge(each)) for each in (plain, planned)] == [0, verdicts]
    assert [request_of(each)["status"] for each in (plain, planned)] == ["done", status]


def test_hermes_and_the_plugin_do_not_both_push(bot, hermes):
    if not hermes.at_least("0.19"):
        pytest.skip("Hermes pushes by itself from 0.19")
    bot.configure({"agent": {"intent_ack_continuation": True}})
    thread = judged(bot, "Check the repo.", lambda _: say("I'll check the repo now."), "GOES_ON")
    thread.wait_for_button("Continue")
    assert "Continue now" in thread.model.steps[1].last_text
    assert exits_of(thread) == ["answered"]


def test_a_subagent_that_leaves_its_plan_open_says_so(bot):
    goal, conversation = child(bot, [todos(deploy="pending"), say("I will deploy next.")])
    bot.sandbox.model.script("I will deploy next.", ()).side_answers[Purpose.VERDICT] = lambda _: say(
        "GOES_ON"
    )
    thread = bot.mention(
        "Work.", lambda call: use("delegate_task", goal=goal) if call.number == 1 else say("Ok.")
    )
    bot.wait_until(
        lambda: any("the plan for this work still has" in call.last_text for call in bot.sandbox.model.calls),
        "the parent to be told",
    )
    assert len(conversation.steps) == 2
    wait_settled(thread)


def test_the_model_sees_a_failure_before_its_yield_counts(bot):
    claim = together(use("terminal", command="exit 3"), checkpoint("yield", ["the deploy"], ["the notes"]))
    thread = bot.mention("Work.", [claim, checkpoint("yield", ["the fix"], question="Again?")])
    assert thread.answer() == f"{milestone(1)}\n✅ the fix\n❓ Again?"
    assert "no milestone was posted" in thread.model.steps[1].last_text
    assert_nothing_follows(thread)
    assert len(thread.posts) == 1


def test_a_stop_holds_while_a_milestone_is_being_posted(bot):
    bot.slack.rate_limit("chat.postMessage", seconds=3, containing=milestone(1))
    thread = bot.mention("Work.", [checkpoint("yield"), say("Deployed.")])
    bot.wait_until(lambda: request_of(thread)["due"] == "phase", "the yield")
    thread.reply("!stop")
    wait_marked(thread, "black_square_for_stop")
    assert_nothing_follows(thread)
    assert (len(thread.model.steps), request_of(thread)["why"]) == (1, "stopped")


def test_twelve_small_phases_end_no_request(bot):
    steps = [checkpoint("yield", [f"part {number}"]) for number in range(12)]
    thread = bot.mention("Work.", [*steps, say("Finished.")])
    thread.wait_for("Finished.")
    assert thread.wait_for(milestone(12)).text == f"{milestone(12)}\n✅ part 11\n➡️ the second half"


@pytest.mark.parametrize(("more", "runs"), [("7", 12), ("0", 5), ("as often as it likes", 5)])
def test_repetition_that_was_asked_for_in_any_language_is_not_refused(bot, release, more, runs):
    tool = bot.sandbox.tools["search_slack"]
    tool.returns, tool.calls = lambda _: [{"text": "Der Bericht ist noch derselbe wie gestern."}], []
    same = use("search_slack", query="Bericht")
    thread = bot.mention("Führe die Suche zwölfmal aus.", [same.after(release), *[same] * 19])
    thread.model.side_answers[Purpose.REPETITION] = lambda _: say(more)
    release.set()
    thread.wait_for("INCOMPLETE")
    assert runs <= len(tool.calls) <= runs + 1, "a note comes before the next refusal"
    assert len(thread.model.calls_for(Purpose.REPETITION)) == 1
