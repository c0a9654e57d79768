"""A gateway's hold: the command's order, and the messages that wait. The command never writes the database.

These are files, so that a hold works while the store is down, and delivered text leaves no free page behind.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

LAPSE_SECONDS = 20
# Slack's last retry comes some 5 minutes after the message.
_REMEMBERED_SECONDS = 3600
_LONGEST_GAP_SECONDS = 86_400


@dataclass(frozen=True)
class HeldMessage:
    body: dict[str, Any]
    """Slack's own payload, of an event or a slash command. Every Hermes can read it."""
    at: float
    is_marked: bool = False
    """Its sender has been shown that it waits."""
    profile: str = ""
    """It came to this one of the other profiles that the gateway serves."""

    @property
    def event(self) -> dict[str, Any]:
        return dict(self.body.get("event") or self.body)

    @property
    def kind(self) -> str:
        return "command" if "command" in self.body else str(self.event["type"])

    @property
    def channel(self) -> str:
        return str(self.event.get("channel") or self.event.get("channel_id"))

    @property
    def thread(self) -> str:
        return str(self.event.get("thread_ts") or self.event.get("ts") or "")

    @property
    def place(self) -> tuple[str, str]:
        """Two profiles' bots may be in one channel."""
        return self.profile, self.channel

    @property
    def key(self) -> str:
        """A mention arrives as two events, and both have the same key."""
        event = self.event
        name = event.get("ts") or event.get("trigger_id") or f"{event.get('event_ts')}.{event.get('file_id')}"
        return key_of(self.profile, self.channel, name)


def key_of(profile: str, channel: str, name: object) -> str:
    key = re.sub(r"[^A-Za-z0-9.]", "_", f"{channel}_{name}")
    return f"{key}@{Path(profile).name}" if profile else key


class HoldFolder:
    """A message's file is emptied once Hermes has it, and stays to tell Slack's retries from new messages."""

    def __init__(self, root_home: Path, profile: str) -> None:
        self.path = root_home / "belay" / "hold" / Path(profile).name
        self._order, self._gap, self._messages = (self.path / name for name in ("order", "gap", "messages"))

    # The command's order to hold

    def place_order(self) -> str:
        order = uuid.uuid4().hex
        self._write(self._order, order)
        return order

    def renew_order(self) -> None:
        os.utime(self._order)

    def withdraw_order(self) -> None:
        self._order.unlink(missing_ok=True)

    def order(self) -> str | None:
        """The result is the order's id, unless there is none or nobody has renewed it."""
        with suppress(OSError):
            if abs(time.time() - self._order.stat().st_mtime) < LAPSE_SECONDS:
                return self._order.read_text()
        return None

    # The gap: from its start on, a message that has no file here has been seen by no gateway

    def open_gap(self, since: float) -> None:
        if self.gap() is None:
            self._write(self._gap, str(since))

    def close_gap(self) -> None:
        self._gap.unlink(missing_ok=True)

    def gap(self) -> float | None:
        with suppress(OSError, ValueError):
            if (since := float(self._gap.read_text())) > time.time() - _LONGEST_GAP_SECONDS:
                return since
        return None

    # Messages

    def knows(self, key: str) -> bool:
        return os.path.lexists(self._messages / key)

    def save(self, message: HeldMessage) -> None:
        self._write(self._messages / message.key, json.dumps(asdict(message)))

    def settle(self, keys: Iterable[str]) -> None:
        self._make_folders()
        for key in keys:
            os.close(os.open(self._messages / key, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))

    def waiting(self) -> list[HeldMessage]:
        found = []
        for file in self._messages.glob("[!.]*"):
            with suppress(OSError, TypeError, ValueError):
                found.append(HeldMessage(**json.loads(file.read_bytes())))
        return sorted(found, key=lambda message: message.at)

    def forget_settled(self) -> None:
        for file in self._messages.iterdir() if self._messages.is_dir() and self.gap() is None else ():
            facts = file.stat()
            is_spent = not facts.st_size or file.name.startswith(".")
            if is_spent and facts.st_mtime < time.time() - _REMEMBERED_SECONDS:
                file.unlink()

    def _make_folders(self) -> None:
        for folder in (self.path.parent.parent, self.path.parent, self.path, self._messages):
            folder.mkdir(mode=0o700, exist_ok=True)

    def _write(self, path: Path, text: str) -> None:
        self._make_folders()
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # Slack is told next that we have the message
        finally:
            os.close(folder)
