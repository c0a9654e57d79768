"""`Bot` and `Thread` have what a scenario does in Slack, and what it waits for."""

import signal
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from belay_regression.errors import NeverHappened, NeverStarted
from belay_regression.model import Conversation, Script
from belay_regression.sandbox.gateway import Gateway, hermes_command, recorded_pid
from belay_regression.sandbox.home import Config, Home
from belay_regression.slack import ALICE, BOT, CHANNEL, Message, User, Workspace, payloads

if TYPE_CHECKING:
    from belay_regression.sandbox.sandbox import Sandbox

T = TypeVar("T")
Files = Mapping[str, bytes] | None
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.03, 0.25
_START_RECORDS = ("gateway/restart_loop.json", "gateway-starts.log")
"""From these, Hermes would take the restarts of several tests for a crash loop: it then resumes no turn,
or starts late."""


class Bot:
    """A profile's gateway in its Slack workspace."""

    def __init__(self, sandbox: "Sandbox", home: Home, slack: Workspace, profile: str | None = None) -> None:
        self.sandbox = sandbox
        self.home = home
        self.slack = slack
        self.profile = profile
        self._gateway: Gateway | None = None

    @property
    def env(self) -> dict[str, str]:
        return {**self.sandbox.env, "HERMES_HOME": str(self.home.path)}

    @property
    def pid(self) -> int | None:
        return self._gateway.pid if self._gateway else recorded_pid(self.home.read("gateway.pid"))

    @property
    def running(self) -> bool:
        """Whether a gateway that `start` launched is alive."""
        return self._gateway is not None and self._gateway.exit_code is None

    def configure(self, changes: Config) -> None:
        self.home.configure(changes)

    def start(self, python: Path | None = None) -> "Bot":
        """Starts the gateway and waits for it. With `python`, another build takes over the same home."""
        assert not self.running, "this gateway is running already"
        for record in _START_RECORDS:
            (self.home.path / record).unlink(missing_ok=True)
        profile = ["--profile", self.profile] if self.profile else []
        command = hermes_command(python or self.sandbox.python, *profile, "gateway", "run")
        self._gateway = Gateway(command, self.env, self.home.path, self.sandbox.workdir)
        self.wait_ready()
        self.sandbox.background.run(self.slack.socket.retry_missed())
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Returns the gateway's exit status."""
        gateway, self._gateway = self._gateway, None
        assert gateway, "the sandbox started no gateway here"
        status = gateway.stop(how)
        self.drop_connection()
        return status

    def kill(self) -> None:
        if self._gateway:
            self.stop(signal.SIGKILL)

    def restart(self, how: signal.Signals = signal.SIGTERM, python: Path | None = None) -> "Bot":
        self.stop(how)
        return self.start(python)

    def mention(
        self,
        text: str,
        script: Script = (),
        *,
        user: User = ALICE,
        channel: str = CHANNEL,
        files: Files = None,
    ) -> "Thread":
        return self.post(f"<@{BOT.id}> {text}", script, user=user, channel=channel, files=files)

    def dm(self, text: str, script: Script = (), *, user: User = ALICE, files: Files = None) -> "Thread":
        return self.post(text, script, user=user, channel=user.dm_channel, files=files)

    def post(
        self,
        text: str,
        script: Script = (),
        *,
        user: User = ALICE,
        channel: str = CHANNEL,
        files: Files = None,
    ) -> "Thread":
        """Writes at the top of a channel. The text gains a cue that leads its model calls to `script`."""
        text, model = self.sandbox.cue(text, script)
        return Thread(self, self.send(text, channel, user, files=files), model)

    def send(
        self, text: str, channel: str, user: User, *, thread_ts: str | None = None, files: Files = None
    ) -> Message:
        """Sends exactly this text."""
        attached = [self.slack.add_file(name, content) for name, content in (files or {}).items()]
        return self.publish(Message(channel, "", user, text, thread_ts, files=attached))

    def publish(self, message: Message) -> Message:
        """For a message with blocks or attachments. Slack gives it its `ts`."""
        return self.sandbox.background.run(self.slack.publish(message))

    def edit(self, message: Message, text: str) -> None:
        self.sandbox.background.run(self.slack.edit(message, text))

    def delete(self, message: Message) -> None:
        self.sandbox.background.run(self.slack.delete(message))

    def redeliver(self, message: Message) -> None:
        """Sends the events of a message again, as Slack does when an acknowledgement was late."""
        self.sandbox.background.run(self.slack.announce(message, retry_attempt=1))

    def slash(self, command: str, text: str = "", *, user: User = ALICE, channel: str = CHANNEL) -> None:
        payload = payloads.slash_command(command, text, user, channel, self.slack.team)
        self.sandbox.background.run(self.slack.socket.send("slash_commands", payload))

    def click(self, message: Message, label: str, user: User = ALICE) -> None:
        payload = payloads.button_click(message, label, user, self.slack.team)
        self.sandbox.background.run(self.slack.socket.send("interactive", payload))

    def refresh_connection(self) -> None:
        """Slack asks for a new websocket. Returns when the gateway has opened it."""
        opened = len(self.slack.socket.opened_at)
        self.sandbox.background.run(self.slack.socket.ask_to_refresh())
        self.wait_until(lambda: len(self.slack.socket.opened_at) > opened, "a new websocket")

    def drop_connection(self) -> None:
        self.sandbox.background.run(self.slack.socket.drop())

    def wait_ready(self) -> None:
        """Also serves for a gateway that something else has started with `env`."""
        try:
            self.wait_until(
                lambda: self.slack.socket.connected and self.sandbox.probes.activity(self.home.path).ready,
                "the gateway to connect to Slack",
            )
        except NeverHappened as failure:
            raise NeverStarted(*failure.args) from None

    def wait_idle(self, session: str = "", *, timeout: float | None = None) -> None:
        """Waits until every event is dealt with, and no session whose key contains `session` has a turn."""
        self.wait_until(lambda: self._is_idle(session), "the gateway to be idle", timeout=timeout)

    def wait_heard(self) -> None:
        """Waits until every event is dealt with. Turns may still be running."""
        self.wait_until(lambda: self._is_idle(None), "the gateway to take in every event")

    def wait_until(self, condition: Callable[[], T | None], what: str, *, timeout: float | None = None) -> T:
        """Returns the condition's first true value. Gives up at once if the gateway dies."""
        seconds = timeout or self.sandbox.timeout
        started = time.monotonic()
        while not (value := condition()):
            if self._gateway and not self.running:
                raise self._failure(
                    f"the gateway exited with {self._gateway.exit_code} while waiting for {what}"
                )
            waited = time.monotonic() - started
            if waited > seconds:
                raise self._failure(f"waited {seconds:g} s for {what}")
            # Asking takes processor time from the gateway, so a long wait asks less often.
            time.sleep(min(_FIRST_PAUSE_SECONDS + waited / 10, _LONGEST_PAUSE_SECONDS))
        return value

    def _is_idle(self, session: str | None) -> bool:
        sent = self.slack.socket.sent
        if self.slack.socket.unacknowledged:
            self.sandbox.background.run(self.slack.socket.retry_missed())  # spares the wait for Slack's clock
            return False
        now = self.sandbox.probes.activity(self.home.path)
        busy = session is not None and any(session in key for key in now.sessions)
        # A post that came while the probe was asked has an echo on its way.
        return now.ready and not now.events and not busy and sent == self.slack.socket.sent

    def _failure(self, message: str) -> NeverHappened:
        self.sandbox.failed_waits += 1
        activity = self.sandbox.probes.activity(self.home.path)
        return NeverHappened(f"{message}\n{activity}\n{self.sandbox.transcript()}")


class Thread:
    """A Slack thread with the bot, as the people in it see it."""

    def __init__(self, bot: Bot, opening: Message, model: Conversation) -> None:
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
        files: Files = None,
    ) -> Message:
        """Writes in the thread, with no mention. Without a script, the one before goes on."""
        self._wait_registered()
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
        self._wait_registered()

    def wait_idle(self, *, timeout: float | None = None) -> None:
        """Waits until the gateway has taken in all that was sent, and runs no turn for this thread."""
        self.bot.wait_idle(self.ts, timeout=timeout)

    def answer(self, *, timeout: float | None = None) -> str:
        """Waits until idle, and returns the bot's last post since a person wrote; empty if there is none."""
        self.wait_idle(timeout=timeout)
        last = self.bot.slack.thread(self.channel, self.ts)[-1]
        return last.text if last.from_bot else ""

    def _wait_registered(self) -> None:
        """Hermes looks for a turn's new agent every 50 ms, and cannot interrupt it until then.

        A scripted model answers within that time; a real one does not.
        """

        def is_registered() -> bool:
            now = self.bot.sandbox.probes.activity(self.bot.home.path)
            return not any(self.ts in session for session in now.unregistered)

        if self.model.steps and self.bot.slack.socket.connected:
            self.bot.wait_until(is_registered, "Hermes to register the turn's agent")
