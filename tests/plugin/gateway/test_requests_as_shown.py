"""What the operator is shown of real requests: who asked what and where, why it failed, what took it up."""

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import (
    checkpoint,
    endless,
    requests_of,
    settings,
    shown_to_judge,
    wait_settled,
    work,
)

from belay_regression.incidents import searcher
from belay_regression.model import Purpose, fail, say, use
from belay_regression.slack import BOB


def shown(thread):
    wait_settled(thread)
    home = thread.bot.home.path
    return [
        belay("requests", "show", row["id"], "--home", home, "--json").json for row in requests_of(thread)
    ]


def subjects(thread):
    """A name that Hermes does not know is looked up in the background."""

    def named():
        found = [
            (each["title"].partition(" (ref")[0], each["asked_by"], each["channel"]) for each in shown(thread)
        ]
        return (
            found if not any(name.startswith(("U0", "C0")) for _, *names in found for name in names) else None
        )

    return thread.bot.wait_until(named, "the names")


def test_each_request_has_its_own_title_sender_and_channel(bot, release):
    direct = bot.dm("[URGENT] Rotate the keys of R&amp;D", [say("Done.")], user=BOB)
    files = {"pay.txt": b"Bob,9000\n\nEve,1\n", "more.json": b"{}"}
    busy = bot.mention(
        "What is the total?", [checkpoint("finish"), work(), say("9001").after(release)], files=files
    )
    busy.wait_for_step(3)
    busy.reply("And of this one?", [say("3")], user=BOB, files={"other.txt": b"1\n\n2"})
    bot.wait_heard()
    release.set()
    bot.wait_until(lambda: len(requests_of(busy)) == 2, "the second request")

    assert subjects(direct) == [("[URGENT] Rotate the keys of R&D", "Bob Example", "direct message")]
    assert subjects(busy) == [
        ("What is the total?", "Alice Example", "#general"),
        ("And of this one?", "Bob Example", "#general"),
    ]
    job, aside = shown(busy)
    assert (aside["part_of"], aside["continued_in"]) == (job["id"], None)


@pytest.mark.parametrize(("status", "words"), [(400, "as invalid"), (401, "API key"), (500, "its own side")])
def test_a_provider_error_says_which_and_where_to_look(bot, status, words):
    bot.configure({"agent": {"api_max_retries": 1, "auto_recovery_cycles": 0}})
    [request] = shown(bot.mention("Work.", lambda _: fail(status, "the okapi is tired")))

    assert words in request["reason"]
    assert request["reason"].endswith(f"(HTTP {status}).")
    assert request["log"] == str(bot.home.path / "logs/errors.log")
    logged = bot.home.read("logs/errors.log").splitlines()
    assert [line for line in logged if request["session_id"] in line and "okapi" in line]


def test_a_search_that_a_rule_ended_tells_run_from_refused_and_needs_attention(bot):
    [request] = shown(bot.mention("Find it.", searcher(listens=False)))

    missing = request["not_found"]
    assert ([each["failed"] for each in missing["searches"]], len(missing["refused"])) == ([False] * 5, 2)
    assert (request["outcome"], request["needs_attention"]) == ("not_found", True)


@pytest.mark.one_hermes
def test_a_search_that_the_model_closed_has_its_attempts(bot):
    closing = use("report_not_found", attempts=["the wiki", "Slack"], looking_for="the address")
    [request] = shown(
        bot.mention("Find it.", [use("search_slack", query="address"), closing, say("Not there.")])
    )

    assert (request["not_found"]["attempts"], request["needs_attention"]) == (["the wiki", "Slack"], False)


@pytest.mark.one_hermes
def test_only_a_message_that_takes_the_work_up_is_linked_to_an_ended_request(bot):
    bot.configure(settings(request={"max_model_calls": 3}))
    thread = bot.mention("Translate the help centre.", endless)
    wait_settled(thread)

    def reply(text, verdict):
        def judge(call):
            return say(verdict if "new_message" in call.last_text else "DONE")

        text, thread.model = bot.sandbox.cue(text, [work(), say("There.")])
        thread.model.side_answers[Purpose.VERDICT] = judge
        thread.reply(text)
        wait_settled(thread)
        return bot.wait_until(
            lambda: [each for each in shown_to_judge(thread) if "new_message" in each], "it"
        )

    reply("continue to be so kind, and check the weather", "NEW")
    [asked] = reply("weiter bitte", "DONE")
    bot.wait_until(lambda: shown(thread)[0]["continued_in"], "the link")

    ended, other, sequel = shown(thread)
    assert "Translate the help centre." in asked["request"]
    assert (ended["outcome"], ended["needs_attention"], ended["continued_in"]) == (
        "ended",
        False,
        sequel["id"],
    )
    assert (other["continues"], sequel["continues"]) == (None, ended["id"])
