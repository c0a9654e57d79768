"""What a click on Continue or Stop does. Hermes passes on anybody's click."""

import logging
from collections.abc import Mapping
from typing import Any

from ..store import continuations
from ..store.continuations import State
from ..store.schema import ExitReason, RequestStatus
from ..wording import to_people
from . import phases, slack_blocks
from .chat import Chat
from .runtime import Runtime

logger = logging.getLogger("hermes_belay")


def on_click(runtime: Runtime, body: Mapping[str, Any], action: Mapping[str, Any]) -> None:
    nonce, user_id = str(action["value"]), str(body["user"]["id"])
    intent = runtime.store.commit(continuations.find, nonce)
    ledger = runtime.ledgers.find(intent.request_id) if intent else None
    chat = Chat.of(ledger.row) if ledger else None
    if not ledger or not chat or not user_id or not chat.is_authorised(user_id):
        logger.warning(
            "belay: ignored a click by %r, who may not use this bot, or on an unknown button", user_id
        )
        return
    goes_on = action["action_id"] == slack_blocks.CONTINUE
    if not runtime.store.commit(
        continuations.advance, nonce, State.ASKED, State.PENDING if goes_on else State.CANCELLED
    ):
        outcome = to_people.BUTTON_IS_STALE
    elif goes_on:
        outcome = to_people.BUTTON_CONTINUED
        ledger.set_status(RequestStatus.CONTINUING)
        phases.pursue(runtime, ledger, nonce)
    else:
        outcome = to_people.BUTTON_STOPPED
        ledger.set(status=RequestStatus.ENDED, end_reason=ExitReason.CANCELLED, reported=True)
    ledger.sync()
    slack_blocks.replace_buttons(chat, body["message"]["ts"], outcome)
