"""Messages and files, and their JSON as Slack sends it."""

import mimetypes
from dataclasses import dataclass, field

from belay_regression.slack.blocks import as_typed
from belay_regression.slack.directory import BOT, Json, User


@dataclass
class File:
    id: str
    name: str
    content: bytes = field(default=b"", repr=False)

    def as_json(self, team: str) -> Json:
        url = f"https://files.slack.com/files-pri/{team}-{self.id}"
        return {
            "id": self.id,
            "name": self.name,
            "title": self.name,
            "mimetype": mimetypes.guess_type(self.name)[0] or "application/octet-stream",
            "filetype": self.name.rpartition(".")[2],
            "size": len(self.content),
            "mode": "hosted",
            "file_access": "visible",
            "url_private": f"{url}/{self.name}",
            "url_private_download": f"{url}/download/{self.name}",
        }


@dataclass
class Message:
    channel: str
    ts: str
    user: User
    text: str
    """As on the wire: mrkdwn, with `&`, `<` and `>` escaped. An edit replaces it."""
    thread_ts: str | None = None
    blocks: list[Json] = field(default_factory=list, repr=False)
    files: list[File] = field(default_factory=list)
    reactions: list[str] = field(default_factory=list)
    broadcast: bool = False
    """A thread reply that is also shown in the channel."""
    only_for: str | None = None
    """The id of the one user who sees an ephemeral message."""
    attachments: list[Json] = field(default_factory=list, repr=False)
    """Such as the preview of a link."""
    is_streaming: bool = False
    """It was begun with `chat.startStream`, and not stopped yet."""
    is_tombstone: bool = False
    """It was deleted, and has replies."""

    @property
    def from_bot(self) -> bool:
        return self.user == BOT

    @property
    def buttons(self) -> dict[str, Json]:
        """The message's buttons by label, each with the `block_id` of its block."""
        return {
            element["text"]["text"]: {**element, "block_id": block["block_id"]}
            for block in self.blocks
            for element in [*block.get("elements", []), block.get("accessory", {})]
            if element.get("type") == "button"
        }

    def as_json(self, team: str) -> Json:
        if self.is_tombstone:
            gone = {"subtype": "tombstone", "user": "USLACKBOT", "hidden": True, "thread_ts": self.ts}
            return {"type": "message", "text": self.text, "ts": self.ts, **gone}
        body: Json = {"type": "message", "user": self.user.id, "text": self.text, "ts": self.ts, "team": team}
        if bot_id := self.user.bot_id:
            profile = {"id": bot_id, "name": self.user.name}
            body |= {"bot_id": bot_id, "app_id": f"A{bot_id[1:]}", "bot_profile": profile}
        else:
            body["client_msg_id"] = f"client-{self.ts}"
        if self.thread_ts:
            body["thread_ts"] = self.thread_ts
        if blocks := self.blocks or ([] if self.user.is_bot else as_typed(self.text)):
            body["blocks"] = blocks
        if self.attachments:
            body["attachments"] = self.attachments
        if self.broadcast:
            body["subtype"] = "thread_broadcast"
        if self.files:
            body |= {"subtype": "file_share", "files": [file.as_json(team) for file in self.files]}
        return body
