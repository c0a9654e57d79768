"""Long work goes on in visible phases, and gives way to people."""

import json

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    assert_nothing_follows,
    checkpoint,
    endless,
    exits_of,
    forever,
    max_turns,
    milestone,
    noted_steps,
    request_of,
    requests_of,
    rows,
    said_by,
    settings,
    todos,
    turns_of,
    used_up,
    wait_settled,
    work,
    working,
)

from belay_regression.incidents import silent_drift
from belay_regression.model import say, together, use
from belay_regression.slack import BOB, STRANGER


@pytest.mark.one_hermes
def test_a_200_step_job_finishes_under_an_allowance_of_60(bot):
    bot.configure(max_turns(60))
    played = silent_drift(bot, steps=200)
    assert played.ended_well
    assert played.milestones == 4
    assert "exhausted" not in played.thread.text
    assert exits_of(played.thread) == ["yielded"] * 4 + ["answered"]
    openings = [call.user_text for call in played.thread.model.steps if not call.results][1:]
    assert [f"{40 * n} steps of work" in text for n, text in enumerate(openings, 1)] == [True] * 4
    assert request_of(played.thread)["model_calls"] == len(played.thread.model.steps) == 205


@pytest.mark.one_hermes
def test_a_checkpoint_is_stored_before_the_tool_returns(bot, release):
    thread = bot.mention(
        "Work.", [checkpoint("finish", evidence=["commit 1a2b"]), say("Done.").after(release)]
    )
    thread.wait_for_step(2)
    [saved] = rows(bot, "SELECT * FROM checkpoints WHERE request_id = ?", request_of(thread)["id"])
    assert (saved["decision"], json.loads(saved["evidence"])) == ("finish", ["commit 1a2b"])


@pytest.mark.one_hermes
def test_a_question_waits_for_the_person(bot):
    thread = bot.mention("Work.", [checkpoint("yield", question="Staging or production?")])
    assert "Staging or production?" in thread.answer()
    assert_nothing_follows(thread)
    assert request_of(thread)["status"] == "waiting"

    thread.reply("Staging.", [work(), say("Deployed.")])
    assert thread.answer() == "Deployed."
    assert "Staging or production?" in thread.model.steps[0].messages[-2].text, "history has the milestone"
    assert "the second half" in thread.model.steps[0].last_text
    wait_settled(thread)
    assert [request["status"] for request in requests_of(thread)] == ["done", "done"]

    thread.reply("Thanks.", [say("Welcome.")])
    thread.wait_idle()
    assert not noted_steps(thread.model)


def test_stop_ends_the_chain(bot, release):
    thread = bot.mention("Work.", [checkpoint("yield"), checkpoint("yield", ["more"]).after(release)])
    thread.wait_for_step(2)
    thread.reply("!stop")
    bot.wait_heard()
    release.set()
    assert exits_of(thread) == ["yielded", "interrupted"]
    assert_nothing_follows(thread)
    assert len(thread.model.steps) == 2


def test_a_message_that_arrives_during_the_yielding_step_comes_first(bot, release):
    bot.sandbox.tools["find_page"].returns = lambda _: str(release.wait())
    thread = bot.mention("Work.", [together(checkpoint("yield"), work()), say("Hello.")])
    bot.wait_until(lambda: bot.sandbox.tools["find_page"].calls, "the tool to run")
    thread.reply("Forget it, just say hello.")
    bot.wait_heard()
    release.set()
    thread.wait_for("Hello.")
    assert "Forget it" in thread.model.steps[1].last_text
    assert_nothing_follows(thread)
    assert "phase" not in [turn["cause"] for turn in turns_of(thread)]


def test_a_denied_approval_never_continues(bot, hermes):
    thread = bot.mention("Work.", [use("terminal", command="rm -rf ./build"), checkpoint("yield")])
    thread.click(said_by(hermes, "Deny"))
    assert "Reply `continue`" in thread.wait_for("📍").text
    assert_nothing_follows(thread)


def test_ask_mode_obeys_only_authorised_clicks(bot):
    bot.configure(settings(phases={"continue": "ask"}))
    thread = bot.mention("Work.", [checkpoint("yield"), say("Finished.")])
    buttons = thread.click("Continue", user=STRANGER)
    bot.wait_until(
        lambda: f"ignored a click by '{STRANGER.id}'" in bot.home.read("logs/agent.log"), "the refusal"
    )
    assert request_of(thread)["waiting_since"]
    assert len(thread.model.steps) == 1

    bot.click(buttons, "Continue", BOB)
    thread.wait_for("Finished.")
    bot.wait_until(lambda: not any(post.buttons for post in thread.posts), "the buttons to go")
    assert exits_of(thread) == ["yielded", "answered"]
    assert request_of(thread)["waited_seconds"] > 0


@pytest.mark.one_hermes
def test_the_stop_button_ends_the_request(bot):
    bot.configure(settings(phases={"continue": "ask"}))
    thread = bot.mention("Work.", [checkpoint("yield")])
    thread.click("Stop")
    thread.wait_for("Stopped.")
    assert_nothing_follows(thread)
    assert request_of(thread)["end_reason"] == "cancelled"


@pytest.mark.one_hermes
def test_a_reply_makes_the_buttons_stale(bot):
    bot.configure(settings(phases={"continue": "ask"}))
    thread = bot.mention("Work.", [checkpoint("yield")])
    thread.wait_for_button("Continue")
    thread.reply("Something else.", [say("As you wish.")])
    thread.wait_for("As you wish.")
    thread.click("Continue")
    thread.wait_for("already been settled")
    assert exits_of(thread) == ["yielded", "answered"]


@pytest.mark.one_hermes
def test_never_leaves_it_to_the_person(bot):
    bot.configure(settings(phases={"continue": "never"}))
    thread = bot.mention("Work.", [checkpoint("yield")])
    assert "Reply `continue`" in thread.answer()
    assert_nothing_follows(thread)


@pytest.mark.one_hermes
def test_two_phases_that_end_in_the_same_place_end_the_request(bot):
    thread = bot.mention("Work.", forever(work(), checkpoint("yield")))
    thread.wait_for("INCOMPLETE")
    assert exits_of(thread) == ["yielded", "no_progress"]


@pytest.mark.one_hermes
def test_phases_are_limited(bot):
    bot.configure(settings(request={"max_phases": 3}))
    thread = bot.mention("Work.", lambda call: checkpoint("yield", [f"part {call.number}"]))
    assert "part 3" in thread.wait_for(used_up("3 phases")).text
    assert_nothing_follows(thread)
    assert len(thread.model.steps) == 3


def test_the_plugin_saves_what_it_knows_and_continues_once(bot):
    """Productive coding must not use up the allowance with the verification lost."""
    bot.configure(settings(checkpoint={"streak": 3}))
    path = bot.sandbox.workdir / "app.py"
    opening = [
        todos(code="completed", verification="pending"),
        use("write_file", path=str(path), content="x = 1"),
    ]
    thread = bot.mention("Work.", [*opening, *working(50)])
    first, second = thread.wait_for(milestone(1)), thread.wait_for(milestone(2))
    assert "✅ code\n✅ changed app.py\n➡️ verification" in first.text
    assert (
        f"Changed {path}" in belay("requests", "show", request_of(thread)["id"], "--home", bot.home.path).out
    )
    assert "Reply `continue`" in second.text
    assert exits_of(thread) == ["checkpoint", "checkpoint"]
    assert len(thread.model.steps) == 10
    assert '"remaining": ["verification"]' in thread.model.steps[5].user_text


@pytest.mark.one_hermes
def test_without_open_todos_a_checkpoint_by_the_plugin_waits(bot):
    bot.configure(max_turns(12) | settings(checkpoint={"streak": 0, "budget_ratio": 0}))
    thread = bot.mention("Work.", endless)
    assert used_up("12 steps") in thread.answer()
    assert [call.number for call in thread.model.steps if "steps left" in call.last_text] == [10, 11]
    assert (len(thread.model.steps), exits_of(thread)) == (11, ["reserve"])
    assert_nothing_follows(thread)

    thread.reply("What is two and two?", [say("Four.")])
    thread.wait_idle()
    assert "steps left" not in thread.model.steps[0].text, "an old note must not discourage a later turn"


def test_a_yield_on_the_last_step_of_a_tiny_allowance_still_continues(bot):
    bot.configure(max_turns(2))
    thread = bot.mention("Work.", [work(), checkpoint("yield"), say("Finished.")])
    thread.wait_for("Finished.")
    assert milestone(1) in thread.text


@pytest.mark.parametrize("field", ["done", "question"])
def test_what_the_plugin_posts_is_inert(bot, field):
    secret_file = bot.sandbox.workdir / "private.pdf"
    secret_file.write_text("private")
    key = "sk-" + "abc123XYZ" * 5
    hostile = f"<!channel> <!subteam^S1> <@U0BOB> [all](!here) {key} {secret_file} MEDIA:{secret_file} `x"
    arguments = {"done": ["a"], "question": "Go on?"} | {field: hostile}
    thread = bot.mention("Work.", [use("checkpoint", decision="yield", remaining=["b"], **arguments)])
    posted = thread.answer()
    assert "subteam" in posted
    assert not any(sign in posted for sign in ("<!", "<@", key, "MEDIA:"))
    assert not any(post.files for post in thread.posts)
    assert key not in json.dumps(rows(bot, "SELECT * FROM checkpoints"))


@pytest.mark.one_hermes
def test_a_private_key_is_hidden_however_the_model_splits_it(bot):
    body = [f"MIIEow{number:02}" + "q7Rk" * 14 for number in range(40)]
    lines = ["-----BEGIN RSA PRIVATE KEY-----", *body, "-----END RSA PRIVATE KEY-----"]
    key = "\n".join(lines)
    missing = use("report_not_found", attempts=[f"grep {key}"], looking_for=key)
    state = {"done": [f"Made a key:\n{key}"], "remaining": lines, "evidence": {"password": "hunter2-pw"}}
    pause = use("checkpoint", decision="yield", question="Use\n" + "\n".join(lines[:9]), **state)
    thread = bot.mention("Work.", [missing, pause])
    seen = thread.answer() + json.dumps(rows(bot, "SELECT * FROM checkpoints"))
    assert "REDACTED PRIVATE KEY" in thread.text
    assert [secret for secret in ("q7Rk", "hunter2-pw") if secret in seen] == []


@pytest.mark.one_hermes
def test_requests_can_be_listed_shown_and_cancelled_while_they_run(bot):
    thread = bot.mention("Work.", [checkpoint("finish"), use("terminal", command="sleep 3600")])
    thread.wait_for_step(2)
    home, request_id = ("--home", bot.home.path), request_of(thread)["id"]
    [listed] = [
        each
        for each in belay("requests", "list", *home, "--json").json["requests"]
        if each["id"] == request_id
    ]
    assert (listed["status"], listed["used"]["model_calls"], listed["limits"]["max_model_calls"]) == (
        "running",
        2,
        600,
    )
    assert "2 of 600" in belay("requests", "list", *home).out
    assert "remaining: the second half" in belay("requests", "show", request_id[:8], *home).out
    assert "--yes" in belay("requests", "cancel", request_id, *home).err
    assert "no request" in belay("requests", "cancel", "../x", *home, "--yes").refusal

    assert belay("requests", "cancel", request_id, *home, "--yes").code == 0
    assert "the second half" in thread.wait_for("cancelled").text
    assert exits_of(thread) == ["cancelled"]
    assert len(thread.model.steps) == 2
    assert request_id not in belay("requests", "list", *home).out
