"""Futile work ends, good work is left alone, and the settings say how firmly."""

import itertools
import json

import pytest
from tests.plugin.gateway.support import (
    NOTE,
    REFUSED,
    checkpoint,
    endless,
    events_of,
    exits_of,
    forever,
    max_turns,
    noted_steps,
    settings,
    work,
    working,
)

from belay_regression.incidents import deleted_message, rewordings, searcher
from belay_regression.model import say, use
from belay_regression.sandbox import ToolError


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.offer_tool("search_mail", "", via="mcp")
    shared_sandbox.offer_tool(
        "fetch_site", "Access to this page has been blocked. Please verify that you are human."
    )
    shared_sandbox.offer_tool("get_build_status", {"state": "running"})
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


def test_endless_successful_searches_end_at_the_cap(bot):
    bot.configure(settings(checkpoint={"streak": 0}, request={"max_model_calls": 15}))
    thread = bot.mention("Work.", endless)
    assert "used its 15 model calls" in thread.answer()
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


def test_a_note_is_shown_once_and_the_prefix_stays_stable(bot):
    bot.configure(settings(checkpoint={"streak": 2}))
    thread = bot.mention("Work.", [*working(2), checkpoint("finish"), work(), say("Done.")])
    thread.wait_idle()
    steps = thread.model.steps
    assert "Steps used in this turn: 2 of 150" in steps[2].last_text
    assert NOTE not in steps[3].text
    assert len({call.system for call in steps}) == 1
    assert "report_not_found" in steps[0].system
    assert steps[4].messages[: len(steps[3].messages)] == steps[3].messages


def test_sloppy_arguments_are_understood_or_explained(bot):
    bot.configure({"tool_loop_guardrails": {"hard_stop_enabled": True}})
    wrong = [use("checkpoint", decision=f"maybe {n}", done="a", remaining="b") for n in range(9)]
    sloppy = use("checkpoint", decision=" YIELD ", done='["one", "two"]', remaining="- three\n- four")
    thread = bot.mention("Work.", [*wrong, sloppy, say("Finished.")])
    assert "• one\n• two\n\n*Remaining*\n• three\n• four" in thread.wait_for("Milestone").text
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
    thread.wait_for("used its 3 model calls")
    thread.wait_idle()
    thread.reply("continue", endless)
    thread.wait_for("used its 5 model calls")
    assert len(thread.model.steps) == 5


def test_a_bad_setting_costs_one_warning_and_nothing_else(bot):
    bot.configure(settings(dead_end={"refuse_after": "soon"}))
    assert [deleted_message(bot, listens=False).searches for _ in range(2)] == [5, 5]
    assert bot.home.read("logs/agent.log").count("dead_end.refuse_after is 'soon'") == 1
