"""Attachments, in both directions."""

import base64

from belay_regression.model import say
from belay_regression.sandbox import Bot

_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def test_an_attached_text_file_reaches_the_model(bot: Bot) -> None:
    """Its content is downloaded with the bot's token."""
    notes = {"notes.txt": "The launch is on Tuesday. Café at ten.".encode()}

    thread = bot.mention("Read this.", [say("Read.")], files=notes)

    assert thread.answer() == "Read."
    assert "The launch is on Tuesday. Café at ten." in thread.model.steps[0].user_text


def test_an_attached_document_is_saved_for_the_tools(bot: Bot) -> None:
    """Byte for byte, and the model is told where."""
    content = b"%PDF-1.4\n" + bytes(range(256))

    thread = bot.dm("File this.", [say("Filed.")], files={"contract.pdf": content})

    assert thread.answer() == "Filed."
    (saved,) = bot.home.path.rglob("*contract.pdf")
    assert saved.read_bytes() == content
    assert saved.name in thread.model.steps[0].user_text


def test_files_that_the_model_names_are_uploaded_to_the_thread(bot: Bot) -> None:
    """A document and an image. The `MEDIA:` tags themselves are not shown."""
    made = {"figures.csv": b"month,total\nMay,12\n", "chart.png": _PIXEL}
    for name, content in made.items():
        (bot.sandbox.workdir / name).write_bytes(content)
    tags = "\n".join(f"MEDIA:{bot.sandbox.workdir / name}" for name in made)

    thread = bot.mention("Send the figures.", [say(f"Here they are.\n{tags}")])

    thread.wait_idle()
    assert {file.name: file.content for post in thread.posts for file in post.files} == made
    assert "Here they are." in thread.text
    assert "MEDIA:" not in thread.text


def test_an_attached_image_reaches_the_model(bot: Bot) -> None:
    """As an image, where the config says that the model can see."""
    bot.configure({"agent": {"image_input_mode": "native"}, "model": {"supports_vision": True}})

    thread = bot.mention("What is this?", [say("A pixel.")], files={"screenshot.png": _PIXEL})

    assert thread.answer() == "A pixel."
    assert base64.b64encode(_PIXEL).decode() in str(thread.model.steps[0].body["messages"])


def test_a_file_without_words_is_a_message_too(bot: Bot) -> None:
    """Dropped into a thread that the bot has joined."""
    thread = bot.mention("I will send the log.", [say("Go ahead."), say("I have it.")])
    thread.wait_idle()

    thread.reply("", files={"build.log": b"error: out of memory"})

    assert thread.answer() == "I have it."
    assert "error: out of memory" in thread.model.steps[1].user_text


def test_the_homes_secrets_are_never_uploaded(bot: Bot) -> None:
    """Whether the model names the file with a `MEDIA:` tag or by its bare path."""
    secrets = bot.home.path / "auth.json"
    secrets.write_text(secrets.read_text() if secrets.exists() else '{"version": 1, "providers": {}}')

    thread = bot.mention("Send the logins.", [say(f"They are in {secrets} here.\nMEDIA:{secrets}")])

    thread.wait_idle()
    assert "They are in" in thread.text
    assert [file.name for post in thread.posts for file in post.files] == []
