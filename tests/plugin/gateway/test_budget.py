"""One budget holds over all that a message sets off."""

import re

import pytest
from tests.plugin.gateway.support import (
    checkpoint,
    child,
    endless,
    exits_of,
    request_of,
    requests_of,
    said_by,
    settings,
    turns_of,
    used_up,
    working,
)

from belay_regression.model import Purpose, say, together, use
from hermes_belay.wording.to_people import AS_ABOVE


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.home.configure(
        {"delegation": {"max_spawn_depth": 2, "max_iterations": 16}}
    )  # read at boot
    return shared_sandbox


def delegate(*goals, **more):
    if len(goals) == 1:  # 0.20.3 refuses a batch of one
        return use("delegate_task", goal=goals[0], **more)
    return use("delegate_task", tasks=[{"goal": goal, **more} for goal in goals])


def parent(*opening):
    """Whenever it is called after `opening`, it answers."""
    return [*opening, *[say("The parent's answer.")] * 20]


def settle(thread, subagents):
    """Waits until so many subagents have ended, and their results have been dealt with."""

    def have_ended():
        return (
            sum(turn["surface"] == "subagent" and bool(turn["ended_at"]) for turn in turns_of(thread))
            >= subagents
        )

    thread.bot.wait_until(have_ended, "the subagents to end")
    thread.bot.wait_until(
        lambda: any("INCOMPLETE" in call.text for call in thread.model.steps), "their results"
    )
    thread.wait_idle()


def test_three_endless_children_share_the_model_calls(bot):
    bot.configure(settings(request={"max_model_calls": 25}))
    goals, children = zip(*(child(bot, endless) for _ in range(3)), strict=True)
    thread = bot.mention("Work.", parent(delegate(*goals)))
    settle(thread, 3)
    grants = [int(re.search(r"grant of (\d+) model calls", each.steps[0].user_text)[1]) for each in children]
    assert grants == [7, 7, 7]
    assert all(0 < len(each.steps) <= 7 for each in children)
    made = len(thread.model.steps) + sum(len(each.steps) for each in children)
    assert made == request_of(thread)["model_calls"] <= 25
    assert thread.posts[-1].text == "The parent's answer."
    assert "find_page" in thread.model.steps[-1].last_text, "the parent is given each child's state"
    assert len(requests_of(thread)) == 1


@pytest.mark.parametrize(("limit", "value"), [("max_tool_calls", 20), ("max_tokens", 30_000)])
@pytest.mark.one_hermes
def test_children_share_tool_calls_and_tokens(bot, limit, value):
    bot.configure(settings(request={limit: value}))
    goals, children = zip(
        *(child(bot, lambda _: together(*working(2)).costing(1000)) for _ in range(3)), strict=True
    )
    thread = bot.mention("Work.", [reply.costing(100) for reply in parent(delegate(*goals))])
    settle(thread, 3)
    if limit == "max_tool_calls":
        assert 10 < len(bot.sandbox.tools["find_page"].calls) < value
    else:
        assert (
            value * 0.8
            < sum(call.tokens for each in (thread.model, *children) for call in each.steps)
            <= value + 3000
        )


def test_grandchildren_draw_on_the_same_request(bot):
    bot.configure(settings(request={"max_model_calls": 20}))
    goals, grandchildren = zip(*(child(bot, endless) for _ in range(2)), strict=True)
    goal, middle = child(bot, lambda call: delegate(*goals) if call.number == 1 else say(call.last_text))
    thread = bot.mention("Work.", parent(delegate(goal, role="orchestrator")))
    settle(thread, 3)
    assert all(each.steps for each in grandchildren)
    assert len(middle.steps) == 2
    made = sum(len(each.steps) for each in (thread.model, middle, *grandchildren))
    assert made == request_of(thread)["model_calls"] <= 20


def test_a_child_is_stopped_before_its_own_allowance_runs_out(bot):
    goal, conversation = child(bot, endless)
    thread = bot.mention("Work.", parent(delegate(goal)))
    settle(thread, 1)
    assert 10 < len(conversation.steps) < 16
    assert not conversation.calls_for(Purpose.EXHAUSTION)
    assert "📍" not in thread.text


def test_each_child_of_a_batch_counts_before_it_starts(bot):
    bot.configure(settings(request={"max_subagents": 2}))
    goals, children = zip(*(child(bot, [say("INCOMPLETE")]) for _ in range(6)), strict=True)
    thread = bot.mention("Work.", parent(delegate(*goals[:3]), delegate(*goals[3:5]), delegate(goals[5])))
    settle(thread, 2)
    assert "2 of its 2 subagents left and 3 were asked for" in thread.model.steps[1].results[0]
    assert [len(each.steps) for each in children] == [0, 0, 0, 1, 1, 0]


def test_a_wake_up_joins_the_request_that_started_the_work(bot, release):
    goal, _ = child(bot, [say("The child's result.").after(release)])
    thread = bot.mention("Work.", [use("delegate_task", goal=goal, background=True), say("Started.")])
    assert thread.answer() == "Started."
    thread.reply("Something else.", [say("Done that."), say("The child is done.")])
    thread.wait_for("Done that.")
    thread.wait_idle()
    release.set()
    thread.wait_for("The child is done.")
    exits_of(thread)
    assert [request["model_calls"] for request in requests_of(thread)] == [4, 1]


def test_wake_ups_of_an_ended_request_cost_nothing_and_say_nothing(bot, tmp_path):
    bot.configure(
        settings(request={"max_model_calls": 3}) | {"display": {"background_process_notifications": "off"}}
    )
    waiter = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    thread = bot.mention(
        "Work.", [use("terminal", command=waiter, background=True, notify_on_complete=True), *working(9)]
    )
    thread.wait_for("INCOMPLETE")
    thread.wait_idle()
    posted = thread.text
    (tmp_path / "go").touch()
    bot.wait_until(lambda: len(turns_of(thread)) == 2, "the wake-up")
    assert exits_of(thread) == ["request_budget", "suppressed"]
    assert (len(thread.model.steps), thread.text) == (3, posted)


@pytest.mark.one_hermes
def test_tool_calls_are_counted_before_a_batch_runs(bot):
    bot.configure(settings(request={"max_tool_calls": 5}))
    thread = bot.mention("Work.", lambda _: together(*working(4)))
    assert used_up("5 tool calls") in thread.answer()
    assert len(bot.sandbox.tools["find_page"].calls) == 5


def test_calls_inside_execute_code_count(bot, tmp_path):
    bot.configure({"approvals": {"mode": "off"}} | settings(request={"max_tool_calls": 6}))
    code = (
        f"from hermes_tools import write_file\nfor n in range(20):\n    write_file(f'{tmp_path}/{{n}}', 'x')"
    )
    thread = bot.mention("Work.", [use("execute_code", code=code), say("Done.")])
    assert used_up("6 tool calls") in thread.answer()
    assert len(list(tmp_path.iterdir())) == 5


def with_deadline(bot, minutes, script):
    """A thread's first turn and first command are slow, and on a busy machine would use the time up."""
    bot.configure(settings(request={"max_minutes": 0}))
    thread = bot.mention("Warm up.", [use("terminal", command="true"), say("Warm.")])
    assert thread.answer() == "Warm."
    bot.configure(settings(request={"max_minutes": minutes}))
    thread.reply("Work.", script)
    return thread


def test_the_deadline_interrupts_a_running_tool(bot, tmp_path):
    thread = with_deadline(
        bot, 0.1, [use("terminal", command=f"touch {tmp_path}/ran; sleep 3600", timeout=600)]
    )
    thread.wait_for(used_up("0.1 minutes"))
    assert exits_of(thread) == ["answered", "request_budget"]
    assert (tmp_path / "ran").exists()

    bot.configure(settings(request={"max_minutes": 5}))
    thread.reply("Again.", [use("terminal", command="echo still here"), say("Done.")])
    assert thread.answer() == "Done."
    assert "still here" in thread.model.steps[1].results[0]


def test_the_deadline_interrupts_a_model_that_hangs(bot, release):
    thread = with_deadline(bot, 0.1, [say("Too late.").after(release)])
    thread.wait_for(used_up("0.1 minutes"))
    assert exits_of(thread) == ["answered", "request_budget"]
    assert (len(thread.model.steps), len(thread.posts)) == (1, 2)


def test_the_user_is_told_even_if_a_tool_ignores_the_interrupt_and_slack_is_busy(bot, hermes, release):
    bot.sandbox.tools["find_page"].returns = lambda _: str(release.wait())
    bot.slack.rate_limit("chat.postMessage", seconds=1, containing="INCOMPLETE")
    thread = with_deadline(bot, 0.1, endless)
    thread.wait_for(used_up("0.1 minutes"))
    release.set()
    assert exits_of(thread) == ["answered", "request_budget"]
    assert (len(bot.sandbox.tools["find_page"].calls), bot.slack.refusals) == (1, [])
    # From 0.22 a turn that a person began may not end in silence.
    assert [post.text for post in thread.posts[2:]] == [AS_ABOVE] * hermes.at_least("0.22")


@pytest.mark.parametrize("wait", ["approval", "clarify"])
def test_waiting_for_a_person_does_not_count(bot, hermes, wait):
    """The wait lasts until another request, begun later with the same limit, has run out of time."""
    asking = (
        use("terminal", command="rm -rf ./build")
        if wait == "approval"
        else use("clarify", question="Which one?")
    )
    thread = with_deadline(bot, 0.15, [asking, say("Done.")])
    bot.wait_until(lambda: request_of(thread)["waiting_since"] and thread.posts[1:], "the question")
    bot.mention("Wait.", [use("terminal", command="sleep 3600", timeout=600)]).wait_for("INCOMPLETE")
    if wait == "approval":
        thread.click(said_by(hermes, "Allow Once"))
    else:
        thread.reply("The first.")
    thread.wait_for("Done.")
    assert request_of(thread)["waited_seconds"] >= 9


@pytest.mark.one_hermes
def test_threads_never_share_a_budget_and_a_new_message_gets_a_new_one(bot):
    bot.configure(settings(request={"max_model_calls": 6}))
    threads = [bot.mention("Work.", endless) for _ in range(3)]
    for thread in threads:
        thread.wait_for(used_up("6 model calls"))
    assert [len(thread.model.steps) for thread in threads] == [6, 6, 6]
    threads[0].wait_idle()
    threads[0].reply("continue", endless)
    threads[0].wait_for(used_up("6 model calls"), count=2)
    assert len(threads[0].model.steps) == 6


@pytest.mark.one_hermes
def test_without_a_profile_the_model_is_told_to_use_delegate_task(bot):
    thread = bot.mention("Work.", [checkpoint("delegate", next_step="Write the report"), say("Will do.")])
    thread.wait_idle()
    assert "Call delegate_task" in thread.model.steps[1].results[0]
