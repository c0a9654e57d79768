"""The Continue and Stop buttons, as Slack shows them."""

from typing import Any

from ..wording import to_people
from . import private
from .chat import Chat

CONTINUE = "belay_continue"
STOP = "belay_stop"


def ask_to_continue(chat: Chat, nonce: str) -> None:
    buttons = [_button("Continue", CONTINUE, nonce) | {"style": "primary"}, _button("Stop", STOP, nonce)]
    blocks = [_section(to_people.CONTINUE_QUESTION), {"type": "actions", "elements": buttons}]
    if client := private.slack_client(chat.adapter, chat.source):
        place = {"channel": chat.source.chat_id, "thread_ts": chat.source.thread_id}
        chat.run(client.chat_postMessage(**place, text=to_people.CONTINUE_QUESTION, blocks=blocks))


def replace_buttons(chat: Chat, message_ts: str, text: str) -> None:
    if client := private.slack_client(chat.adapter, chat.source):
        chat.run(
            client.chat_update(channel=chat.source.chat_id, ts=message_ts, text=text, blocks=[_section(text)])
        )


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "plain_text", "text": text}}


def _button(label: str, action_id: str, value: str) -> dict[str, Any]:
    return {
        "type": "button",
        "text": {"type": "plain_text", "text": label},
        "action_id": action_id,
        "value": value,
    }
