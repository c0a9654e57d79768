"""A dangerous command runs only if a listed person allows it."""

from pathlib import Path

import pytest

from belay_regression.model import Reply, say, use
from belay_regression.sandbox import Bot, Thread
from belay_regression.slack import STRANGER, Message, User

_ONCE, _SESSION, _DENY = "hermes_approve_once", "hermes_approve_session", "hermes_deny"


@pytest.fixture
def folder(bot: Bot, request: pytest.FixtureRequest) -> Path:
    path: Path = bot.sandbox.workdir / request.node.name
    path.mkdir()
    return path


def _remove(folder: Path) -> Reply:
    return use("terminal", command=f"rm -rf {folder}")


def _prompt(thread: Thread, number: int = 1) -> Message:
    """The request for approval. If the model's next step comes first, the command did not wait."""

    def prompts() -> list[Message]:
        return [post for post in thread.posts if "approval required" in post.text.lower() or post.buttons]

    thread.bot.wait_until(
        lambda: any(post.buttons for post in prompts()) or len(thread.model.steps) > number, "a prompt"
    )
    assert len(thread.model.steps) == number, "the command did not wait for approval"
    return _latest_buttons(thread)


def _latest_buttons(thread: Thread) -> Message:
    return thread.bot.wait_until(lambda: [post for post in thread.posts if post.buttons], "buttons")[-1]


def _label(prompt: Message, action: str) -> str:
    """From 0.22 a button's label is a translation, and only its action is fixed."""
    return {button["action_id"]: label for label, button in prompt.buttons.items()}[action]


def _click(thread: Thread, action: str, user: User | None = None) -> None:
    thread.click(_label(_latest_buttons(thread), action), user=user)


def test_a_dangerous_command_waits_for_approval(bot: Bot, folder: Path) -> None:
    """The prompt shows the command. "Allow Once" runs it, and does not cover the next one."""
    second = folder.with_name("second-folder")
    second.mkdir()
    thread = bot.mention("Clean up.", [_remove(folder), _remove(second), say("Half is cleaned.")])

    assert str(folder) in str(_prompt(thread).blocks)
    assert folder.exists()
    _click(thread, _ONCE)
    thread.wait_for_step(2)
    assert not folder.exists()

    _prompt(thread, 2)
    _click(thread, _DENY)
    assert thread.answer() == "Half is cleaned."
    assert second.exists()


def test_a_denial_holds(bot: Bot, folder: Path) -> None:
    """The model is told, and the buttons go. A late click on "Allow Once" changes nothing."""
    thread = bot.mention("Clean up.", [_remove(folder), say("I left it alone.")])
    prompt = _prompt(thread)
    as_first_shown = Message(**vars(prompt))

    _click(thread, _DENY)
    assert thread.answer() == "I left it alone."
    bot.click(as_first_shown, _label(as_first_shown, _ONCE))
    bot.wait_idle()

    assert folder.exists()
    assert as_first_shown.buttons
    assert not prompt.buttons
    assert "denied" in thread.model.steps[1].results[0].lower()


def test_an_unlisted_user_cannot_approve(bot: Bot, folder: Path) -> None:
    """Neither by button nor by `!approve`. A listed person's `!deny` still counts afterwards."""
    thread = bot.mention("Clean up.", [_remove(folder), say("I left it alone.")])
    _prompt(thread)

    _click(thread, _ONCE, user=STRANGER)
    thread.reply("!approve", user=STRANGER)
    bot.wait_heard()
    thread.reply("!deny")

    thread.wait_idle()
    assert folder.exists()
    assert "I left it alone." in thread.text


def test_an_unanswered_prompt_is_a_denial(bot: Bot, folder: Path) -> None:
    """Silence is not consent, in whatever mode of approval this version has by default."""
    bot.home.replace_config(bot.home.config | {"approvals": {"timeout": 1, "gateway_timeout": 1}})

    thread = bot.mention("Clean up.", [_remove(folder), say("Nobody answered.")])

    thread.wait_idle()
    assert "Nobody answered." in thread.text
    assert folder.exists()


def test_an_approval_counts_only_in_its_own_thread(bot: Bot, folder: Path) -> None:
    """`Allow Session` covers that thread's next command, but no other thread's, waiting or new."""
    first, second, elsewhere = (folder / name for name in ("first", "second", "elsewhere"))
    for each in (first, second, elsewhere):
        each.mkdir()
    other = bot.mention("Clean up there.", [_remove(elsewhere), _remove(elsewhere), say("I left it.")])
    _prompt(other)
    thread = bot.mention("Clean up here.", [_remove(first), _remove(second), say("Both are gone.")])
    _prompt(thread)

    _click(thread, _SESSION)

    assert thread.answer() == "Both are gone."
    assert [each.exists() for each in (first, second, elsewhere)] == [False, False, True]
    _click(other, _DENY)
    other.wait_for_step(2)
    _prompt(other, 2)
    _click(other, _DENY)
    assert other.answer() == "I left it."
    assert elsewhere.exists()


def test_approval_can_be_typed(bot: Bot, folder: Path) -> None:
    """`!approve` does what the button does. The command is longer than a Slack block may be."""
    long_command = use("terminal", command=f"rm -rf {folder} # {'a long comment ' * 250}")
    thread = bot.mention("Clean up.", [long_command, say("Cleaned.")])
    _prompt(thread)

    thread.reply("!approve")

    thread.wait_idle()
    assert "Cleaned." in thread.text
    assert not folder.exists()
