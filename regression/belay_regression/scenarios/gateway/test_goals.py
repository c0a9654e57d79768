"""`!goal`: a judge decides after each turn whether another is needed."""

import threading

from belay_regression.model import ModelCall, Purpose, Reply, say
from belay_regression.sandbox import Bot


def _verdict(*, done: bool) -> Reply:
    verdict = "done" if done else "continue"
    return say(f'{{"done": {str(done).lower()}, "verdict": "{verdict}", "reason": "I have looked."}}')


def test_a_goal_goes_on_until_its_subgoal_is_met(bot: Bot, release: threading.Event) -> None:
    """The judge is shown the subgoal, asks for another turn, and then ends the loop."""

    def judge(call: ModelCall) -> Reply:
        return _verdict(done="The changelog is written." in call.text)

    thread = bot.mention("I have a job for you.", [say("Tell me.")])
    thread.wait_idle()
    thread.reply(
        "!goal Ship the release.", [say("It is built.").after(release), say("The changelog is written.")]
    )
    thread.model.side_answers[Purpose.JUDGE] = judge
    thread.wait_for_step(1)

    thread.reply("!subgoal Include a changelog.")
    thread.wait_for("Include a changelog.")
    release.set()

    thread.wait_for("The changelog is written.")
    thread.wait_idle()
    verdicts = thread.model.calls_for(Purpose.JUDGE)
    assert len(verdicts) == len(thread.model.steps) == 2
    assert "Include a changelog." in verdicts[0].text


def test_a_goal_that_is_never_met_stops_at_its_limit(bot: Bot, release: threading.Event) -> None:
    """After `goals.max_turns` turns."""
    bot.configure({"goals": {"max_turns": 2}})
    thread = bot.mention("I have a job for you.", [say("Tell me.")])
    thread.wait_idle()

    thread.reply("!goal Square the circle.", lambda call: say(f"Attempt {call.number}.").after(release))
    thread.model.side_answers[Purpose.JUDGE] = lambda call: _verdict(done=len(thread.model.steps) > 3)
    release.set()

    thread.wait_for("Attempt 2.")
    thread.wait_idle()
    assert len(thread.model.steps) == 2
