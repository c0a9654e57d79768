"""One workspace with one app in it: everything that was said there, and every API call of the app."""

import time
from dataclasses import dataclass, field, replace

from belay_regression.slack import payloads, scopes
from belay_regression.slack.directory import Json
from belay_regression.slack.messages import File, Message
from belay_regression.slack.socket_mode import SocketMode


@dataclass
class ApiCall:
    method: str
    arguments: Json
    error: str | None = None
    at: float = field(default_factory=time.monotonic)


@dataclass
class Refusal:
    """An error that a scenario has lined up for one call."""

    method: str
    error: str
    containing: str = ""
    retry_after: int | None = None
    lasts: bool = False
    """Calls are refused again until `retry_after` has passed, as Slack refuses them."""
    began_at: float | None = None
    takes_effect: bool = False


class Workspace:
    def __init__(self, team: str) -> None:
        self.team = team
        self.organization: str | None = None
        """Set an `E...` id before the boot to make the app an org-wide install on Enterprise Grid."""
        self.bot_token = f"xoxb-sandbox-{team}"
        self.app_token = f"xapp-sandbox-{team}"
        self.scopes = set(scopes.MANIFEST_SCOPES)
        """Those of Hermes's own manifest. Add `reactions:write`, for one, to let the bot react."""
        self.messages: list[Message] = []
        self.files: dict[str, File] = {}
        self.calls: list[ApiCall] = []
        self.refusals: list[Refusal] = []
        self.outages: dict[str, str] = {}
        """Methods that fail with the given error for as long as they are listed here."""
        self.unsubscribed: set[str] = set()
        """Types of event, such as `message`, that a new message does not bring."""
        self.socket = SocketMode()
        self._last_microsecond = 0

    @property
    def unknown_methods(self) -> list[str]:
        """API methods that the app called and this fake does not have."""
        return sorted({call.method for call in self.calls if call.error == "unknown_method"})

    def refuse_next(self, method: str, error: str, *, containing: str = "") -> None:
        """Answers the next call of `method` whose text has `containing` with `ok: false`."""
        self.refusals.append(Refusal(method, error, containing))

    def fail_after_next(self, method: str, error: str, *, containing: str = "") -> None:
        """The next such call takes effect and still gets the error, as Slack allows for `internal_error`."""
        self.refusals.append(Refusal(method, error, containing, takes_effect=True))

    def rate_limit_next(self, method: str, *, retry_after: int, containing: str = "") -> None:
        self.refusals.append(Refusal(method, "ratelimited", containing, retry_after))

    def rate_limit(self, method: str, *, seconds: int, containing: str = "") -> None:
        """From the next such call on, all such calls get HTTP 429 for that long."""
        self.refusals.append(Refusal(method, "ratelimited", containing, seconds, lasts=True))

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        return "{}.{:06d}".format(*divmod(self._last_microsecond, 1_000_000))

    def add_file(self, name: str, content: bytes = b"") -> File:
        file = File(f"F{len(self.files) + 1:09d}", name, content)
        self.files[file.id] = file
        return file

    def find(self, channel: str, ts: str) -> Message | None:
        return next((found for found in self.messages if (found.channel, found.ts) == (channel, ts)), None)

    def thread(self, channel: str, ts: str) -> list[Message]:
        return [m for m in list(self.messages) if m.channel == channel and ts in (m.ts, m.thread_ts)]

    def posts(self, channel: str | None = None) -> list[Message]:
        """What the bot has posted, in threads or not."""
        return [m for m in list(self.messages) if m.from_bot and channel in (None, m.channel)]

    async def publish(self, message: Message) -> Message:
        message.ts = self.next_ts()
        self.messages.append(message)
        if message.only_for is None:
            await self.announce(message)
        return message

    async def edit(self, message: Message, text: str, blocks: list[Json] | None = None) -> None:
        before = replace(message)
        message.text, message.blocks = text, blocks or []
        await self._send_event(payloads.edit_event(before, message, self.next_ts(), self.team))

    async def delete(self, message: Message) -> None:
        """A thread's parent stays as a tombstone, and Slack reports that as a change."""
        if not message.thread_ts and any(
            not m.only_for for m in self.thread(message.channel, message.ts)[1:]
        ):
            before = replace(message)
            message.is_tombstone, message.text, message.reactions = True, "This message was deleted.", []
            await self._send_event(payloads.tombstone_event(before, message, self.next_ts(), self.team))
            return
        self.messages.remove(message)
        await self._send_event(payloads.delete_event(message, self.next_ts(), self.team))

    async def announce(self, message: Message, *, retry_attempt: int = 0) -> None:
        for event in payloads.message_events(message, self.team):
            if event["event"]["type"] not in self.unsubscribed:
                await self._send_event(event, retry_attempt)

    async def _send_event(self, event: Json, retry_attempt: int = 0) -> None:
        if not scopes.for_event(event["event"]) <= self.scopes:
            return
        if self.organization:
            event = payloads.for_org_wide_install(event, self.organization)
        await self.socket.send("events_api", event, retry_attempt=retry_attempt)
