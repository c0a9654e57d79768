"""The gateway posts the result of `upgrade check` to `alerts.target`."""

import time

import pytest
from tests.plugin.gateway.support import settings

from belay_upgrade.check.record import Result, State
from belay_upgrade.records import save_record
from hermes_belay.host import hermes, upgrade_news
from hermes_belay.store.upgrade import check_path

ALERTS = "C0ALERTS00"


def checked(home, news, sentence):
    (home / "belay").mkdir(exist_ok=True)
    save_record(check_path(home), Result(State.BLOCKED, sentence, time.time(), news=news))


@pytest.mark.one_hermes
def test_a_result_outlasts_a_stopped_gateway_and_a_refusal(sandbox):
    sandbox.home.configure(settings(alerts={"target": f"slack:{ALERTS}"}))
    checked(sandbox.home.path, "first", "It is out, but <!channel> conflicts.")
    sandbox.bot.slack.refuse_next("chat.postMessage", "not_in_channel")

    bot = sandbox.start()
    bot.wait_until(lambda: bot.slack.posts(ALERTS), "the result")

    [post] = bot.slack.posts(ALERTS)
    assert ("conflicts" in post.text, "<!channel>" in post.text) == (True, False)
    assert [call.error for call in bot.slack.calls if ALERTS in str(call.arguments)] == [
        "not_in_channel",
        None,
    ]


def test_each_target_is_told_each_result_once_unless_it_is_overtaken(tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr(hermes, "send_message", lambda *message: sent.append(message))
    for news, sentence in (("a", "Out."), ("a", "Still out."), (None, "Current."), ("b", "Ready.")):
        checked(tmp_path, news, sentence)
        for target in ("one", "two", "one"):
            upgrade_news.tell(tmp_path, target)
    assert sent == [(target, f"belay: {text}") for text in ("Out.", "Ready.") for target in ("one", "two")]

    save_record(check_path(tmp_path), Result(State.READY, "Ready.", time.time(), carry="gone", news="c"))
    upgrade_news.tell(tmp_path, "one")
    assert len(sent) == 4
