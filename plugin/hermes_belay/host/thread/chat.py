"""A request's thread in the running gateway. Its methods block, so never call them on the gateway's loop."""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ...store.posts import Post
from ...store.requests import RequestRow
from .. import hermes, private

T = TypeVar("T")

CONTINUE = "belay_continue"
STOP = "belay_stop"
CANCEL = "belay_cancel"
_TIMEOUT_SECONDS = 120
_CLOCK_SKEW_SECONDS = 5
_COMPARED_CHARACTERS = 100
_SECTION_CHARACTERS, _TEXT_BYTES = 3000, 3900
_WITNESSED = 200
_POSTING = ("chat.postMessage", "chat.update")
_DELIVERING = (*_POSTING, "chat.stopStream", "files.completeUploadExternal")
_BARE_LINK = re.compile(r"(`[^`]*`|<[^<>]*>)|https?://[^\s<>|`]*[^\s<>|`'.,;:!?*)\]]")
_PASSING_ERRORS = (
    "fatal_error internal_error invalid_auth org_login_required rate_limited ratelimited request_timeout "
    "service_unavailable team_added_to_org token_expired"
).split()


class NotSent(Exception):
    """The chat did not take a post, and may later."""

    def __init__(self, retry_after: float | None = None, *, may_have_arrived: bool = True) -> None:
        self.retry_after = retry_after
        self.may_have_arrived = may_have_arrived


class Witness:
    """Slack's client asks each of its retry handlers about every response. This one only takes note."""

    def __init__(self) -> None:
        self.failed_at = 0.0
        self.arrived: deque[tuple[float, str, str]] = deque(maxlen=_WITNESSED)
        """When, in which channel, and the text."""
        self._threads: deque[tuple[float, str, str]] = deque(maxlen=_WITNESSED)
        """When Slack took any message or file, and in which channel and thread, as far as it said."""

    async def can_retry_async(self, *, request: Any, response: Any = None, **_: object) -> bool:
        if not request.url.endswith(_DELIVERING):
            return False
        body = getattr(response, "body", None)
        if not (isinstance(body, dict) and body.get("ok")):
            self.failed_at = time.time() if request.url.endswith(_POSTING) else self.failed_at
            return False
        channel, message = str(body.get("channel") or ""), body.get("message") or body
        self._threads.append((time.time(), channel, str(message.get("thread_ts") or "")))
        if request.url.endswith(_POSTING):
            self.arrived.append((time.time(), channel, message.get("text") or ""))
        return False

    def has_seen_any(self, channel: str, thread: str, since: float) -> bool:
        return any(
            at > since and where in ("", channel) and (not thread or within in ("", thread))
            for at, where, within in list(self._threads)
        )


@dataclass(frozen=True)
class Chat:
    runner: Any
    source: Any
    """Hermes's description of the thread, with the request's own sender."""
    session_key: str

    @classmethod
    def of(cls, request: RequestRow) -> "Chat | None":
        runner = private.gateway()
        if runner is None or not request.origin:
            return None
        sessions = [entry for entry in runner.session_store.list_sessions() if entry.origin]
        # An upgrade may have changed the thread's key.
        found = [entry for entry in sessions if entry.session_key == request.session_key]
        found += [entry for entry in sessions if entry.session_id == request.session_id]
        origin = json.loads(request.origin)
        found = [entry for entry in found if str(entry.origin.chat_id) == origin["chat_id"]]
        if not found:
            return None
        return cls(runner, _sent_by(found[0].origin, origin["user_id"]), found[0].session_key)

    @property
    def adapter(self) -> Any:
        return private.adapter(self.runner, self.source)

    @property
    def is_idle(self) -> bool | None:
        """None if this Hermes does not let us tell."""
        adapter = self.adapter
        return bool(adapter and private.is_serving(self.runner)) and private.is_idle(
            self.runner, adapter, self.session_key
        )

    @property
    def is_busy(self) -> bool:
        """Unlike `is_idle`, it says nothing of whether the gateway would start a turn."""
        adapter = self.adapter
        return bool(adapter) and private.is_idle(self.runner, adapter, self.session_key) is False

    def is_authorised(self, user_id: str | None = None) -> bool:
        return private.is_authorised(self.runner, _sent_by(self.source, user_id) if user_id else self.source)

    @property
    def slack_client(self) -> Any:
        """It is None on other platforms."""
        adapter = self.adapter
        is_slack = adapter and self.source.platform.value == "slack"
        return private.slack_client(adapter, self.source) if is_slack else None

    def deliver(self, post: Post) -> None:
        """It raises NotSent if another attempt may succeed."""
        if not self.adapter:  # it is reconnecting, or the gateway is going down
            raise NotSent(may_have_arrived=False)
        try:
            self._deliver(post)
        except NotSent:
            raise
        except Exception as error:
            if self.adapter and not private.is_shutting_down(self.runner):
                raise
            raise NotSent from error  # the same has happened meanwhile

    def _deliver(self, post: Post) -> None:
        if client := self.slack_client:
            self._deliver_to_slack(client, post)
        elif not post.replaces:
            metadata = private.thread_metadata(self.runner, self.source)
            result = self.run(self.adapter.send(self.source.chat_id, post.text, metadata=metadata))
            if not result.success:
                wait = getattr(result, "retry_after", None)
                raise NotSent(wait) if result.retryable or wait else ConnectionError(result.error)

    def _deliver_to_slack(self, client: Any, post: Post) -> None:
        """The adapter's own `send` hides Retry-After before 0.19.1, so this calls Slack's client."""
        adapter, channel = self.adapter, self.source.chat_id
        nonce, layout = post.buttons_for, {}
        if nonce or post.replaces:
            buttons = [
                _button("Continue", CONTINUE, nonce) | {"style": "primary"},
                _button("Stop", STOP, nonce),
            ]
            layout = {"blocks": _blocks(adapter.format_message(post.text), buttons if nonce else [])}
        if post.replaces:
            self._call(client.chat_update(channel=channel, ts=post.replaces, text=_cut(post.text), **layout))
            return
        arrived = self._posted_since(client, post.tried_at) if post.tried_at else []
        for number, text in enumerate(self._chunks(post.text)):
            if not _is_in(text, arrived):
                place = {"channel": channel, "thread_ts": self.source.thread_id}
                self._call(client.chat_postMessage(**place, text=text, **layout), is_partial=bool(number))

    def _chunks(self, text: str) -> list[str]:
        adapter = self.adapter
        return list(adapter.truncate_message(adapter.format_message(text), adapter.MAX_MESSAGE_LENGTH))

    def report_to(self, witness: Witness) -> None:
        for client in private.slack_clients(self.adapter) if self.slack_client else ():
            if witness not in client.retry_handlers:
                client.retry_handlers = [witness, *client.retry_handlers]

    def has_seen(self, witness: Witness, answer: str, since: float) -> bool:
        """Only in Slack can we tell, so elsewhere Hermes is trusted. A stream may have shown it earlier."""
        if self.source.platform.value != "slack":
            return True
        here = (
            text
            for at, channel, text in list(witness.arrived)
            if at > since - _CLOCK_SKEW_SECONDS and channel == self.source.chat_id
        )
        arrived = list(here)
        return bool(self.adapter) and all(
            _is_in(text, arrived) for text in self._chunks(self.without_files(answer))
        )

    def has_had_any_post(self, witness: Witness, since: float) -> bool:
        """Hermes may deliver an answer in other words, or as a file."""
        return witness.has_seen_any(self.source.chat_id, self.source.thread_id or "", since)

    def without_files(self, answer: str) -> str:
        """Hermes uploads the files that an answer names, and leaves their names out of the text."""
        return hermes.without_attachments(answer) or answer

    def release_hermes_from_answer(self, since: float) -> None:
        private.forget_failed_answers(self.session_key, since)

    def delete(self, ts: str) -> None:
        if not (client := self.slack_client):
            raise NotSent(may_have_arrived=False)
        self._call(client.chat_delete(channel=self.source.chat_id, ts=ts))

    def show_status(self, text: str, stops: str, ts: str = "") -> str:
        """It is posted, or takes the place of `ts`. Its button stops the request whose id is `stops`."""
        if not (client := self.slack_client):
            raise NotSent(may_have_arrived=False)
        text = self.adapter.format_message(text)
        blocks = _blocks(text, [_button("Stop", CANCEL, stops)] if stops else [])
        message = {"channel": self.source.chat_id, "text": _cut(text), "blocks": blocks}
        if ts:
            return str(self._call(client.chat_update(**message, ts=ts))["ts"])
        return str(self._call(client.chat_postMessage(**message, thread_ts=self.source.thread_id))["ts"])

    def keep_hermes_from_marking(self, ts: str) -> None:
        private.stop_marking(self.adapter, ts)

    def mark(self, ts: str, name: str, earlier: set[str]) -> None:
        """Slack refuses to remove a reaction that is not there, and not every app may add one."""
        if not (client := self.slack_client):
            raise NotSent(may_have_arrived=False)
        message = {"channel": self.source.chat_id, "timestamp": ts}
        for wrong in sorted(earlier - {name}):
            with suppress(PermissionError):
                self._call(client.reactions_remove(**message, name=wrong))
        with suppress(PermissionError):
            self._call(client.reactions_add(**message, name=name))

    def slack_name(self, id: str) -> str | None:
        """A person's or a channel's. Not every app may read them."""
        if not (client := self.slack_client):
            return None
        with suppress(NotSent, PermissionError):
            if id.startswith(("U", "W")):
                user = self._call(client.users_info(user=id))["user"]
                return user.get("profile", {}).get("display_name") or user.get("real_name") or None
            if id == self.source.chat_id:
                name = self._call(client.conversations_info(channel=id))["channel"].get("name")
                return f"#{name}" if name else None
        return None

    def _posted_since(self, client: Any, at: float) -> list[str]:
        """Where the bot may not read the thread, a post is sent again sooner than lost."""
        since = {"channel": self.source.chat_id, "oldest": f"{at - _CLOCK_SKEW_SECONDS:.6f}"}
        ts = self.source.thread_id
        reading = (
            client.conversations_replies(**since, ts=ts) if ts else client.conversations_history(**since)
        )
        try:
            messages = self._call(reading)["messages"]
        except PermissionError:
            return []
        return [each.get("text", "") for each in messages if each.get("bot_id")]

    def _call(self, request: Coroutine[Any, Any, T], *, is_partial: bool = False) -> T:
        try:
            return self.run(request)
        except Exception as error:
            response: Any = getattr(error, "response", None)  # without one, the network failed
            if (status := getattr(response, "status_code", 500)) == 429:
                headers = {name.lower(): value for name, value in response.headers.items()}
                raise NotSent(float(headers.get("retry-after", 60)), may_have_arrived=is_partial) from error
            if status >= 500 or response.get("error") in _PASSING_ERRORS:
                raise NotSent from error
            raise PermissionError(f"Slack refused: {response.get('error')}") from error

    def start_turn_if_idle(self, text: str) -> bool:
        return self.run(self._start_turn_if_idle(text))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        loop: Any = private.event_loop(self.runner)
        return asyncio.run_coroutine_threadsafe(work, loop).result(_TIMEOUT_SECONDS)

    async def _start_turn_if_idle(self, text: str) -> bool:
        """On the loop, no message can arrive between the look and the start."""
        if not self.is_idle:
            return False
        identity = private.identity_prompt(self.adapter, self.source)
        await self.adapter.handle_message(hermes.internal_message(self.adapter, self.source, text, identity))
        return True


def _letters(text: str) -> str:
    """Slack rewrites links, emoji and signs in what it stores, so only letters and digits are compared."""
    return re.sub(r"&\w+;|<[^|<>]*\||:[a-z\d_+-]+:|[\W_]", "", text)


def _is_in(text: str, arrived: list[str]) -> bool:
    """Hermes may put words of its own before a text, and Slack may split a long one."""
    letters, posts = _letters(text) or text, [_letters(each) or each for each in arrived]
    if len(letters) <= _COMPARED_CHARACTERS:
        return any(post.endswith(letters) for post in posts)
    return all(
        end in "".join(posts) for end in (letters[:_COMPARED_CHARACTERS], letters[-_COMPARED_CHARACTERS:])
    )


def _cut(text: str) -> str:
    """`chat.update` refuses a longer text. Beside blocks, only notifications show it."""
    return text.encode()[:_TEXT_BYTES].decode(errors="ignore")


def _blocks(text: str, buttons: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Slack finds neither mentions nor links in verbatim text, so each link is marked as one."""
    sections = [""]
    for line in _BARE_LINK.sub(lambda found: found[1] or f"<{found[0]}>", text).split("\n"):
        if len(sections[-1]) + len(line) >= _SECTION_CHARACTERS:
            sections.append("")
        sections[-1] += f"{line[: _SECTION_CHARACTERS - 1]}\n"
    texts = ({"type": "mrkdwn", "text": each.strip(), "verbatim": True} for each in sections if each.strip())
    blocks: list[dict[str, Any]] = [{"type": "section", "text": each} for each in texts]
    return [*blocks, {"type": "actions", "elements": buttons}] if buttons else blocks


def _button(label: str, action_id: str, value: str) -> dict[str, Any]:
    text = {"type": "plain_text", "text": label}
    return {"type": "button", "text": text, "action_id": action_id, "value": value}


def _sent_by(source: Any, user_id: str) -> Any:
    if not user_id or source.user_id == user_id:
        return source
    return replace(
        source, user_id=user_id, user_name=None, user_id_alt=None, role_authorized=False, is_bot=False
    )
