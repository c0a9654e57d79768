"""What only releases after 0.19 have. Run them with `--hermes-python`."""

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    PLUGIN,
    checkpoint,
    endless,
    exits_of,
    judged,
    max_turns,
    milestone,
    page,
    request_of,
    requests_of,
    rows,
    settings,
    turns_of,
    used_up,
    wait_marked,
    wait_settled,
)

from belay_regression.model import Purpose, say


@pytest.fixture(scope="session")
def hermes(hermes):
    return hermes if hermes.at_least("0.20.3") else pytest.skip("needs Hermes 0.20.3 or later")


@pytest.fixture
def newest(hermes):
    if not hermes.at_least("0.22"):
        pytest.skip("needs Hermes 0.22 or later")


def test_each_profile_of_one_gateway_has_its_own_limits(sandbox):
    sandbox.offer_tool("find_page", page)
    sandbox.home.configure(
        {"gateway": {"multiplex_profiles": True}} | settings(request={"max_model_calls": 12})
    )
    support = sandbox.add_profile("support", settings(request={"max_model_calls": 14}), [PLUGIN])
    for each in sandbox.bots:
        each.slack.scopes.add("reactions:write")
    bot = sandbox.start()
    bot.wait_until(lambda: support.slack.socket.connected, "the second profile to connect")

    threads = [bot.mention("Work.", endless), support.mention("Work.", endless)]
    for thread, calls in zip(threads, (12, 14), strict=True):
        thread.wait_for(used_up(f"{calls} model calls"))
        assert len(thread.model.steps) == calls
        wait_marked(thread, "warning")
    phases = support.mention("Work.", [checkpoint("yield"), say("Finished.")])
    phases.wait_for("Finished.")
    assert [request_of(thread)["profile"] for thread in threads] == ["default", "support"]

    passed = belay("doctor", "--home", sandbox.home.path, "--json").json["passed"]
    assert [each["profile"] for each in passed if "enforces" in each["message"]] == ["default", "support"]


def test_the_ticks_of_a_loop_share_one_budget(sandbox):
    sandbox.home.configure(settings(request={"max_model_calls": 2}))
    thread = sandbox.start().mention("Hello.", [say("Hello.")])
    thread.wait_idle()
    thread.reply("!loop 30s look at the build", lambda call: say(f"Look {call.number}: still building."))
    thread.wait_for(used_up("2 model calls"), timeout=300)
    assert [turn["cause"] for turn in turns_of(thread)] == ["message", "loop", "loop", "loop"]
    assert len(requests_of(thread)) == 2


@pytest.mark.usefixtures("newest")
def test_checkpoints_and_limits_hold_with_unlimited_steps(bot):
    bot.configure(max_turns("none") | settings(checkpoint={"streak": 3}, request={"max_model_calls": 11}))
    thread = bot.mention("Work.", lambda call: checkpoint("yield") if call.number == 4 else endless(call))
    thread.wait_for(milestone(1))
    assert exits_of(thread)[0] == "yielded"
    note = thread.model.steps[3].last_text
    assert ("[belay]" in note, "Steps used" in note, turns_of(thread)[0]["allowance"]) == (True, False, None)


@pytest.mark.usefixtures("newest")
@pytest.mark.parametrize("at_once", [1, 6])
def test_each_verdict_is_charged_once_and_to_its_request(sandbox, release, at_once):
    """Hermes reports a verdict without its turn, and leaves out a report while another is being taken."""
    prices = settings(prices={"scripted": {"input": 1, "output": 1}})
    sandbox.home.configure({"auxiliary": {"title_generation": {"enabled": False}}} | prices)
    bot = sandbox.start()
    threads = [judged(bot, "Look.", [say("Nothing.")], say("DONE").after(release)) for _ in range(at_once)]
    bot.wait_until(lambda: all(each.model.calls_for(Purpose.VERDICT) for each in threads), "the questions")

    release.set()

    costs = []
    for thread in threads:
        wait_settled(thread)
        calls = (*thread.model.steps, *thread.model.calls_for(Purpose.VERDICT))
        costs.append(sum(call.tokens for call in calls) / 1e6)
    assert [request_of(thread)["dollars"] for thread in threads] == pytest.approx(costs)
    assert sum(row["dollars"] for row in rows(bot, "SELECT dollars FROM days")) == pytest.approx(sum(costs))


@pytest.mark.usefixtures("newest")
def test_in_a_process_of_its_own_the_plugin_says_that_it_does_not_run(sandbox):
    sandbox.home.configure({"plugins": {"isolation": "host"}})
    sandbox.run("plugins", "list")
    sandbox.run("chat", "-q", sandbox.cue("Hello.", [say("Hello.")])[0])
    assert "NOT RUNNING" in sandbox.home.read("logs/errors.log")


@pytest.mark.usefixtures("newest")
@pytest.mark.parametrize(
    ("guardrails", "expected"),
    [
        ("{}", set()),
        ("{non_interactive_hard_stop_enabled: false}", {"hard-stop"}),
        ("{hard_stop_after: {exact_failure: 12}}", {"stop-thresholds-late"}),
    ],
)
def test_doctors_advice_fits_the_later_guardrails(hermes, tmp_path, guardrails, expected):
    (tmp_path / "config.yaml").write_text(f"tool_loop_guardrails: {guardrails}\n")
    findings = belay("doctor", "--home", tmp_path, "--python", hermes.python, "--json").json["findings"]
    found = {each["id"]: each["message"] for each in findings}
    assert found.keys() & {"hard-stop", "stop-thresholds", "stop-thresholds-late"} == expected
    assert "unlimited" in found["max-turns"]


@pytest.mark.usefixtures("newest")
def test_hermes_validates_the_plugin(sandbox):
    done = sandbox.run("plugins", "validate", str(PLUGIN))
    assert done.returncode == 0, done.stdout + done.stderr
