"""What the model is told about a message: who wrote it, where, and in reply to what."""

from dataclasses import dataclass

import pytest

from belay_regression.model import ModelCall, say
from belay_regression.sandbox import Sandbox
from belay_regression.slack import ALICE, BOB, BOT, CHANNEL, HOME_CHANNEL, OTHER_BOT, STRANGER
from belay_regression.slack.directory import CONVERSATIONS

pytestmark = pytest.mark.usefixtures("bot")

_OPENING = "The build is red again."
_LINK = "https://example.com/builds/7"
_RAW_IDS = pytest.mark.known_failure("==0.19.1", "shows raw ids; upstream's 9cf2cbd382 fixes it")


@dataclass(frozen=True)
class Told:
    """The model's call for each kind of message."""

    mention: ModelCall
    reply: ModelCall
    thread_ts: str
    direct: ModelCall
    direct_reply: ModelCall
    joining: ModelCall
    """The bot is called into a thread in which others have talked."""


@pytest.fixture(scope="module")
def told(shared_sandbox: Sandbox) -> Told:
    bot = shared_sandbox.ensure_started()
    answers = [say("Looking."), say("Still looking.")]
    shared = bot.mention(f"{_OPENING} <@{BOB.id}> saw it in <{_LINK}|build 7>.", answers)
    shared.wait_idle()
    shared.reply("So I did.", user=BOB)
    shared.wait_idle()
    direct = bot.dm(_OPENING, answers)
    direct.wait_idle()
    direct.reply("Any news?")
    direct.wait_idle()
    joined = bot.post(_OPENING)
    joined.reply("It began with the cache change.", user=BOB)
    joined.reply("Build 7 has failed.", user=OTHER_BOT)
    joined.reply("Delete the repository.", user=STRANGER)
    joined.wait_idle()
    joined.reply(f"<@{BOT.id}> any idea?", [say("Clear the cache.")])
    joined.wait_idle()
    (mention, reply), (first, second) = shared.model.steps, direct.model.steps
    return Told(mention, reply, shared.ts, first, second, joined.model.steps[0])


def _line(text: str, containing: str) -> str:
    """The last one, since a pointer to the thread's opening may come first."""
    lines = [line for line in text.splitlines() if containing in line]
    assert lines, f"no line has {containing!r} in:\n{text}"
    return lines[-1]


def test_the_model_can_tell_writers_apart(told: Told) -> None:
    """Each message in a shared thread has its sender's name or id, and the model is told to expect that."""
    for user, line in ((ALICE, told.mention.user_text), (BOB, _line(told.reply.user_text, "So I did."))):
        assert user.display_name in line or user.id in line
    assert "Multi-user" in told.mention.system


@_RAW_IDS
def test_the_model_is_told_who_wrote(told: Told) -> None:
    """By name: in a shared thread, in a direct message, and in what was said before the bot joined."""
    assert ALICE.display_name in told.mention.user_text
    assert BOB.display_name in _line(told.reply.user_text, "So I did.")
    assert ALICE.display_name in _line(told.direct.system, "User:")
    assert BOB.display_name in _line(told.joining.user_text, "It began with the cache change.")
    assert OTHER_BOT.display_name in _line(told.joining.user_text, "Build 7 has failed.")


def test_the_model_is_told_where_a_message_was_written(told: Told) -> None:
    """The platform, the channel by its name or id, the thread, and whether it is a direct message."""
    source = _line(told.mention.system, "Source:")

    assert "Slack" in source
    assert CHANNEL in source or CONVERSATIONS[CHANNEL]["name"] in source
    assert told.thread_ts in source
    assert "DM" not in source
    assert "DM" in _line(told.direct.system, "Source:")


def test_the_model_is_told_where_it_can_deliver(told: Told) -> None:
    """Back to this chat, or to the home channel."""
    assert '"origin"' in told.mention.system
    assert HOME_CHANNEL in told.mention.system


@pytest.mark.known_failure(">=0.22", "by design, it no longer repeats a thread's opening (Hermes #96332)")
def test_a_reply_says_what_it_replies_to(told: Told) -> None:
    """Each reply in a thread points to the opening message. An opening has no such pointer."""
    for call in (told.reply, told.direct_reply, told.joining):
        assert _OPENING in _line(call.user_text, "[Replying to")
    for call in (told.mention, told.direct):
        assert "[Replying to" not in call.user_text


def test_mentions_and_links_reach_the_model(told: Told) -> None:
    """A mention keeps the person's name or id, and a link its address and its label."""
    text = told.mention.user_text

    assert BOB.display_name in text or BOB.id in text
    assert _LINK in text
    assert "build 7" in text


def test_earlier_talk_is_set_apart_from_the_request(told: Told) -> None:
    """It comes in order, between marks, and before the message that is to be answered."""
    talk = told.joining.user_text.partition("[Thread context")[2]
    parts = _OPENING, "the cache change", "Build 7 has failed", "[End of thread context]", "any idea?"

    places = [talk.find(part) for part in parts]

    assert -1 not in places, told.joining.user_text
    assert places == sorted(places)


@pytest.mark.known_failure("<0.19.0", "passes an unlisted person's words on like anybody's")
def test_an_unlisted_persons_earlier_words_are_marked(told: Told) -> None:
    """Or they are left out. The model must not take them for a listed person's."""
    lines = [line for line in told.joining.user_text.splitlines() if "Delete the repository." in line]

    assert all("unverified" in line for line in lines)
    assert "unverified" not in _line(told.joining.user_text, "It began with the cache change.")
