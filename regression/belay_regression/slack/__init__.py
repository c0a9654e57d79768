"""A fake Slack: the Web API, Socket Mode and file transfer, as far as Hermes uses them."""

from belay_regression.slack.directory import ALICE, BOB, CHANNEL, HOME_CHANNEL, STRANGER, User
from belay_regression.slack.messages import File, Message
from belay_regression.slack.server import HOSTS, FakeSlack
from belay_regression.slack.workspace import ApiCall, Workspace

__all__ = [
    "ALICE",
    "BOB",
    "CHANNEL",
    "HOME_CHANNEL",
    "HOSTS",
    "STRANGER",
    "ApiCall",
    "FakeSlack",
    "File",
    "Message",
    "User",
    "Workspace",
]
