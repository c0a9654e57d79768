"""What Slack sends to an app: events, slash commands and button clicks."""

import itertools
import time

from belay_regression.slack.directory import APP_ID, BOT, CONVERSATIONS, Json, User, conversation_type
from belay_regression.slack.messages import Message

_EVENT_CHANNEL_TYPES = {"public_channel": "channel", "private_channel": "group"}
_serial = itertools.count(1)


def message_events(message: Message, team: str) -> list[Json]:
    """A mention in a channel arrives twice, as `message` and as `app_mention`. The bot hears itself too."""
    event = {**message.as_json(team), "channel": message.channel, "event_ts": message.ts}
    events = [event | _where(message)]
    if f"<@{BOT.id}>" in message.text and conversation_type(message.channel) != "im" and not message.from_bot:
        events.append({**event, "type": "app_mention"})
    shared = {"type": "file_shared", "channel_id": message.channel, "user_id": message.user.id}
    events += [
        {**shared, "file_id": f.id, "file": {"id": f.id}, "event_ts": message.ts} for f in message.files
    ]
    return [_callback(event, team) for event in events]


def edit_event(before: Message, after: Message, edited_ts: str, team: str) -> Json:
    edited = after.as_json(team) | {"edited": {"user": after.user.id, "ts": edited_ts}}
    return _callback(_change("message_changed", before, edited_ts, team) | {"message": edited}, team)


def tombstone_event(before: Message, after: Message, deleted_at: str, team: str) -> Json:
    change = _change("message_changed", before, deleted_at, team)
    return _callback(change | {"message": after.as_json(team)}, team)


def delete_event(message: Message, deleted_at: str, team: str) -> Json:
    return _callback(_change("message_deleted", message, deleted_at, team) | {"deleted_ts": message.ts}, team)


def for_org_wide_install(event: Json, organization: str) -> Json:
    """The event still names its workspace, and not the organization, as its team."""
    install = {**event["authorizations"][0], "enterprise_id": organization, "is_enterprise_install": True}
    return {**event, "enterprise_id": organization, "authorizations": [install]}


def slash_command(command: str, text: str, user: User, channel: str, team: str) -> Json:
    return {
        **_common(),
        "team_id": team,
        "team_domain": "sandbox",
        "channel_id": channel,
        "channel_name": CONVERSATIONS[channel].get("name", "directmessage"),
        "user_id": user.id,
        "user_name": user.name,
        "command": command,
        "text": text,
        "is_enterprise_install": "false",
        "response_url": f"https://hooks.slack.com/commands/{team}/{channel}/{user.id}",
        "trigger_id": f"trigger.{next(_serial)}",
    }


def button_click(message: Message, label: str, user: User, team: str) -> Json:
    container = {"type": "message", "message_ts": message.ts, "channel_id": message.channel}
    thread = {"thread_ts": message.thread_ts} if message.thread_ts else {}
    return {
        **_common(),
        "type": "block_actions",
        "team": {"id": team, "domain": "sandbox"},
        "user": {"id": user.id, "username": user.name, "name": user.name, "team_id": team},
        "container": {**container, **thread, "is_ephemeral": message.only_for is not None},
        "channel": {
            "id": message.channel,
            "name": CONVERSATIONS[message.channel].get("name", "directmessage"),
        },
        "message": message.as_json(team),
        "is_enterprise_install": False,
        "response_url": f"https://hooks.slack.com/actions/{team}/{message.channel}/{user.id}?ts={message.ts}",
        "trigger_id": f"trigger.{next(_serial)}",
        "actions": [{**message.buttons[label], "action_ts": f"{time.time():.6f}"}],
    }


def _change(subtype: str, before: Message, ts: str, team: str) -> Json:
    kind = {"type": "message", "subtype": subtype, "hidden": True}
    return {**kind, **_where(before), "previous_message": before.as_json(team), "ts": ts, "event_ts": ts}


def _where(message: Message) -> Json:
    kind = conversation_type(message.channel)
    return {"channel": message.channel, "channel_type": _EVENT_CHANNEL_TYPES.get(kind, kind)}


def _callback(event: Json, team: str) -> Json:
    authorization = {"team_id": team, "user_id": BOT.id, "is_bot": True, "is_enterprise_install": False}
    return {
        **_common(),
        "type": "event_callback",
        "team_id": team,
        "context_team_id": team,
        "event": event,
        "event_id": f"Ev{next(_serial):09d}",
        "event_time": int(time.time()),
        "authorizations": [{"enterprise_id": None, **authorization}],
        "is_ext_shared_channel": False,
    }


def _common() -> Json:
    return {"token": "deprecated-verification-token", "api_app_id": APP_ID}
