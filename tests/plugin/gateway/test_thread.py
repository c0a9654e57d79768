"""What a colleague sees in the thread is the request's outcome, and no message makes work vanish."""

import signal

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    assert_nothing_follows,
    checkpoint,
    endless,
    exits_of,
    requests_of,
    settings,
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


def busy_in_phase_two(bot, release, answer):
    """The model answers whatever a person writes with `answer`, and works only in the request's own turns."""
    heard = []

    def model(call):
        if call.number == 1:
            return checkpoint("yield", ["the draft"], ["the charts", "the deploy"])
        if call.number == 2:
            return use("search_slack", query="charts")
        if not heard:
            heard.append(call)
            return say(answer)
        return say("All finished.") if call.results else work()

    tool = bot.sandbox.tools["search_slack"]
    tool.returns, tool.calls = lambda _: str(release.wait()), []
    thread = bot.mention("Work.", model)
    bot.wait_until(lambda: tool.calls, "the second phase to be at work")
    return thread, heard


def write_meanwhile(thread, release, text, **who):
    thread.reply(text, **who)
    thread.bot.wait_heard()
    release.set()


def test_thanks_is_answered_and_the_work_goes_on(bot, release):
    thread, heard = busy_in_phase_two(bot, release, "You are welcome.")
    assert thread.opening.reactions == ["eyes"], "a milestone is no success"
    write_meanwhile(thread, release, "thanks, looks great")
    thread.wait_for("All finished.")
    assert "You are welcome." in thread.text
    assert "earlier work was unfinished" in heard[0].last_text
    wait_marked(thread, "white_check_mark")
    wait_settled(thread)
    assert set(outcomes_of(thread)) == {"done"}
    assert requests_of(thread)[0]["phases"] == 2


@pytest.mark.parametrize("mode", ["queue", "steer"])
def test_the_other_busy_modes_lose_no_work_either(sandbox, release, mode):
    sandbox.home.configure({"display": {"busy_input_mode": mode}})
    bot = sandbox.start()

    def model(call):
        if call.number == 1:
            return use("search_slack", query="draft")
        if "thanks, looks great" in call.last_text:
            return say("You are welcome.")
        return say("All finished.") if "[belay: phase" in call.last_text else checkpoint("yield")

    tool = sandbox.tools["search_slack"]
    tool.returns = lambda _: str(release.wait())
    thread = bot.mention("Work.", model)
    bot.wait_until(lambda: tool.calls, "the first phase to be at work")
    write_meanwhile(thread, release, "thanks, looks great")
    thread.wait_for("All finished.")
    assert "You are welcome." in thread.text


def test_after_any_other_message_the_thread_is_told_what_remains(bot, release):
    thread, _ = busy_in_phase_two(bot, release, "Over to you two.")
    write_meanwhile(thread, release, "<@U0ALICE> can you review this later?", user=BOB)
    question = thread.wait_for_button("Continue")
    assert "*Remaining*: the charts; the deploy" in question.text
    wait_marked(thread, "question")
    assert outcomes_of(thread)[0] == "waiting"

    thread.click("Continue")
    thread.wait_for("All finished.")
    wait_marked(thread, "white_check_mark")


def test_work_that_a_message_calls_off_stays_off(bot, release):
    thread, _ = busy_in_phase_two(bot, release, "Leaving it.")
    write_meanwhile(thread, release, "Never mind, we do not need it.")
    wait_marked(thread, "black_square_for_stop")
    assert_nothing_follows(thread)
    assert thread.answer() == "Leaving it."
    assert outcomes_of(thread)[0] == "stopped"


def test_status_is_told_to_authorised_people_and_disturbs_nothing(bot, release):
    thread, heard = busy_in_phase_two(bot, release, "All finished.")
    thread.reply("!status", user=STRANGER)
    thread.reply("!status")
    status = thread.wait_for("*Running*, in phase 2.").text
    assert "*Done*: the draft\n*Remaining*: the charts; the deploy\n*Spent*: 2 model calls" in status
    release.set()
    thread.wait_for("All finished.")
    assert exits_of(thread) == ["yielded", "answered"]
    assert "!status" not in heard[0].text
    assert len([post for post in thread.posts if "*Done*: the draft\n" in post.text]) == 2


def test_long_work_has_one_status_message_whose_button_stops_it(bot, release):
    def step(done):
        return checkpoint("finish", [done], ["the deploy"], evidence=[f"Preview: {LINK}"])

    steps = [step("one"), step("two"), step("three").after(release), use("terminal", command="sleep 3600")]
    thread = bot.mention("Work.", steps)
    assert "*Done*: two" in thread.wait_for_button("Stop").text
    release.set()
    [status] = thread.posts
    assert thread.wait_for("*Done*: three") is status

    bot.click(status, "Stop", STRANGER)
    bot.wait_until(lambda: "ignored a click" in bot.home.read("logs/agent.log"), "the refusal")
    assert outcomes_of(thread) == ["running"]
    thread.click("Stop", user=BOB)
    report = thread.wait_for("someone pressed Stop").text.splitlines()
    assert (LINK in report[3], len(report)) == (True, 7)
    wait_marked(thread, "black_square_for_stop")
    assert (status.text.startswith("*Stopped by a person*"), list(status.buttons)) == (True, [])
    assert outcomes_of(thread) == ["stopped"]


def test_a_short_request_gets_nothing_extra(bot):
    thread = bot.mention("Work.", [work(), say("Done.")])
    wait_marked(thread, "white_check_mark")
    assert [post.text for post in thread.posts] == ["Done."]


def test_unfinished_work_gets_no_tick(bot):
    bot.configure(settings(request={"max_model_calls": 12}))
    ended = bot.mention("Work.", endless)
    failed = bot.mention("Work.", lambda _: fail(400))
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
