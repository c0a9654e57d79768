"""Methods that post, change and decorate messages."""

import re

from belay_regression.slack import blocks
from belay_regression.slack.api.base import SlackError, decoded, is_true, known_channel, method, thread_of
from belay_regression.slack.directory import BOT, CONVERSATIONS, USERS, Json
from belay_regression.slack.messages import Message
from belay_regression.slack.workspace import Workspace

_POST_TRUNCATED_AT = 40_000
_UPDATE_BYTES = 4_000  # the reference says characters, but Slack counts bytes of UTF-8
_LONGEST_STREAMED_PART = 12_000
_MOST_ATTACHMENTS = 100
_EMOJI_NAME = re.compile(r"[\w+'-]+(::skin-tone-[2-6])?", re.ASCII)


@method("chat.postMessage")
async def _post(space: Workspace, args: Json) -> Json:
    message = await space.publish(_compose(space, args))
    return {"channel": message.channel, "ts": message.ts, "message": message.as_json(space.team)}


@method("chat.postEphemeral")
async def _post_ephemeral(space: Workspace, args: Json) -> Json:
    if args["user"] not in USERS:
        raise SlackError("user_not_in_channel")
    message = _compose(space, args)
    message.only_for = args["user"]
    return {"message_ts": (await space.publish(message)).ts}


@method("chat.update")
async def _update(space: Workspace, args: Json) -> Json:
    message = _own_message(space, args, "cant_update_message")
    if message.is_streaming:
        raise SlackError("streaming_state_conflict")
    if len((args.get("text") or "").encode(errors="replace")) > _UPDATE_BYTES:
        raise SlackError("msg_too_long")
    edited = _compose(space, args)
    await space.edit(message, edited.text, edited.blocks)
    shown = {"channel": message.channel, "ts": message.ts, "text": message.text}
    return {**shown, "message": message.as_json(space.team)}


@method("chat.delete")
async def _delete(space: Workspace, args: Json) -> Json:
    message = _own_message(space, args, "cant_delete_message")
    await space.delete(message)
    return {"channel": message.channel, "ts": message.ts}


@method("chat.startStream")
async def _start_stream(space: Workspace, args: Json) -> Json:
    channel = known_channel(args.get("channel"))
    if not space.find(channel, args["thread_ts"]):
        raise SlackError("invalid_thread_ts")
    for name in () if channel.startswith("D") else ("recipient_team_id", "recipient_user_id"):
        if not args.get(name):
            raise SlackError(f"missing_{name}")
    thread_ts = thread_of(space, channel, args["thread_ts"])
    message = await space.publish(Message(channel, "", BOT, _streamed(args), thread_ts, is_streaming=True))
    return {"channel": channel, "ts": message.ts}


@method("chat.appendStream")
async def _append_to_stream(space: Workspace, args: Json) -> Json:
    message = _own_message(space, args, "message_not_owned_by_app")
    if not message.is_streaming:
        raise SlackError("message_not_in_streaming_state")
    await space.edit(message, message.text + _streamed(args), _layout(args))
    return {"channel": message.channel, "ts": message.ts}


@method("chat.stopStream")
async def _stop_stream(space: Workspace, args: Json) -> Json:
    where = await _append_to_stream(space, args)
    message = _message(space, where["channel"], where["ts"])
    message.is_streaming = False
    return {**where, "message": message.as_json(space.team)}


@method("reactions.add")
async def _react(space: Workspace, args: Json) -> Json:
    reactions = _reactions(space, args)
    if args["name"] in reactions:
        raise SlackError("already_reacted")
    reactions.append(args["name"])
    return {}


@method("reactions.remove")
async def _unreact(space: Workspace, args: Json) -> Json:
    reactions = _reactions(space, args)
    if args["name"] not in reactions:
        raise SlackError("no_reaction")
    reactions.remove(args["name"])
    return {}


@method("assistant.threads.setStatus", "assistant.threads.setTitle")
async def _decorate_thread(space: Workspace, args: Json) -> Json:
    if not space.find(known_channel(args.get("channel_id")), args.get("thread_ts", "")):
        raise SlackError("invalid_thread_ts")
    return {}


@method("assistant.threads.setSuggestedPrompts", "agents.sessions.setStatus", "agents.sessions.rename")
async def _decorate_conversation(space: Workspace, args: Json) -> Json:
    known_channel(args.get("channel_id"))
    return await _decorate_thread(space, args) if args.get("thread_ts") else {}


def _compose(space: Workspace, args: Json) -> Message:
    channel, layout = _addressee(args.get("channel", "")), _layout(args)
    if args.get("markdown_text") and (args.get("text") or layout):
        raise SlackError("markdown_text_conflict")
    text, attachments = args.get("text") or args.get("markdown_text") or "", args.get("attachments") or []
    if not (text or layout or attachments):
        raise SlackError("no_text")
    if len(decoded(attachments)) > _MOST_ATTACHMENTS:
        raise SlackError("too_many_attachments")
    thread_ts = thread_of(space, channel, args.get("thread_ts"))
    message = Message(channel, "", BOT, text[:_POST_TRUNCATED_AT], thread_ts, layout)
    message.broadcast = bool(thread_ts) and is_true(args.get("reply_broadcast"))
    return message


def _streamed(args: Json) -> str:
    """The text stays Markdown. Chunks that draw task cards are accepted, and not shown."""
    chunks = [each["text"] for each in decoded(args.get("chunks") or []) if each["type"] == "markdown_text"]
    if len(text := "".join([args.get("markdown_text") or "", *chunks])) > _LONGEST_STREAMED_PART:
        raise SlackError("msg_too_long")
    return text


def _addressee(given: str) -> str:
    """A channel's id or name, or a person's id."""
    if given in USERS:
        return USERS[given].dm_channel
    by_name = (channel for channel, info in CONVERSATIONS.items() if info.get("name") == given.lstrip("#"))
    return known_channel(next(by_name, given))


def _layout(args: Json) -> list[Json]:
    try:
        layout = decoded(args.get("blocks") or [])
        found = list(blocks.problems(layout))
    except (ValueError, AttributeError, TypeError) as error:
        raise SlackError("invalid_blocks_format") from error
    if found:
        raise SlackError("invalid_blocks", *found)
    return blocks.with_ids(layout)


def _reactions(space: Workspace, args: Json) -> list[str]:
    if not (args.get("channel") and args.get("timestamp")):
        raise SlackError("no_item_specified")
    if not _EMOJI_NAME.fullmatch(args["name"]):
        raise SlackError("invalid_name")
    return _message(space, args["channel"], args["timestamp"]).reactions


def _message(space: Workspace, channel: str | None, ts: str | None) -> Message:
    message = space.find(known_channel(channel), ts or "")
    if message is None:
        raise SlackError("message_not_found")
    return message


def _own_message(space: Workspace, args: Json, error: str) -> Message:
    message = _message(space, args.get("channel"), args.get("ts"))
    if not message.from_bot:
        raise SlackError(error)
    return message
