"""The fake Slack against Slack's method reference (docs.slack.dev) and the limits in slack_sdk's models."""

import json
import urllib.error
import urllib.request
from urllib.parse import urlencode, urlsplit

import aiohttp
import pytest

from belay_regression.background import Background
from belay_regression.slack import ALICE, BOT, CHANNEL, GROUP_DM, PRIVATE_CHANNEL, FakeSlack, Message


class Client:
    def __init__(self, background):
        slack = FakeSlack()
        self.space, self.run = slack.add_workspace(), background.run
        self.url = f"http://127.0.0.1:{background.serve(slack.app())}"

    def request(self, url, body=None, token=None, **headers):
        headers["Authorization"] = f"Bearer {self.space.bot_token if token is None else token}"
        request = urllib.request.Request(self.url + urlsplit(url).path, body, headers)
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

    def call(self, method, token=None, **arguments):
        as_json = {"Content-Type": "application/json"}
        return json.load(self.request(f"/api/{method}", json.dumps(arguments).encode(), token, **as_json))

    def write(self, text, channel=CHANNEL, **fields):
        return self.run(self.space.publish(Message(channel, "", ALICE, text, **fields)))

    @property
    def events(self):
        return [envelope["payload"]["event"] for envelope in self.space.socket.unacknowledged.values()]


@pytest.fixture
def slack():
    background = Background()
    yield Client(background)
    background.close()


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def buttons(*changes):
    label = {"type": "plain_text", "text": "Go"}
    return {"type": "actions", "elements": [{"type": "button", "text": label, **each} for each in changes]}


HERS, MINE = "ts of Alice's message", "ts of the bot's message"
POST = {"channel": CHANNEL, "text": "hello"}
DOCUMENTED_ERRORS = [
    ("chat.postMessage", POST | {"channel": "C0NOWHERE0"}, "channel_not_found"),
    ("chat.postMessage", POST | {"text": ""}, "no_text"),
    ("chat.postMessage", POST | {"markdown_text": "**hello**"}, "markdown_text_conflict"),
    ("chat.postMessage", POST | {"attachments": [{"text": "x"}] * 101}, "too_many_attachments"),
    ("chat.postMessage", POST | {"blocks": "[{"}, "invalid_blocks_format"),
    ("chat.postMessage", POST | {"blocks": [section("x")] * 51}, "invalid_blocks"),
    ("chat.postMessage", POST | {"blocks": [section("x" * 3001)]}, "invalid_blocks"),
    ("chat.postMessage", POST | {"blocks": [{"type": "markdown", "text": "x" * 12_001}]}, "invalid_blocks"),
    ("chat.postMessage", POST | {"blocks": [buttons({"value": "x" * 2001})]}, "invalid_blocks"),
    (
        "chat.postMessage",
        POST | {"blocks": [buttons({"action_id": "a"}, {"action_id": "a"})]},
        "invalid_blocks",
    ),
    ("chat.postEphemeral", POST | {"user": "U0NOBODY00"}, "user_not_in_channel"),
    ("chat.update", POST | {"ts": "1.000001"}, "message_not_found"),
    ("chat.update", POST | {"ts": HERS}, "cant_update_message"),
    ("chat.update", POST | {"ts": MINE, "text": "x" * 4001}, "msg_too_long"),
    ("chat.update", POST | {"ts": MINE, "text": "é" * 2001}, "msg_too_long"),
    ("conversations.history", {"channel": GROUP_DM}, "missing_scope"),
    ("users.conversations", {"types": "im,mpim"}, "missing_scope"),
    ("chat.delete", {"channel": CHANNEL, "ts": HERS}, "cant_delete_message"),
    ("reactions.add", {"name": "eyes"}, "no_item_specified"),
    ("reactions.add", {"channel": CHANNEL, "timestamp": HERS, "name": "👀"}, "invalid_name"),
    ("reactions.add", {"channel": CHANNEL, "timestamp": HERS, "name": "tada"}, "already_reacted"),
    ("reactions.remove", {"channel": CHANNEL, "timestamp": HERS, "name": "eyes"}, "no_reaction"),
    ("conversations.replies", {"channel": CHANNEL, "ts": "1.000001"}, "thread_not_found"),
    ("conversations.replies", {"channel": CHANNEL, "ts": HERS, "cursor": "stale"}, "invalid_cursor"),
    ("conversations.info", {"channel": "C0NOWHERE0"}, "channel_not_found"),
    ("conversations.open", {}, "users_list_not_supplied"),
    ("users.conversations", {"types": "channel"}, "invalid_types"),
    ("users.info", {"user": "U0NOBODY00"}, "user_not_found"),
    (
        "assistant.threads.setStatus",
        {"channel_id": CHANNEL, "thread_ts": "1.1", "status": ""},
        "invalid_thread_ts",
    ),
    ("files.info", {"file": "F0"}, "file_not_found"),
    ("files.getUploadURLExternal", {"filename": "empty.txt", "length": 0}, "missing_argument"),
    ("apps.connections.open", {}, "not_allowed_token_type"),
    ("auth.test", {"token": "xoxb-other"}, "invalid_auth"),
    ("auth.test", {"token": ""}, "not_authed"),
]


@pytest.mark.parametrize(("method", "arguments", "error"), DOCUMENTED_ERRORS)
def test_a_bad_call_gets_the_documented_error(slack, method, arguments, error):
    slack.space.scopes.add("reactions:write")
    stamps = {
        HERS: slack.write("hi", reactions=["tada"]).ts,
        MINE: slack.call("chat.postMessage", **POST)["ts"],
    }
    arguments = {name: stamps.get(str(value), value) for name, value in arguments.items()}

    reply = slack.call(method, **arguments)

    assert (reply["ok"], reply["error"]) == (False, error)
    assert [message.text for message in slack.space.messages] == ["hi", "hello"]


def test_the_app_has_only_the_scopes_of_hermess_manifest(slack):
    slack.write("hello", GROUP_DM)
    assert slack.events == []

    reply = slack.call("reactions.add", channel=CHANNEL, timestamp=slack.write("hi").ts, name="eyes")

    assert (reply["error"], reply["needed"]) == ("missing_scope", "reactions:write")
    assert slack.request("/api/auth.test").headers["x-oauth-scopes"] == reply["provided"]
    assert "chat:write" in reply["provided"].split(",")


def test_what_is_just_within_the_limits_is_accepted(slack):
    blocks = [*[section("x" * 3000)] * 2, *[section("x")] * 47, buttons({"value": "x" * 2000})]

    ts = slack.call("chat.postMessage", **POST, blocks=blocks)["ts"]

    assert slack.call("chat.update", channel=CHANNEL, ts=ts, text="x" * 4000)["ok"]


def test_an_unknown_method_is_refused_and_reported(slack):
    assert slack.call("canvases.create", channel=CHANNEL) == {"ok": False, "error": "unknown_method"}
    assert slack.space.unknown_methods == ["canvases.create"]


def test_a_post_is_cut_at_40000_characters_without_an_error(slack):
    reply = slack.call("chat.postMessage", channel="#general", text="é" * 40_001)

    assert (reply["channel"], reply["message"]["text"]) == (CHANNEL, "é" * 40_000)


def test_a_rate_limit_is_http_429_with_retry_after(slack):
    slack.space.rate_limit_next("chat.postMessage", retry_after=7)

    with pytest.raises(urllib.error.HTTPError) as refused:
        slack.call("chat.postMessage", **POST)

    assert (refused.value.code, refused.value.headers["Retry-After"]) == (429, "7")
    assert json.load(refused.value) == {"ok": False, "error": "ratelimited"}
    assert slack.call("chat.postMessage", **POST)["ok"]


def test_a_thread_is_read_from_its_parent_in_pages_and_ranges(slack):
    parent = slack.write("parent")
    first, second, _ = (slack.write(text, thread_ts=parent.ts) for text in ("one", "two", "three"))

    def read(**arguments):
        reply = slack.call("conversations.replies", channel=CHANNEL, ts=parent.ts, **arguments)
        return [message["text"] for message in reply["messages"]], reply

    texts, page = read(limit=2)
    assert (texts, page["has_more"]) == (["parent", "one"], True)
    assert (page["messages"][0]["thread_ts"], page["messages"][0]["reply_count"]) == (parent.ts, 3)
    assert read(cursor=page["response_metadata"]["next_cursor"])[0] == ["two", "three"]
    assert read(oldest=first.ts)[0] == ["parent", "two", "three"]
    assert read(latest=second.ts, inclusive=True)[0] == ["parent", "one", "two"]


def test_a_file_is_uploaded_in_three_steps_and_fetched_with_the_token(slack):
    form = urlencode({"filename": "a.txt", "length": 3}).encode()
    ticket = json.load(slack.request("/api/files.getUploadURLExternal", form))
    slack.request(ticket["upload_url"], b"abc")
    done = slack.call("files.completeUploadExternal", files=[{"id": ticket["file_id"]}], channel_id=CHANNEL)

    url = done["files"][0]["url_private_download"]
    assert slack.request(url).read() == b"abc"
    assert slack.request(url, token="").headers.get_content_type() == "text/html"
    assert [(event["type"], event.get("subtype")) for event in slack.events] == [
        ("message", "file_share"),
        ("file_shared", None),
    ]


@pytest.mark.parametrize(
    ("channel", "kind"),
    [(CHANNEL, "channel"), (PRIVATE_CHANNEL, "group"), (GROUP_DM, "mpim"), (ALICE.dm_channel, "im")],
)
def test_a_mention_comes_as_text_and_rich_text_and_outside_a_dm_twice(slack, channel, kind):
    slack.space.scopes.add("mpim:history")
    slack.write(f"<@{BOT.id}> 1 &lt; 2", channel)

    message, *others = slack.events

    assert (message["type"], message["channel_type"]) == ("message", kind)
    assert message["blocks"][0]["elements"][0]["elements"] == [
        {"type": "user", "user_id": BOT.id},
        {"type": "text", "text": " 1 < 2"},
    ]
    assert [(e["type"], e["ts"]) for e in others] == (
        [] if kind == "im" else [("app_mention", message["ts"])]
    )


def test_the_socket_greets_and_repeats_what_was_not_acknowledged(slack):
    ticket = urlsplit(slack.call("apps.connections.open", slack.space.app_token)["url"]).query

    slack.space.socket.speed = 0

    async def converse():
        async with aiohttp.ClientSession() as session:
            async with session.ws_connect(f"{slack.url}/link/?{ticket}") as socket:
                hello = await socket.receive_json()
                for text in ("heard", "missed"):
                    await slack.space.publish(Message(CHANNEL, "", ALICE, text))
                heard = await socket.receive_json()
                await socket.send_json({"envelope_id": heard["envelope_id"]})
            async with session.ws_connect(f"{slack.url}/link/?{ticket}") as socket:
                await socket.receive_json()
                await slack.space.socket.skip(3)
                await slack.space.socket.ask_to_refresh()
                return hello, heard, await socket.receive_json(), await socket.receive_json()

    hello, heard, repeated, refresh = slack.run(converse())

    assert (hello["type"], hello["num_connections"]) == ("hello", 1)
    assert (heard["type"], heard["accepts_response_payload"], heard["retry_attempt"]) == (
        "events_api",
        False,
        0,
    )
    assert (heard["payload"]["type"], heard["payload"]["team_id"]) == ("event_callback", slack.space.team)
    assert (repeated["payload"]["event"]["text"], repeated["retry_attempt"]) == ("missed", 1)
    assert (refresh["type"], refresh["reason"]) == ("disconnect", "refresh_requested")


def test_an_event_is_retried_at_once_after_one_minute_and_after_five_and_then_never(slack):
    socket, attempts = slack.space.socket, []
    socket.speed = 0
    slack.write("anybody there?")

    for seconds in (0, 59, 1, 239, 1, 3600):
        slack.run(socket.skip(seconds))
        attempts.append(socket.sent)

    assert attempts == [2, 2, 3, 3, 4, 4]
    assert (slack.events, len(socket.given_up)) == ([], 1)


def test_the_history_has_no_replies_and_tells_of_the_latest(slack):
    old, parent = slack.write("old"), slack.write("parent")
    reply = slack.write("reply", thread_ts=parent.ts)
    slack.write("new")

    found = slack.call("conversations.history", channel=CHANNEL, oldest=old.ts)["messages"]

    assert [(each["text"], each.get("latest_reply")) for each in found] == [
        ("new", None),
        ("parent", reply.ts),
    ]


def test_a_stream_grows_until_it_is_stopped(slack):
    asked = slack.write("Tell a story.")
    to = {"recipient_team_id": slack.space.team, "recipient_user_id": ALICE.id}
    begun = slack.call("chat.startStream", channel=CHANNEL, thread_ts=asked.ts, markdown_text="Once", **to)
    where = {"channel": CHANNEL, "ts": begun["ts"]}

    assert slack.call("chat.appendStream", **where, chunks=[{"type": "markdown_text", "text": " upon"}])["ok"]
    assert slack.call("chat.appendStream", **where, markdown_text="x" * 12_001)["error"] == "msg_too_long"
    assert slack.call("chat.update", **where, text="Twice")["error"] == "streaming_state_conflict"
    ended = slack.call("chat.stopStream", **where, markdown_text=" a time")["message"]

    assert (ended["text"], ended["thread_ts"]) == ("Once upon a time", asked.ts)
    late = slack.call("chat.appendStream", **where, markdown_text="!")
    assert late["error"] == "message_not_in_streaming_state"


def test_a_stream_needs_its_reader_except_in_a_direct_message(slack):
    def start(channel):
        thread = {"channel": channel, "thread_ts": slack.write("Hello.", channel).ts}
        return slack.call("chat.startStream", **thread, recipient_team_id=slack.space.team).get("error")

    assert (start(CHANNEL), start(ALICE.dm_channel)) == ("missing_recipient_user_id", None)
