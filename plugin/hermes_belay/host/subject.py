"""Records which message a request began with, and what its sender and channel are called."""

import json
import time
from functools import partial

from .. import opening
from ..store import names
from . import hermes, private
from .request import LiveRequest, remember
from .runtime import Runtime
from .thread.chat import Chat

_DIRECT = "direct message"
_RETRY_SECONDS = 600
_REMEMBERED = 2000
_LONGEST_NAME = 80


def record(runtime: Runtime, request: LiveRequest, message: object) -> None:
    """Call it as the request's first turn begins. All of it is written with the request's first row."""
    origin, text = json.loads(request.row.origin or "{}"), _as_text(message)
    source = private.turn_source(request.row.session_key) if origin and private.gateway() else None
    is_senders = origin and hermes.session_fact("USER_ID") == origin["user_id"]
    sender = (source.user_name if source else is_senders and hermes.session_fact("USER_NAME")) or ""
    files = hermes.attached_texts(text) if origin and opening.FILE.search(text) else ()
    words, _ = opening.words_in(text, opening.sender_named(sender) if sender else None, files)
    request.set_opening(opening.fingerprint(text, words))
    if origin:
        is_direct = source.chat_type == "dm" if source else origin["chat_id"].startswith("D")
        channel = _DIRECT if is_direct else source.chat_name if source else hermes.session_fact("CHAT_NAME")
        _name(runtime, request, origin["user_id"], sender)
        _name(runtime, request, origin["chat_id"], channel or "")


def _as_text(message: object) -> str:
    """A message with a picture is a list of parts."""
    if not isinstance(message, list):
        return str(message or "")
    return "\n".join(str(part["text"]) for part in message if isinstance(part, dict) and "text" in part)


def _name(runtime: Runtime, request: LiveRequest, id: str, given: str) -> None:
    """Hermes gives the id for a name that it does not know: on 0.19.1 for all, and before for channels."""
    row, now = request.row, time.time()
    key = f"{row.platform}:{id}"
    known, due_at = runtime.names.get(key, ("", 0.0))
    if not id or (known == given and now < due_at):
        return
    if given not in ("", id):
        remember(runtime.names, key, (given, now + names.RENEWED_SECONDS), _REMEMBERED)
        is_channel = row.platform == "slack" and id.startswith(("C", "G")) and given != _DIRECT
        request.defer(names.save, row.profile, row.platform, id, _fit("#" * is_channel + given))
    elif row.platform == "slack":
        remember(runtime.names, key, (given, now + _RETRY_SECONDS), _REMEMBERED)
        runtime.in_background("names", partial(_look_up, runtime, request, id, given))


def _look_up(runtime: Runtime, request: LiveRequest, id: str, given: str) -> None:
    """No turn waits for it. Slack is asked only for what Hermes's own list of channels lacks."""
    row, listed = request.row, hermes.slack_channel_name(id)
    name = f"#{listed}" if listed else (chat := Chat.of(row)) and chat.slack_name(id)
    if name and runtime.store.attempt(names.save, row.profile, row.platform, id, _fit(name)):
        runtime.names[f"{row.platform}:{id}"] = given, time.time() + names.RENEWED_SECONDS


def _fit(name: str) -> str:
    return " ".join(hermes.redacted(name).split())[:_LONGEST_NAME]
