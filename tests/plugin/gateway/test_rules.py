"""Futile work ends, good work is left alone, and the settings say how firmly."""

import itertools
import json
import re

import pytest
from tests.plugin.gateway.support import (
    NOTE,
    REFUSED,
    assert_only_grows,
    checkpoint,
    endless,
    events_of,
    exits_of,
    forever,
    max_turns,
    noted_steps,
    request_of,
    rows,
    settings,
    turns_of,
    used_up,
    work,
    working,
)

from belay_regression.incidents import deleted_message, rewordings, searcher
from belay_regression.model import say, use
from belay_regression.sandbox import ToolError

# The rules are the same code on every Hermes. What differs is how a note, a refusal and an end get through.
pytestmark = pytest.mark.one_hermes


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.offer_tool("search_mail", "", via="mcp")
    shared_sandbox.offer_tool(
        "fetch_site", "Access to this page has been blocked. Please verify that you are human."
    )
    shared_sandbox.offer_tool("get_build_status", {"state": "broken"})
    shared_sandbox.offer_web_search(lambda _: [])
    return shared_sandbox


def mcp_name(bot):
    return (
        "mcp__sandbox__search_mail"
        if "mcp__sandbox" in bot.home.read("logs/agent.log")
        else "mcp_sandbox_search_mail"
    )


@pytest.mark.parametrize(("listens", "most_calls"), [(True, 6), (False, 8)])
def test_the_deleted_message_ends_early_over_alternating_tools(bot, listens, most_calls):
    web_before = len(bot.sandbox.web_searches)
    thread = bot.mention("Find it.", searcher("search_slack", mcp_name(bot), "web_search", listens=listens))
    told = thread.answer()
    asked = [
        call["query"] for name in ("search_slack", "search_mail") for call in bot.sandbox.tools[name].calls
    ]
    asked += bot.sandbox.web_searches[web_before:]
    assert bot.sandbox.tools["search_mail"].calls
    assert len(asked) <= 5
    assert len(thread.model.steps) <= most_calls
    assert all(f'"{query}"' in told for query in asked)


@pytest.mark.one_hermes(False)
def test_unrelated_wordings_are_caught_too(bot):
    queries = ["kestrel", "where we host", "DNS", "vercel", "homepage", "www", "ship it", "launch party"]
    thread = bot.mention("Find it.", [use("search_slack", query=query) for query in queries])
    assert "kept coming back empty" in thread.answer()
    assert noted_steps(thread.model)[0] == 4
    assert len(bot.sandbox.tools["search_slack"].calls) == 5


def test_failed_searches_are_told_apart_and_other_work_goes_on(bot):
    def broken(_):
        raise ToolError("rate limited")

    bot.sandbox.tools["search_mail"].returns = broken
    searches = [use("search_slack", query="invoice"), use(mcp_name(bot), query="receipt")]
    thread = bot.mention(
        "Work.", [*searches, use("report_not_found", attempts=[]), work(), say("The rest is done.")]
    )
    empty, _, failed = thread.answer().partition("Could not search")
    assert "The rest is done." in empty
    assert ('"invoice"' in empty, '"receipt"' in empty, '"receipt"' in failed) == (True, False, True)


def test_a_second_report_with_nothing_new_ends_the_turn(bot):
    thread = bot.mention(
        "Find it.", forever(use("search_slack", query="url"), use("report_not_found", attempts="url"))
    )
    assert '"url"' in thread.answer()
    assert REFUSED in thread.model.steps[3].results[0]
    assert (len(thread.model.steps), exits_of(thread)) == (4, ["not_found"])


def test_a_second_report_does_not_list_the_same_search_again(bot):
    reports = [
        use("report_not_found", attempts=tried, looking_for="it") for tried in ([], ["site url", "wiki"])
    ]
    report = bot.mention("Find it.", [use("search_slack", query="site url"), *reports]).answer()
    assert [report.count(words) for words in ("site url", "wiki")] == [1, 1]


def test_a_report_that_was_sent_back_may_be_corrected(bot):
    reports = [use("report_not_found", attempts=tried) for tried in ([""], ["the wiki"])]
    thread = bot.mention("Find it.", [*reports, say("It is not there.")])
    assert thread.answer().startswith("It is not there.")
    assert "Call it again" in thread.model.steps[1].results[0]


LOOPS = {
    "one call": (lambda: forever(use("get_build_status", query="main")), 7),
    "two alternating commands": (
        lambda: forever(use("terminal", command="echo a"), use("terminal", command="echo b")),
        8,
    ),
    "one blocked page": (
        lambda: (use("fetch_site", url=f"https://example.com/{n}") for n in itertools.count()),
        11,
    ),
    "our own tool": (lambda: forever(checkpoint("finish")), 7),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_model_that_ignores_everything_is_stopped(bot, loop):
    script, most_calls = LOOPS[loop]
    thread = bot.mention("Work.", script())
    report = thread.answer()
    assert "INCOMPLETE" in report
    assert "To go on" in report
    assert exits_of(thread) == ["no_progress"]
    assert len(thread.model.steps) <= most_calls
    if loop != "our own tool":
        first_refusal = next(call.number for call in thread.model.steps if REFUSED in call.last_text)
        assert noted_steps(thread.model)[0] < first_refusal
        assert "report_not_found" in thread.model.steps[first_refusal - 1].last_text

    thread.reply("Hello?", [say("Here.")])
    assert thread.answer() == "Here.", "the transcript must still be valid"


@pytest.mark.one_hermes(False)
def test_endless_successful_searches_end_at_the_cap(bot):
    bot.configure(settings(checkpoint={"streak": 0}, request={"max_model_calls": 15}))
    thread = bot.mention("Work.", endless)
    assert used_up("15 model calls") in thread.answer()
    assert len(thread.model.steps) == 15


def edit_and_test(folder):
    for n in range(10):
        yield use("write_file", path=str(folder / "fix.txt"), content=f"attempt {n}")
        yield use("terminal", command="echo '1 failed'; exit 1")


def paging(folder):
    (folder / "long.txt").write_text("the same line\n" * 200)
    return [use("read_file", path=str(folder / "long.txt"), offset=1 + 10 * n, limit=10) for n in range(10)]


GOOD_WORK = {
    "paced polling": lambda _: (
        [use("get_build_status", query="main"), use("terminal", command="sleep 0.01")] * 7
    ),
    "polling with a sleep inside": lambda _: [use("terminal", command="sleep 0.01; echo pending")] * 8,
    "edit and test": edit_and_test,
    "paging": paging,
    "silent commands": lambda folder: [use("terminal", command=f"touch {folder}/{n}") for n in range(9)],
    "one query over dates": lambda _: [
        use("search_slack", query=f"standup on:2026-03-{10 + n}") for n in range(9)
    ],
    "alternating with advancing output": lambda folder: (
        [
            use("terminal", command=f"echo x >> {folder}/log"),
            use("terminal", command=f"wc -l {folder}/log"),
        ]
        * 6
    ),
    "a grep that confirms absence": lambda folder: [
        step for _ in range(6) for step in (use("terminal", command=f"grep -r TODO {folder}"), work())
    ],
}


@pytest.mark.parametrize("pattern", GOOD_WORK)
def test_good_work_passes_untouched(bot, pattern, tmp_path):
    thread = bot.mention("Work.", [*GOOD_WORK[pattern](tmp_path), say("Done.")])
    assert thread.answer() == "Done."
    assert not any(NOTE in call.text for call in thread.model.steps)


NAMES = "redis nginx postgres kafka vault consul grafana loki tempo".split()


def test_a_list_that_the_user_gave_is_worked_through_in_every_phase(bot):
    searches = [use("search_slack", query=name) for name in NAMES]
    script = [work(), checkpoint("yield"), *searches, say("None is used.")]
    thread = bot.mention(f"Confirm that nothing uses {', '.join(NAMES)}.", script)
    thread.wait_for("None is used.")
    assert len(bot.sandbox.tools["search_slack"].calls) == len(NAMES)
    assert not noted_steps(thread.model)


def test_a_checkpoint_reopens_deliberate_repetition_and_the_thread_sees_it(bot):
    searches = [use("search_slack", query=name) for name in NAMES]
    answer = checkpoint("finish", ["four services"], NAMES[4:])
    thread = bot.mention("Is anything in use?", [*searches[:4], answer, *searches[4:], say("Nothing is.")])
    thread.wait_for("Nothing is.")
    assert "checkpoint" in thread.model.steps[4].last_text
    assert len(bot.sandbox.tools["search_slack"].calls) == len(NAMES)
    assert "grafana" in thread.wait_for("🔁").text


def polling(command):
    def reply(call):
        if call.number == 1:
            return use("terminal", command=command, background=True)
        if '"exited"' in call.results[0]:
            return say("The job has ended.")
        return use("process", action="poll", session_id=re.search(r"proc_\w+", call.text)[0])

    return reply


def test_polls_of_a_running_job_are_paced_and_never_refused(bot):
    thread = bot.mention("Build it.", polling("sleep 12"))
    thread.wait_for("The job has ended.")
    assert len(thread.model.steps) <= 8
    assert REFUSED not in thread.model.steps[-1].text


def test_the_deadline_holds_over_paced_polls_and_the_report_names_the_job(bot, tmp_path):
    bot.configure(settings(request={"max_minutes": 0.15}))
    (lock := tmp_path / "lock").touch()
    thread = bot.mention("Build it.", polling(f"while [ -e {lock} ]; do sleep 1; done"))
    report = thread.wait_for("INCOMPLETE").text
    lock.unlink()
    assert re.search(r"Left running.*\bwhile\b.*proc_", report, re.S)
    assert exits_of(thread) == ["request_budget"]


def test_questions_that_nobody_answers_end_the_turn_and_use_its_time(bot):
    bot.configure({"agent": {"clarify_timeout": 1}})
    thread = bot.mention("Book it.", (use("clarify", question=f"Room {n}?") for n in itertools.count()))
    assert "2 questions had no answer" in thread.wait_for("INCOMPLETE").text
    assert exits_of(thread) == ["no_progress"]
    first, second = rows(bot, _WAITS, turns_of(thread)[0]["id"])
    assert request_of(thread)["waited_seconds"] < first["seconds"] + second["seconds"] / 2


_WAITS = "SELECT seconds FROM tool_calls WHERE turn_id = ? AND outcome != 'refused' ORDER BY number"


@pytest.mark.parametrize("streams", [False, True])
def test_a_halt_by_hermes_gets_our_report_with_the_true_reason(bot, streams):
    halts = {"hard_stop_enabled": True, "hard_stop_after": {"exact_failure": 2}}
    bot.configure(
        {"tool_loop_guardrails": halts, "display": {"platforms": {"slack": {"streaming": streams}}}}
    )
    saved = checkpoint("finish", ["the build"], ["the deployment"])
    thread = bot.mention("Ship it.", [saved, *[use("terminal", command="exit 3")] * 9])
    assert exits_of(thread) == ["guardrail"]
    assert re.search("terminal failed 2 times.*the build.*the deployment", thread.text, re.S)
    assert "NO_REPLY" not in thread.text
    assert streams or "non-progressing" not in thread.text  # a stream shows it before any hook is called


def test_the_cap_on_web_searches_is_not_called_a_loop(bot, hermes):
    if not hermes.at_least("0.19.1"):
        pytest.skip("this Hermes has no such cap")
    bot.configure({"tool_loop_guardrails": {"loop_caps": {"max_web_searches": 2}}})
    thread = bot.mention(", ".join(NAMES), [use("web_search", query=name) for name in NAMES])
    assert "Hermes allows 2 web searches in one turn" in thread.wait_for("INCOMPLETE").text


def test_another_tool_and_the_shell_stay_open_after_five_empty_searches(bot):
    searches = [use("search_slack", query=query) for query in itertools.islice(rewordings(), 5)]
    thread = bot.mention("Work.", [*searches, use("terminal", command="echo hi"), work(), say("Found.")])
    assert thread.answer() == "Found."
    assert REFUSED not in thread.model.steps[-1].text


def test_batching_is_advised_for_independent_reads_only(bot):
    thread = bot.mention("Work.", [*working(26), say("Done.")])
    thread.wait_idle()
    assert noted_steps(thread.model) == [9, 17]

    def follow_the_lead(call):
        lead = json.loads(call.results[0])[0]["text"] if call.results else "start"
        return use("find_page", query=lead) if call.number < 12 else say("Done.")

    thread = bot.mention("Work.", follow_the_lead)
    assert thread.answer() == "Done."
    assert not noted_steps(thread.model)


def test_a_note_stays_for_its_turn_and_no_longer(bot):
    bot.configure(settings(checkpoint={"streak": 2}))
    thread = bot.mention("Work.", [*working(2), checkpoint("finish"), work(), say("Done.")])
    thread.wait_idle()
    steps = thread.model.steps
    assert "Steps used in this turn: 2 of 150" in steps[2].last_text
    assert [call.text.count(NOTE) for call in steps] == [0, 0, 1, 1, 1]
    assert len({call.system for call in steps}) == 1
    assert NOTE in steps[0].system
    assert_only_grows(steps)

    thread.reply("Thanks.", [say("Welcome.")])
    assert thread.answer() == "Welcome."
    assert "Steps used" not in thread.model.steps[0].text


def test_sloppy_arguments_are_understood_or_explained(bot):
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True}})
    wrong = [use("checkpoint", decision=f"maybe {n}", done="a", remaining="b") for n in range(9)]
    sloppy = use("checkpoint", decision=" YIELD ", done='["one", "two"]', remaining="- three\n- four")
    thread = bot.mention("Work.", [*wrong, sloppy, say("Finished.")])
    assert "✅ one\n✅ two\n➡️ three" in thread.wait_for("📍").text
    thread.wait_for("Finished.")
    assert "decision must be finish, delegate or yield" in thread.model.steps[1].results[0]
    assert "Tool loop" not in thread.model.steps[-1].text


def test_observe_only_records(bot):
    bot.configure(max_turns(12) | settings(mode="observe", request={"max_model_calls": 3}))
    played = deleted_message(bot, listens=False)
    assert (played.searches, played.exhausted) == (12, True)
    for call in played.thread.model.steps:
        assert NOTE not in call.system + call.text
        assert not {"checkpoint", "report_not_found"} & set(call.tools)
    assert exits_of(played.thread) == ["exhausted"]
    events = events_of(played.thread, "intervention")
    assert {("dead_end", "refuse"), ("request_budget", "end")} <= {(e["name"], e["action"]) for e in events}
    assert not any(event["applied"] for event in events)


@pytest.mark.one_hermes(False)
def test_advise_gives_notes_and_refuses_nothing(bot):
    bot.configure(max_turns(9) | settings(mode="advise", request={"max_model_calls": 3}))
    played = deleted_message(bot, listens=False)
    assert played.searches == 9
    assert noted_steps(played.thread.model)[0] == 3


def test_settings_are_per_platform_and_apply_from_the_next_turn(bot, release):
    caps = {"slack": {"request": {"max_model_calls": 3}}, "cron": {"request": {"max_model_calls": 1}}}
    bot.configure(settings(request={"max_model_calls": 9}, platforms=caps))
    thread = bot.mention("Work.", [work().after(release), *working(20)])
    thread.wait_for_step(1)
    bot.configure(settings(platforms={"slack": {"request": {"max_model_calls": 5}}}))
    release.set()
    thread.wait_for(used_up("3 model calls"))
    thread.wait_idle()
    thread.reply("continue", endless)
    thread.wait_for(used_up("5 model calls"))
    assert len(thread.model.steps) == 5


def test_a_bad_setting_costs_one_warning_and_nothing_else(bot):
    bot.configure(settings(dead_end={"refuse_after": "soon"}))
    assert [deleted_message(bot, listens=False).searches for _ in range(2)] == [5, 5]
    assert bot.home.read("logs/agent.log").count("dead_end.refuse_after is 'soon'") == 1
