"""Whether the plugin takes over an answer, by what Slack's client has seen since the turn ended."""

import asyncio
from types import SimpleNamespace as Fake
from unittest.mock import MagicMock

import pytest

from hermes_belay.host.thread import outbox as module
from hermes_belay.host.thread.chat import Chat
from hermes_belay.policy.lifecycle import Stage, State

HERE = {"ok": True, "channel": "C1", "message": {"thread_ts": "1.0", "text": "In other words."}}


class IdleThread(Chat):
    is_busy = False
    adapter = True

    def report_to(self, witness):
        self.runner.witness = witness

    def without_files(self, answer):
        return answer

    def release_hermes_from_answer(self, since):
        pass

    def _chunks(self, text):
        return [text]


@pytest.fixture
def outbox(monkeypatch):
    chat = IdleThread(Fake(), Fake(platform=Fake(value="slack"), chat_id="C1", thread_id="1.0"), "key")
    monkeypatch.setattr(Chat, "of", lambda _: chat)
    monkeypatch.setattr(module.hermes, "redacted", str)
    return module.Outbox(MagicMock(), print)


@pytest.mark.parametrize(
    ("stage", "method", "response", "is_owed"),
    [
        (Stage.ANSWERING, "reactions.add", {"ok": True}, True),
        (Stage.ANSWERING, "chat.postMessage", HERE | {"message": {"thread_ts": "2.0", "text": "Hi."}}, True),
        (Stage.ANSWERING, "chat.postMessage", {"ok": False}, True),
        (Stage.ANSWERING, "chat.postMessage", HERE | {"message": {"text": "The answer."}}, False),
        (Stage.ANSWERING, "chat.postMessage", HERE, False),
        (Stage.ANSWERING, "files.completeUploadExternal", {"ok": True}, False),
        (Stage.STOPPED, "reactions.add", {"ok": True}, False),
    ],
)
def test_an_answer_is_owed_until_something_has_arrived(outbox, stage, method, response, is_owed):
    request = MagicMock(id="r", state=State(stage))

    outbox.expect_answer(request, "The answer.")
    seen = {"request": Fake(url=f"https://slack.test/api/{method}"), "response": Fake(body=response)}
    asyncio.run(Chat.of(None).runner.witness.can_retry_async(**seen))
    outbox.follow_answer(request, is_through=True)

    assert outbox.owes(request) == is_owed


def test_hermes_gets_time_for_a_first_try(monkeypatch, outbox):
    request = MagicMock(id="r", state=State(Stage.ANSWERING), is_at_work=False)
    outbox.expect_answer(request, "The answer.")

    outbox.follow_answer(request)
    assert not outbox.is_due(request)
    monkeypatch.setattr(module, "_FIRST_TRY_SECONDS", -1)
    outbox.follow_answer(request)
    assert outbox.is_due(request)
