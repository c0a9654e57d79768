"""The Web API, one function a method. To add a method, add a function here."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from belay_regression.slack import blocks
from belay_regression.slack.directory import BOT, CONVERSATIONS, USERS, Json
from belay_regression.slack.messages import File, Message
from belay_regression.slack.workspace import Workspace

_POST_TRUNCATED_AT = 40_000
_LONGEST_UPDATE = 4_000

Method = Callable[[Workspace, Json], Awaitable[Json]]
METHODS: dict[str, Method] = {}


class SlackError(Exception):
    def __init__(self, error: str, *details: str) -> None:
        super().__init__(error)
        self.error = error
        self.details = details


def _method(*names: str) -> Callable[[Method], Method]:
    def register(function: Method) -> Method:
        METHODS.update(dict.fromkeys(names, function))
        return function

    return register


@_method("auth.test")
async def _auth_test(space: Workspace, args: Json) -> Json:
    team = {"url": "https://sandbox.slack.com/", "team": "Sandbox", "team_id": space.team}
    return {**team, "user": BOT.name, "user_id": BOT.id, "bot_id": BOT.bot_id, "is_enterprise_install": False}


@_method("apps.connections.open")
async def _open_connection(space: Workspace, args: Json) -> Json:
    return {"url": f"wss://wss-primary.slack.com/link/?ticket={space.team}"}


@_method("users.info")
async def _user_info(space: Workspace, args: Json) -> Json:
    if args.get("user") not in USERS:
        raise SlackError("user_not_found")
    return {"user": USERS[args["user"]].as_json(space.team)}


@_method("users.conversations", "conversations.list")
async def _list_conversations(space: Workspace, args: Json) -> Json:
    types = args.get("types", "public_channel").split(",")
    found = [c for c in CONVERSATIONS.values() if ("im" if c["is_im"] else "public_channel") in types]
    return {"channels": found, "response_metadata": {"next_cursor": ""}}


@_method("conversations.info")
async def _conversation_info(space: Workspace, args: Json) -> Json:
    return {"channel": CONVERSATIONS[_channel(args.get("channel"))]}


@_method("conversations.open")
async def _open_dm(space: Workspace, args: Json) -> Json:
    if args.get("users") not in USERS:
        raise SlackError("user_not_found")
    return {"channel": {"id": USERS[args["users"]].dm_channel}}


@_method("conversations.replies")
async def _replies(space: Workspace, args: Json) -> Json:
    thread = [m for m in space.thread(_channel(args.get("channel")), args.get("ts", "")) if not m.only_for]
    if not thread:
        raise SlackError("thread_not_found")
    start = int(args.get("cursor") or 0)
    end = start + int(args.get("limit") or 1000)
    more = end < len(thread)
    page = [message.as_json(space.team) for message in thread[start:end]]
    return {
        "messages": page,
        "has_more": more,
        "response_metadata": {"next_cursor": str(end) if more else ""},
    }


@_method("chat.postMessage")
async def _post(space: Workspace, args: Json) -> Json:
    message = await space.publish(_compose(space, args))
    return {"channel": message.channel, "ts": message.ts, "message": message.as_json(space.team)}


@_method("chat.postEphemeral")
async def _post_ephemeral(space: Workspace, args: Json) -> Json:
    if args.get("user") not in USERS:
        raise SlackError("user_not_in_channel")
    message = _compose(space, args)
    message.only_for = args["user"]
    return {"message_ts": (await space.publish(message)).ts}


@_method("chat.update")
async def _update(space: Workspace, args: Json) -> Json:
    message = _own_message(space, args, "cant_update_message")
    if len(args.get("text") or "") > _LONGEST_UPDATE:
        raise SlackError("msg_too_long")
    edited = _compose(space, args)
    message.blocks = edited.blocks
    await space.edit(message, edited.text)
    shown = {"channel": message.channel, "ts": message.ts, "text": message.text}
    return {**shown, "message": message.as_json(space.team)}


@_method("chat.delete")
async def _delete(space: Workspace, args: Json) -> Json:
    message = _own_message(space, args, "cant_delete_message")
    space.messages.remove(message)
    return {"channel": message.channel, "ts": message.ts}


@_method("reactions.add")
async def _react(space: Workspace, args: Json) -> Json:
    reactions = _message(space, args.get("channel"), args.get("timestamp")).reactions
    if args["name"] in reactions:
        raise SlackError("already_reacted")
    reactions.append(args["name"])
    return {}


@_method("reactions.remove")
async def _unreact(space: Workspace, args: Json) -> Json:
    reactions = _message(space, args.get("channel"), args.get("timestamp")).reactions
    if args["name"] not in reactions:
        raise SlackError("no_reaction")
    reactions.remove(args["name"])
    return {}


@_method("assistant.threads.setStatus", "assistant.threads.setTitle", "assistant.threads.setSuggestedPrompts")
async def _decorate_thread(space: Workspace, args: Json) -> Json:
    if not space.find(_channel(args.get("channel_id")), args.get("thread_ts", "")):
        raise SlackError("invalid_thread_ts")
    return {}


@_method("files.info")
async def _file_info(space: Workspace, args: Json) -> Json:
    return {"file": _file(space, args.get("file")).as_json(space.team)}


@_method("files.getUploadURLExternal")
async def _begin_upload(space: Workspace, args: Json) -> Json:
    if not int(args["length"]):
        raise SlackError("invalid_arguments", "length must be greater than 0")
    file = space.add_file(args["filename"])
    return {"upload_url": f"https://files.slack.com/upload/v1/{space.team}-{file.id}", "file_id": file.id}


@_method("files.completeUploadExternal")
async def _complete_upload(space: Workspace, args: Json) -> Json:
    files = [_file(space, entry["id"]) for entry in _decoded(args["files"])]
    if args.get("channel_id"):
        channel = _channel(args["channel_id"])
        thread_ts = _thread_of(space, channel, args.get("thread_ts"))
        await space.publish(
            Message(channel, "", BOT, args.get("initial_comment", ""), thread_ts, files=files)
        )
    return {"files": [file.as_json(space.team) for file in files]}


def _compose(space: Workspace, args: Json) -> Message:
    user = USERS.get(args.get("channel", ""))
    channel = user.dm_channel if user else _channel(args.get("channel"))
    text = args.get("text") or args.get("markdown_text") or ""
    layout = _decoded(args.get("blocks") or [])
    if not (text or layout or args.get("attachments")):
        raise SlackError("no_text")
    if found := list(blocks.problems(layout)):
        raise SlackError("invalid_blocks", *found)
    thread_ts = _thread_of(space, channel, args.get("thread_ts"))
    message = Message(channel, "", BOT, text[:_POST_TRUNCATED_AT], thread_ts, blocks.with_ids(layout))
    message.broadcast = args.get("reply_broadcast") in (True, "1", "true")
    return message


def _thread_of(space: Workspace, channel: str, ts: str | None) -> str | None:
    """A reply to a reply joins the parent's thread. With an unknown `ts` the message lands in the channel."""
    parent = space.find(channel, ts or "")
    return (parent.thread_ts or parent.ts) if parent else None


def _channel(channel: str | None) -> str:
    if channel is None or channel not in CONVERSATIONS:
        raise SlackError("channel_not_found")
    return channel


def _message(space: Workspace, channel: str | None, ts: str | None) -> Message:
    message = space.find(_channel(channel), ts or "")
    if message is None:
        raise SlackError("message_not_found")
    return message


def _own_message(space: Workspace, args: Json, error: str) -> Message:
    message = _message(space, args.get("channel"), args.get("ts"))
    if not message.from_bot:
        raise SlackError(error)
    return message


def _file(space: Workspace, file_id: str | None) -> File:
    if file_id is None or file_id not in space.files:
        raise SlackError("file_not_found")
    return space.files[file_id]


def _decoded(value: Any) -> Any:
    """Forms and query strings carry structured arguments as JSON text."""
    return json.loads(value) if isinstance(value, str) else value
