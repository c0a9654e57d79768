"""A fake Slack: the Web API, Socket Mode and file transfer, as far as Hermes uses them."""

from belay_regression.slack.directory import (
    ALERTS_CHANNEL,
    ALICE,
    BOB,
    BOT,
    CHANNEL,
    GROUP_DM,
    HELP_CHANNEL,
    HOME_CHANNEL,
    OTHER_BOT,
    PRIVATE_CHANNEL,
    RANDOM_CHANNEL,
    STRANGER,
    User,
)
from belay_regression.slack.messages import File, Message
from belay_regression.slack.server import HOSTS, FakeSlack
from belay_regression.slack.workspace import ApiCall, Workspace

__all__ = [
    "ALERTS_CHANNEL",
    "ALICE",
    "BOB",
    "BOT",
    "CHANNEL",
    "GROUP_DM",
    "HELP_CHANNEL",
    "HOME_CHANNEL",
    "HOSTS",
    "OTHER_BOT",
    "PRIVATE_CHANNEL",
    "RANDOM_CHANNEL",
    "STRANGER",
    "ApiCall",
    "FakeSlack",
    "File",
    "Message",
    "User",
    "Workspace",
]
