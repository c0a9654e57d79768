"""Cron, the terminal and Hermes's own background turns."""

import pytest
from tests.plugin.gateway.prompt import Prompt
from tests.plugin.gateway.support import (
    NOTE,
    checkpoint,
    child,
    endless,
    exits_of,
    max_turns,
    noted_steps,
    request_of,
    rows,
    run_in_hermes,
    settings,
    todos,
    used_up,
    work,
    working,
)

from belay_regression.model import ApiMode, comment, provider_config, say, together, use
from belay_regression.slack import HOME_CHANNEL

ALERTS = "C0ALERTS00"


def said_in(bot, channel):
    return "\n".join(post.text for post in bot.slack.posts(channel))


@pytest.mark.one_hermes
def test_a_capped_cron_job_delivers_an_incomplete_report_and_alerts(bot):
    caps = {"cron": {"request": {"max_model_calls": 25, "max_tool_calls": 50}}}
    bot.configure(settings(platforms=caps, checkpoint={"streak": 10}, alerts={"target": f"slack:{ALERTS}"}))

    def script(call):
        return (
            checkpoint("finish", [f"{call.number} steps"])
            if "Call checkpoint" in call.last_text
            else together(*working(2))
        )

    text, conversation = bot.sandbox.cue("Compile the digest.", script)
    run_cron_job(bot, text)
    bot.wait_until(lambda: "INCOMPLETE" in said_in(bot, HOME_CHANNEL), "the report")
    assert len(conversation.steps) == 25
    assert len(bot.sandbox.tools["find_page"].calls) <= 50
    note = conversation.steps[10].last_text
    assert ('"finish"' in note, '"yield"' in note) == (True, False)
    bot.wait_until(lambda: "request_budget ended a turn" in said_in(bot, ALERTS), "the alert")


def test_a_cron_job_that_runs_out_of_steps_delivers_the_report_too(bot):
    bot.configure(max_turns(10) | settings(checkpoint={"budget_ratio": 0}))
    run_cron_job(bot, bot.sandbox.cue("Compile the digest.", [todos(digest="pending"), *working(20)])[0])
    bot.wait_until(lambda: used_up("10 steps") in said_in(bot, HOME_CHANNEL), "the report")
    [report] = [post.text for post in bot.slack.posts(HOME_CHANNEL) if used_up("10 steps") in post.text]
    assert "*Remaining*: digest" in report


@pytest.mark.one_hermes
def test_a_deliverable_beside_a_yield_reaches_a_parent_and_a_cron_jobs_reader(bot):
    bot.configure(provider_config(bot.sandbox.model_url, ApiMode.RESPONSES))
    delivering = [together(comment("Sales rose."), say("Costs fell."), checkpoint("yield"))]
    goal, _ = child(bot, delivering)
    thread = bot.mention(
        "Work.", lambda call: use("delegate_task", goal=goal) if call.number == 1 else say(call.last_text)
    )
    handed_back = thread.wait_for("INCOMPLETE").text
    run_cron_job(bot, bot.sandbox.cue("Compile the digest.", delivering)[0])
    bot.wait_until(lambda: "Costs fell." in said_in(bot, HOME_CHANNEL), "the job's delivery")
    for text in (handed_back, said_in(bot, HOME_CHANNEL)):
        assert (text.count("Sales rose."), text.count("Costs fell.")) == (1, 1)


def run_cron_job(bot, prompt):
    code = f"""
from cron import jobs, scheduler
jobs.trigger_job(jobs.create_job({prompt!r}, "every 1d", deliver="slack")["id"])
scheduler.tick()
"""
    run_in_hermes(bot, code)


def test_chat_q_is_enforced(bot):
    bot.configure(settings(request={"max_model_calls": 4}))
    text, conversation = bot.sandbox.cue("Work.", endless)
    result = bot.sandbox.run("chat", "-Q", "-q", text)
    assert result.stdout.count(used_up("4 model calls")) == 1
    assert len(conversation.steps) == 4


def test_at_the_prompt_it_only_advises_unless_asked_to_enforce(bot):
    bot.configure(settings(request={"max_model_calls": 2}, checkpoint={"streak": 2}))
    with Prompt(bot) as prompt:
        text, conversation = bot.sandbox.cue("Work.", [*working(4), checkpoint("yield")])
        prompt.type(text, until="to go on")
        assert noted_steps(conversation)[0] == 3
        assert (len(conversation.steps), len(bot.sandbox.tools["find_page"].calls)) == (5, 4)

        bot.configure(settings(platforms={"cli": {"mode": "enforce"}}))
        text, conversation = bot.sandbox.cue("Go on.", endless)
        prompt.type(text, until="INCOMPLETE")
        assert len(conversation.steps) == 2


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_the_background_review_shares_the_cache_and_is_neither_counted_nor_steered(bot, mode):
    bot.configure(
        {"skills": {"creation_nudge_interval": 1}}
        | settings(mode=mode, checkpoint={"streak": 2}, request={"max_model_calls": 3})
    )
    review = [use("skills_list")] * 5
    thread = bot.mention("Work.", [work(), say("Done."), *review, say("Nothing to save.")])
    thread.wait_for_step(8)
    assert not any(NOTE in call.text for call in thread.model.steps[2:])
    turn, review = thread.model.steps[1:3]
    assert review.tools == turn.tools
    assert [NOTE in call.system for call in (turn, review)] == [mode == "enforce"] * 2
    assert exits_of(thread) == ["answered"]
    assert request_of(thread)["model_calls"] == 2


def test_where_the_tools_are_off_nothing_is_refused_for_want_of_them(bot):
    bot.configure({"agent": {"disabled_toolsets": ["belay"]}} | settings(checkpoint={"streak": 2}))
    thread = bot.mention("Work.", [*working(6), say("Done.")])
    assert thread.answer() == "Done."
    assert "checkpoint" not in thread.model.steps[0].tools
    assert not any(NOTE in call.text for call in thread.model.steps)
    exits_of(thread)
    bot.wait_until(
        lambda: rows(bot, "SELECT 1 FROM processes WHERE reachable LIKE '%\"slack\": false%'"),
        "doctor's evidence",
    )
