"""One Slack thread with the bot, seen from the people in it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from belay_regression.model import Conversation, Script
from belay_regression.slack import Message, User

if TYPE_CHECKING:
    from belay_regression.sandbox.bot import Bot


class Thread:
    def __init__(self, bot: "Bot", opening: Message, model: Conversation) -> None:
        self.bot = bot
        self.opening = opening
        self.channel = opening.channel
        self.ts = opening.ts
        self.model = model
        """The script that was given last, with the calls that it has answered."""

    @property
    def posts(self) -> list[Message]:
        """What the bot has posted in this thread."""
        return [message for message in self.bot.slack.thread(self.channel, self.ts) if message.from_bot]

    @property
    def text(self) -> str:
        """All of `posts` as one text."""
        return "\n".join(post.text for post in self.posts)

    def reply(
        self,
        text: str,
        script: Script | None = None,
        *,
        user: User | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> Message:
        """Writes in the thread, with no mention. Without a script, the one before goes on."""
        if script is not None:
            text, self.model = self.bot.sandbox.cue(text, script)
        return self.bot.send(text, self.channel, user or self.opening.user, thread_ts=self.ts, files=files)

    def click(self, label: str, *, user: User | None = None) -> Message:
        """Waits for a button with this label, and clicks the newest one."""
        message = self.wait_for_button(label)
        self.bot.wait_heard()  # Hermes knows a button only once Slack's answer to its post has reached it.
        self.bot.click(message, label, user or self.opening.user)
        return message

    def wait_for(self, text: str, *, count: int = 1, timeout: float | None = None) -> Message:
        """Waits until `count` posts contain `text`, and returns the last of them."""

        def found() -> list[Message]:
            return [post for post in self.posts if text in post.text][count - 1 :]

        return self.bot.wait_until(found, f"{count} post(s) with {text!r}", timeout=timeout)[0]

    def wait_for_button(self, label: str) -> Message:
        def found() -> list[Message]:
            return [post for post in self.posts if label in post.buttons]

        return self.bot.wait_until(found, f"a {label!r} button")[-1]

    def wait_for_step(self, number: int) -> None:
        """Waits until the model has received that many steps of the current script."""
        self.bot.wait_until(lambda: len(self.model.steps) >= number, f"step {number} of the script")

    def wait_idle(self, *, timeout: float | None = None) -> None:
        """Waits until the gateway has taken in all that was sent, and runs no turn for this thread."""
        self.bot.wait_idle(self.ts, timeout=timeout)

    def answer(self, *, timeout: float | None = None) -> str:
        """Waits until idle, and returns the bot's last post since a person wrote; empty if there is none."""
        self.wait_idle(timeout=timeout)
        last = self.bot.slack.thread(self.channel, self.ts)[-1]
        return last.text if last.from_bot else ""
