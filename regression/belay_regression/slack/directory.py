"""The people and channels that every fake workspace has."""

from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class User:
    id: str
    name: str
    display_name: str
    bot_id: str = ""

    @property
    def is_bot(self) -> bool:
        return bool(self.bot_id)

    @property
    def dm_channel(self) -> str:
        return "D" + self.id[1:]

    def as_json(self, team: str) -> Json:
        profile = {"display_name": self.display_name, "real_name": self.display_name, "team": team}
        return {
            "id": self.id,
            "team_id": team,
            "name": self.name,
            "real_name": self.display_name,
            "deleted": False,
            "is_bot": self.is_bot,
            "profile": profile,
        }


BOT = User("U0HERMES00", "hermes", "Hermes", bot_id="B0HERMES00")
OTHER_BOT = User("U0BUILDBOT", "buildbot", "Build Bot", bot_id="B0BUILDBOT")
APP_ID = "A0HERMES00"
ALICE = User("U0ALICE000", "alice", "Alice Example")
BOB = User("U0BOB00000", "bob", "Bob Example")
STRANGER = User("U0STRANGER", "stranger", "Stranger Example")
"""A member of the workspace who is not on the bot's allow list."""
USERS = {user.id: user for user in (BOT, OTHER_BOT, ALICE, BOB, STRANGER)}

CHANNEL = "C0GENERAL0"
HOME_CHANNEL = "C0BOTHOME0"
ALERTS_CHANNEL = "C0ALERTS00"
HELP_CHANNEL = "C0HELPDESK"
RANDOM_CHANNEL = "C0RANDOM00"
PRIVATE_CHANNEL = "C0PRIVATE0"
GROUP_DM = "C0GROUPDM0"
"""Alice, Bob and the bot."""
_CHANNELS = {
    CHANNEL: "general",
    HOME_CHANNEL: "bot-home",
    ALERTS_CHANNEL: "alerts",
    PRIVATE_CHANNEL: "planning",
    GROUP_DM: "mpdm-alice--bob--hermes-1",
    HELP_CHANNEL: "helpdesk",
    RANDOM_CHANNEL: "random",
}


def conversation_type(channel: str) -> str:
    """As the Web API names it."""
    special = {PRIVATE_CHANNEL: "private_channel", GROUP_DM: "mpim"}
    return "im" if channel.startswith("D") else special.get(channel, "public_channel")


def _channel(channel: str, name: str) -> Json:
    kind = {"is_channel": True, "is_im": False, "is_mpim": channel == GROUP_DM}
    private = conversation_type(channel) != "public_channel"
    return {
        "id": channel,
        "name": name,
        "is_member": True,
        "is_archived": False,
        "is_private": private,
        **kind,
    }


CONVERSATIONS: dict[str, Json] = {
    **{channel: _channel(channel, name) for channel, name in _CHANNELS.items()},
    **{
        user.dm_channel: {"id": user.dm_channel, "is_im": True, "user": user.id}
        for user in USERS.values()
        if not user.is_bot
    },
}
