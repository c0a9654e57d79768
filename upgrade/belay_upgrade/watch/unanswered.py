"""Finds the Slack messages that were meant for a bot around its restart, and that reached no turn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from belay_upgrade.config import lookup, read_profile_config
from belay_upgrade.database import STATE_DB, opened
from belay_upgrade.install import Profile, slack_api
from belay_upgrade.threads.routes import read_routes
from hermes_belay.slack_history import History, Json, Refused, Thread

_MARKUP = re.compile(r"<[^<>]*>|&\w+;|\n")
_COMMAND = re.compile(r"\s*(<@\w+>\s*)?![a-z]")
_SKEW_SECONDS = 60
_QUOTED_CHARACTERS = 60


@dataclass(frozen=True)
class Unanswered:
    profile: str
    channel: str
    ts: str
    user: str
    text: str
    """It is only the beginning."""
    link: str


def addressed_to(profile: Profile, since: float, until: float) -> tuple[list[Json], set[str]]:
    """Reads Slack's history with the bot's token. The second result says why some of it was not read."""
    env = slack_api.variables_of(profile)
    if not (tokens := slack_api.tokens_of(profile, env)):
        return [], {"the gateway's token and proxy are unknown"}
    config, known = read_profile_config(profile.home), _threads(profile)
    free = f"{lookup(config, 'slack.free_response_channels')} {env.get('SLACK_FREE_RESPONSE_CHANNELS')}"
    hears_all = (
        str(lookup(config, "slack.require_mention", env.get("SLACK_REQUIRE_MENTION"))).lower() == "false"
    )
    found, unread = [], set()
    for token in tokens:
        call = partial(slack_api.call, env, token)
        try:
            mention = f"<@{call('auth.test', {})['user_id']}>"
        except Refused as refusal:
            unread.add(f"auth.test: {refusal}")
            continue
        history = History(call, since, known)
        for event in history.messages():
            channel, text = event["channel"], event.get("text", "")
            is_heard = hears_all or channel.startswith("D") or channel in free or mention in text
            is_asked = not (event.get("bot_id") or _COMMAND.match(text)) and float(event["ts"]) <= until
            if is_asked and (is_heard or (channel, event.get("thread_ts")) in known):
                found.append(event)
        unread |= history.unread
    return found, unread


def without_a_turn(profile: Profile, events: Sequence[Json]) -> list[Unanswered]:
    """A success mark or a later post proves nothing, so the transcripts are asked."""
    rows: list[str] = []
    if events and (profile.home / STATE_DB).exists():
        since = min(float(event["ts"]) for event in events) - _SKEW_SECONDS
        query = "SELECT content FROM messages WHERE role = 'user' AND timestamp > ? ORDER BY id DESC"
        with opened(profile.home / STATE_DB) as database:
            rows = [str(content) for (content,) in database.execute(query, [since])]
    missing = []
    # Newest first, each taking its own row: Hermes may quote a thread's earlier messages in a later one.
    for event in sorted(events, key=lambda event: -float(event["ts"])):
        words = max((part.strip() for part in _MARKUP.split(event.get("text", ""))), key=len)
        if (row := next((row for row in rows if words in row), None)) is None:
            missing.append(_described(profile, event))
        else:
            rows.remove(row)
    return missing[::-1]


def _described(profile: Profile, event: Json) -> Unanswered:
    channel, ts = event["channel"], event["ts"]
    thread = f"?thread_ts={event['thread_ts']}" if event.get("thread_ts") else ""
    link = f"https://slack.com/archives/{channel}/p{ts.replace('.', '')}{thread}"
    text = " ".join(re.sub(r"^<@\w+>", "", event.get("text", "")).split())[:_QUOTED_CHARACTERS]
    return Unanswered(profile.name, channel, ts, event.get("user", ""), text, link)


def _threads(profile: Profile) -> list[Thread]:
    routes = sorted(read_routes(profile.home).values(), key=lambda route: str(route.get("updated_at")))
    origins = (route.get("origin") or {} for route in reversed(routes))
    return [
        (each["chat_id"], each.get("thread_id") or "") for each in origins if each.get("platform") == "slack"
    ]
