"""What a colleague sees in the thread is the request's outcome, and no message makes work vanish."""

import signal
import threading

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    assert_nothing_follows,
    checkpoint,
    endless,
    exits_of,
    judged,
    locked,
    milestone,
    requests_of,
    rows,
    settings,
    shown_to_judge,
    wait_marked,
    wait_settled,
    work,
)

from belay_regression.incidents import deleted_message
from belay_regression.model import fail, say, use
from belay_regression.slack import BOB, STRANGER

LINK = "https://preview.example.test/-/builds/7"


@pytest.fixture
def bot(bot):
    bot.slack.scopes.add("reactions:write")
    return bot


def outcomes_of(thread):
    home = ("--home", thread.bot.home.path)
    shown = [belay("requests", "show", row["id"], *home, "--json").json for row in requests_of(thread)]
    return [each["outcome"] for each in shown]


def busy_in_phase_two(bot, release, answer, *verdicts):
    """The model answers whatever a person writes with `answer`, and works only in the request's own turns."""

    def model(call):
        if call.number == 1:
            return checkpoint("yield", ["the draft"], ["the charts", "the deploy"])
        if call.number == 2:
            return use("search_slack", query="charts")
        if "[belay: " in call.user_text and "[OUT-OF-BAND" not in call.last_text:
            return say("All finished.") if call.results else work()
        return say(answer)

    tool = bot.sandbox.tools["search_slack"]
    tool.returns, tool.calls = lambda _: str(release.wait()), []
    thread = judged(bot, "Work.", model, *verdicts)
    bot.wait_until(lambda: tool.calls, "the second phase to be at work")
    return thread


def write_meanwhile(thread, release, text, **who):
    thread.reply(text, **who)
    thread.bot.wait_heard()
    release.set()


def test_thanks_is_answered_and_the_work_goes_on(bot, release):
    thread = busy_in_phase_two(bot, release, "Gern geschehen.", "GOES_ON", "DONE")
    wait_marked(thread, "eyes")
    write_meanwhile(thread, release, "danke" + " sehr" * 1000)
    thread.wait_for("All finished.")
    assert thread.text.count("Gern geschehen.") == 1
    wait_marked(thread, "white_check_mark")
    wait_settled(thread)
    assert (set(outcomes_of(thread)), requests_of(thread)[0]["phases"]) == ({"done"}, 2)
    shown = shown_to_judge(thread)[0]
    assert (shown["plan_left"], shown["then"][-1]) == (
        ["the charts", "the deploy"],
        {"bot": "Gern geschehen."},
    )
    assert "danke sehr" in shown["then"][0]["person"]


@pytest.mark.parametrize("mode", ["queue", "steer"])
def test_a_colleagues_wish_leaves_it_one_job_and_he_pays_for_his_own_turn(sandbox, release, mode):
    sandbox.home.configure({"display": {"busy_input_mode": mode}})
    bot = sandbox.start()
    parts = iter(["one", "two", "three", "four"])

    def model(call):
        if call.number == 2:
            return use("search_slack", query="draft")
        part = next(parts, None)
        return checkpoint("yield", [part]) if part else say("All finished.")

    tool = sandbox.tools["search_slack"]
    tool.returns = lambda _: str(release.wait())
    thread = judged(bot, "Work.", model, "GOES_ON", "DONE")
    bot.wait_until(lambda: tool.calls, "the second phase to be at work")
    write_meanwhile(thread, release, "Add a chart too.", user=BOB)
    thread.wait_for("All finished.")
    assert [post.text for post in thread.posts if "📍" in post.text] == [
        f"{milestone(number)}\n✅ {part}\n➡️ the second half"
        for number, part in enumerate(["one", "two", "three", "four"], 1)
    ]
    assert "Add a chart too." in thread.model.steps[-1].text, "Hermes drops a steered message from history"
    wait_settled(thread)
    paid = {row["person"]: row["model_calls"] for row in rows(bot, "SELECT * FROM days")}
    assert paid.get(BOB.id) == (2 if mode == "queue" else None), "his step, and the verdict on it"
    assert set(outcomes_of(thread)) == {"done"}


@pytest.mark.parametrize("expected_faults", [True])
@pytest.mark.one_hermes
def test_with_no_verdict_the_thread_is_asked(bot, release):
    thread = busy_in_phase_two(bot, release, "Over to you two.", "I cannot tell.", "DONE")
    write_meanwhile(thread, release, "<@U0ALICE> can you review this later?", user=BOB)
    question = thread.wait_for_button("Continue")
    assert "◻️ the charts\n◻️ the deploy" in question.text
    wait_marked(thread, "question")
    assert outcomes_of(thread)[0] == "waiting"

    with locked(bot):
        thread.click("Continue")
        thread.wait_for("All finished.")
    wait_marked(thread, "white_check_mark")


@pytest.mark.one_hermes
def test_work_that_a_message_calls_off_stays_off(bot, release):
    thread = busy_in_phase_two(bot, release, "Leaving it.", "STOPPED", "DONE")
    write_meanwhile(thread, release, "wait, do not deploy")
    wait_marked(thread, "black_square_for_stop")
    thread.reply("looks good", user=BOB)
    thread.wait_for("Leaving it.", count=2)
    assert_nothing_follows(thread)
    assert ("All finished." in thread.text, outcomes_of(thread)[0]) == (False, "stopped")
    assert "[belay]" not in thread.model.steps[-1].last_text, "the plan is closed"


@pytest.mark.one_hermes
def test_a_yield_after_a_stop_in_words_starts_no_phase(bot, release):
    thread = judged(bot, "Work.", [work(), work().after(release), checkpoint("yield"), work()], "STOPPED")
    thread.wait_for_step(2)
    write_meanwhile(thread, release, "halt, bitte")
    wait_marked(thread, "black_square_for_stop")
    assert_nothing_follows(thread)
    assert (len(thread.model.steps), thread.posts[-1].text[:11]) == (3, "⏹️ Stopped.")


def test_status_is_told_to_authorised_people_and_disturbs_nothing(bot, release):
    thread = busy_in_phase_two(bot, release, "", "DONE")
    thread.reply("!status", user=STRANGER)
    thread.reply("!status")
    status = thread.wait_for("⏳ ").text
    assert "✅ the draft\n➡️ the charts\n◻️ the deploy\n*Spent*: 2 model calls" in status
    release.set()
    thread.wait_for("All finished.")
    assert exits_of(thread) == ["yielded", "answered"]
    assert "!status" not in thread.model.steps[-1].text
    assert thread.text.count("*Spent*") == 1


@pytest.mark.one_hermes
def test_long_work_has_one_status_message_whose_button_stops_it(bot, release):
    third = checkpoint("finish", [f"three, at {LINK}"], ["the deploy"]).after(release)
    steps = [
        checkpoint("yield", ["one"]),
        checkpoint("yield", ["two"]),
        third,
        use("terminal", command="sleep 3600"),
    ]
    thread = bot.mention("Work.", steps)
    status = thread.wait_for_button("Stop")
    assert "✅ one\n✅ two\n➡️ the second half" in status.text
    release.set()
    assert thread.wait_for("✅ three") is status
    assert f"<{LINK}>" in status.blocks[0]["text"]["text"], "verbatim text has no links but those marked"

    bot.click(status, "Stop", STRANGER)
    bot.wait_until(lambda: "ignored a click" in bot.home.read("logs/agent.log"), "the refusal")
    assert outcomes_of(thread) == ["running"]
    thread.click("Stop", user=BOB)
    assert LINK in thread.wait_for("someone pressed Stop").text
    wait_marked(thread, "black_square_for_stop")
    assert (status.text.startswith("⏹️ Stopped by a person"), list(status.buttons)) == (True, [])
    assert outcomes_of(thread) == ["stopped"]


@pytest.mark.one_hermes
def test_a_long_status_stays_up_to_date_and_goes_when_the_answer_is_there(bot, release):
    items = [f"{number} {'字' * 280}" for number in range(20)]
    steps = [checkpoint("yield", ["one"]), checkpoint("yield", ["two"])]
    steps += [checkpoint("finish", items[:10], items[10:]).after(begin := threading.Event())]
    thread = bot.mention("Work.", [*steps, say("Finished.").after(release)])
    status = thread.wait_for_button("Stop")
    begin.set()
    bot.wait_until(lambda: items[19] in str(status.blocks), "the long checklist")
    release.set()
    wait_marked(thread, "white_check_mark")
    assert [post.text.splitlines()[0] for post in thread.posts] == [milestone(1), milestone(2), "Finished."]


def test_a_short_request_gets_nothing_extra(bot):
    thread = bot.mention("Work.", [work(), say("Done.")])
    wait_marked(thread, "white_check_mark")
    wait_settled(thread)
    assert [post.text for post in thread.posts] == ["Done."]
    marking = [call.method for call in bot.slack.calls if call.arguments.get("timestamp") == thread.ts]
    assert marking == ["reactions.add", "reactions.remove", "reactions.add"], "only Hermes's own"


def test_unfinished_work_gets_no_tick(bot):
    bot.configure(settings(request={"max_model_calls": 12}))
    ended = bot.mention("Work.", endless)
    failed = bot.mention("Work.", lambda _: fail(400))
    empty = bot.mention("Work.", lambda _: say(""))
    asking = bot.mention("Work.", [checkpoint("yield", question="Which one?")])
    missing = deleted_message(bot).thread
    giving_up, last = use("report_not_found", attempts=["the wiki"]), checkpoint("yield", remaining=[])
    missing_at_a_milestone = bot.mention("Find it.", [giving_up, last])
    missing_a_phase_ago = bot.mention("Find it.", [giving_up, checkpoint("yield"), say("That is all.")])
    found_later = bot.mention("Find it.", [giving_up, checkpoint("yield"), work(), say("That is all.")])
    for thread, mark, outcome in [
        (missing_at_a_milestone, "mag", "not_found"),
        (missing_a_phase_ago, "mag", "not_found"),
        (found_later, "white_check_mark", "done"),
        (ended, "warning", "ended"),
        (failed, "x", "failed"),
        (empty, "x", "failed"),
        (asking, "question", "waiting"),
        (missing, "mag", "not_found"),
    ]:
        wait_settled(thread)
        wait_marked(thread, mark)
        assert outcomes_of(thread) == [outcome]
    assert "Slack search" not in missing.text

    asking.reply("The first.", [say("Done.")])
    wait_marked(asking, "white_check_mark")


@pytest.mark.one_hermes
def test_the_mark_follows_a_request_across_a_restart(bot):
    thread = bot.mention("Work.", [checkpoint("yield", question="Which one?")])
    wait_marked(thread, "question")
    bot.restart(signal.SIGTERM)
    thread.reply("!stop")
    wait_marked(thread, "black_square_for_stop")
    assert "⏹️ Stopped." in thread.text, "it is plain without the mark"


@pytest.mark.one_hermes
def test_a_report_of_many_files_is_short(bot):
    bot.configure(settings(request={"max_model_calls": 24}))
    folder = bot.sandbox.workdir / "site"
    thread = bot.mention(
        "Work.", lambda call: use("write_file", path=f"{folder}/p{call.number}.txt", content=f"{call.number}")
    )
    report = thread.wait_for("INCOMPLETE").text
    assert "*Done*: changed 24 files, last p22.txt, p23.txt, p24.txt" in report
    assert (str(folder) in report, len(report.splitlines())) == (False, 5)
