"""Goals, compression and sessions that move: the budget and the open checkpoint follow."""

from tests.plugin.gateway.prompt import Prompt
from tests.plugin.gateway.support import (
    assert_nothing_follows,
    checkpoint,
    exits_of,
    noted_steps,
    request_of,
    requests_of,
    settings,
    turns_of,
    work,
    working,
)

from belay_regression.model import Purpose, say
from belay_regression.slack import ALICE, Message

NOT_YET = say('{"done": false, "verdict": "continue", "reason": "There is more."}')
MET = say('{"done": true, "verdict": "done", "reason": "All there."}')


class PlainMessage(Message):
    """Hermes before 0.19.1 appends a message's rich text to a command's argument, which spoils it."""

    def as_json(self, *arguments):
        return {key: value for key, value in super().as_json(*arguments).items() if key != "blocks"}


def command(thread, text):
    thread.bot.publish(PlainMessage(thread.channel, "", ALICE, text, thread.ts))
    return thread.answer()


def set_goal(bot, script, judge):
    thread = bot.mention("Hello.", [say("Hi.")])
    thread.wait_idle()
    text, thread.model = bot.sandbox.cue("!goal Ship it", script)
    thread.model.side_answers[Purpose.JUDGE] = judge
    thread.reply(text)
    return thread


def test_a_judge_that_never_agrees_stops_at_the_budget(bot):
    bot.configure(settings(request={"max_model_calls": 5}))
    thread = set_goal(bot, lambda call: work() if call.number % 2 else say("A start."), lambda _: NOT_YET)
    thread.wait_for("The goal is paused")
    thread.wait_idle()
    assert (len(thread.model.steps), len(thread.model.calls_for(Purpose.JUDGE))) == (5, 2)
    assert thread.text.count("INCOMPLETE") == 1
    assert "paused" in command(thread, "!goal status")


def test_a_yield_inside_a_goal_continues_once(bot, release):
    verdicts = iter([NOT_YET, MET])
    thread = set_goal(bot, [checkpoint("yield").after(release), say("Shipped.")], lambda _: next(verdicts))
    thread.wait_for_step(1)
    thread.reply("!subgoal Add tests")
    bot.wait_heard()
    release.set()
    thread.wait_for("Shipped.")
    bot.wait_until(lambda: len(thread.model.calls_for(Purpose.JUDGE)) == 2, "the second verdict")
    assert_nothing_follows(thread)
    assert [turn["cause"] for turn in turns_of(thread)] == ["message", "message", "goal"]
    assert "the second half" in thread.model.steps[1].last_text
    assert "Add tests" in thread.model.calls_for(Purpose.JUDGE)[-1].text
    assert request_of(thread)["model_calls"] == len(thread.model.steps) == 2


def test_counters_and_the_checkpoint_survive_a_compression(bot):
    bot.configure(settings(checkpoint={"streak": 30}) | {"compression": {"protect_last_n": 2}})
    pages = bot.sandbox.tools["find_page"]
    short_page, pages.returns = pages.returns, lambda arguments: short_page(arguments) * 400
    before = [checkpoint("finish", ["the zebra chapter"]), *working(12), work().costing(900_000)]

    def script(call):
        if call.number <= len(before):
            return before[call.number - 1]
        pages.returns = short_page
        if "phase 2" in call.user_text:
            return say("Finished.")
        return checkpoint("yield") if "Call checkpoint now" in call.last_text else work()

    thread = bot.mention("Work.", script)
    thread.wait_for("Finished.")
    assert thread.model.calls_for(Purpose.COMPRESSION)
    steps = thread.model.steps
    assert "the zebra chapter" in steps[len(before)].last_text
    assert [call.number for call in steps if "Call checkpoint now" in call.last_text] == [32]
    exits_of(thread)
    assert [turn["compressions"] for turn in turns_of(thread)] == [1, 0]
    assert [request["model_calls"] for request in requests_of(thread)] == [len(steps)]


def waiting_thread(bot):
    thread = bot.mention("Work.", [checkpoint("yield", remaining=["the okapi chapter"], question="Shall I?")])
    thread.wait_for("Shall I?")
    thread.wait_idle()
    return thread


def first_step_after(thread):
    thread.reply("Yes.", [say("Good.")])
    thread.wait_for("Good.")
    return thread.model.steps[0]


def test_the_open_checkpoint_survives_a_switch_of_model(bot):
    thread = waiting_thread(bot)
    bot.configure({"providers": {"scripted": {"models": {"scripted": {}, "other": {}}}}})
    assert "switched" in command(thread, "!model other")
    step = first_step_after(thread)
    assert step.body["model"] == "other"
    assert "the okapi chapter" in step.last_text


def test_it_stays_with_its_session_through_new_and_resume(bot):
    bot.configure({"approvals": {"destructive_slash_confirm": False}})
    thread = waiting_thread(bot)
    session_id = request_of(thread)["session_id"]
    command(thread, "!new")
    thread.reply("Hello.", [say("Hi.")])
    assert thread.answer() == "Hi."
    assert not noted_steps(thread.model)
    command(thread, f"!sessions {session_id}")
    assert "the okapi chapter" in first_step_after(thread).last_text


def test_it_moves_with_a_session_that_is_handed_off_from_the_terminal(bot):
    text, conversation = bot.sandbox.cue(
        "Work.", [checkpoint("yield", remaining=["the okapi chapter"]), say("Here in Slack.")]
    )
    with Prompt(bot) as prompt:
        prompt.type(text, until="okapi chapter")
        prompt.type("/handoff slack", until="andoff")
        bot.wait_until(lambda: len(conversation.steps) == 2, "the session to go on in Slack")
    assert "the okapi chapter" in conversation.steps[1].last_text
