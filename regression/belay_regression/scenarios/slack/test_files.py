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
