"""Which OAuth scope each call and event needs."""

from belay_regression.slack.directory import CONVERSATIONS, Json, conversation_type

MANIFEST_SCOPES = frozenset(
    """app_mentions:read assistant:write channels:history channels:read chat:write commands files:read
    files:write groups:history groups:read im:history im:read im:write users:read""".split()
)
"""What `hermes slack manifest` asks for in 0.17.0. An app keeps its scopes when Hermes is upgraded.

Later manifests add `mpim:history`, `mpim:read` and `reactions:read`. None has `reactions:write`.
"""

_PREFIXES = {"public_channel": "channels", "private_channel": "groups", "mpim": "mpim", "im": "im"}
_BY_METHOD_OR_FAMILY = {
    "agents": "chat:write",
    "assistant": "assistant:write",
    "chat": "chat:write",
    "conversations.open": "im:write",
    "files": "files:write",
    "files.info": "files:read",
    "reactions": "reactions:write",
    "users.info": "users:read",
}
_BY_CHANNEL = {
    "conversations.history": "history",
    "conversations.info": "read",
    "conversations.replies": "history",
}


def for_call(method: str, arguments: Json) -> set[str]:
    if method in ("users.conversations", "conversations.list"):
        types = [name.strip() for name in str(arguments.get("types", "public_channel")).split(",")]
        return {f"{_PREFIXES[name]}:read" for name in types if name in _PREFIXES}
    if method in _BY_CHANNEL and (channel := str(arguments.get("channel"))) in CONVERSATIONS:
        return {_of_channel(channel, _BY_CHANNEL[method])}
    scope = _BY_METHOD_OR_FAMILY.get(method) or _BY_METHOD_OR_FAMILY.get(method.partition(".")[0])
    return {scope} if scope else set()


def for_event(event: Json) -> set[str]:
    if event["type"] == "message":
        return {_of_channel(event["channel"], "history")}
    return {"app_mentions:read"} if event["type"] == "app_mention" else set()


def _of_channel(channel: str, right: str) -> str:
    return f"{_PREFIXES[conversation_type(channel)]}:{right}"
