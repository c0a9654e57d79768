"""Ends the requests that `disable` would strand, and tells their threads."""

import os
from dataclasses import dataclass
from typing import Any

from belay_upgrade.config import read_env, read_profile_config
from belay_upgrade.install import Profile, root_home, slack_api
from belay_upgrade.waiting import wait_out
from hermes_belay.errors import BadInput as UnreadableStore
from hermes_belay.insight.requests import Requests
from hermes_belay.settings import Mode, is_switched_on, parse_settings, settings_in
from hermes_belay.slack_history import Refused
from hermes_belay.store.reader import reading
from hermes_belay.store.requests import where

_NOTICE = (
    "This request has stopped, because the bot's operator switched off the plugin that was running it. "
    "What was done so far is kept. To go on, reply here."
)
_OPEN = "profile = ? AND status IN ('running', 'continuing', 'waiting') AND successor IS NULL"
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class EndedRequest:
    id: str
    place: str
    not_told_because: str | None


def describe_open(profile: Profile) -> list[str]:
    try:
        return [
            f"end request {each['id']} ({each['outcome_text']}), and tell {_place(each)}"
            for each in _open_in(profile)
        ]
    except UnreadableStore as error:  # a broken store may be the very reason to switch the plugin off
        return [f"note: open requests cannot be listed, so no thread is told: {error}"]


def end_open(profile: Profile) -> list[EndedRequest]:
    """An ordinary turn is over in seconds, and is let finish."""

    def in_a_first_turn() -> str | None:
        young = (each for each in _open_in(profile) if each["running_turns"] and each["totals"]["turns"] < 2)
        return next((each["id"] for each in young), None)

    try:
        wait_out(in_a_first_turn, _GRACE_SECONDS)
        found = _open_in(profile)
        with reading(root := root_home(profile.home)) as database, Requests(database, root) as requests:
            for each in found:
                requests.cancel(requests.named(each["id"]))
    except UnreadableStore:
        return []
    return [EndedRequest(each["id"], _place(each), _tell(profile, each["origin"])) for each in found]


def _open_in(profile: Profile) -> list[dict[str, Any]]:
    """A request that is only observed, or that has no thread, goes on as it would without the plugin."""
    config = read_profile_config(profile.home)
    if not is_switched_on(config):
        return []
    configured = parse_settings(settings_in(config))
    # A request whose gateway has died counts too: the plugin would have told its thread at the next start.
    with reading(root := root_home(profile.home)) as database, Requests(database, root) as requests:
        listed = [requests.summary(row) for row in where(database, _OPEN, profile.name)]
    steered = (each for each in listed if configured.on(each["platform"]).mode != Mode.OBSERVE)
    return [each for each in steered if each["origin"] and not each["cancelled"]]


def _place(request: dict[str, Any]) -> str:
    return str(request["thread_url"] or f"{request['platform']} {request['origin'].get('chat_id')}")


def _tell(profile: Profile, origin: dict[str, Any]) -> str | None:
    """Returns why it could not."""
    if origin.get("platform") != "slack":
        return "hermes-belay posts only in Slack"
    variables = slack_api.variables_of(profile) or {**os.environ, **read_env(profile.home / ".env")}
    post = {"channel": origin.get("chat_id"), "text": _NOTICE}
    post |= {"thread_ts": origin["thread_id"]} if origin.get("thread_id") else {}
    why = "the bot's token was not found"
    for token in slack_api.tokens_of(profile, variables):  # one for each workspace
        try:
            slack_api.call(variables, token, "chat.postMessage", post)
        except Refused as refusal:
            why = f"chat.postMessage: {refusal}"
        else:
            return None
    return why
