"""A run as text for people: the thread as colleagues saw it, and what the model was sent."""

import html
import json
import re

from belay_regression.model import Message, ModelCall
from belay_regression.sandbox import Thread
from belay_regression.slack import BOT
from belay_upgrade.database import STATE_DB, opened

_LAST_TOOL_CALLS = """
SELECT tool_calls FROM messages WHERE tool_calls NOT NULL
AND session_id = (SELECT session_id FROM messages ORDER BY id DESC LIMIT 1) ORDER BY id DESC LIMIT 1
"""
_SYMBOL = re.compile(r":[\w+-]+:")


def words_in(thread: Thread) -> int:
    return sum(any(map(str.isalnum, word)) for word in _SYMBOL.sub("", html.unescape(thread.text)).split())


def thread_text(thread: Thread) -> str:
    posts = []
    for post in thread.bot.slack.thread(thread.channel, thread.ts):
        extras = [*(f"[{label}]" for label in post.buttons), *(f"(:{name}:)" for name in post.reactions)]
        text = html.unescape(post.text.replace(f"<@{BOT.id}>", "@bot"))
        posts.append(" ".join([f"{'bot' if post.from_bot else post.user.name}: {text}", *extras]))
    return "\n\n".join(posts) + "\n"


def transcript_text(calls: list[ModelCall], thread: Thread) -> str:
    """Each call shows what was new in it, so a reply stands at the beginning of the next call."""
    lines, earlier = [], list[Message]()
    for number, call in enumerate(calls, 1):
        lines.append(f"--- Call {number}")
        for message in (each for each in call.messages if each not in earlier):
            uses = [
                f"{tool.name}({json.dumps(tool.arguments, ensure_ascii=False)})" for tool in message.tools
            ]
            lines.append(f"{message.role}: {' '.join(filter(None, [message.text, *uses]))}")
        earlier += call.messages
    if unanswered := _last_tool_calls(thread, {tool.id for each in earlier for tool in each.tools}):
        lines += ["--- The last reply", f"assistant: {unanswered}"]
    return "\n".join([*lines, "--- The thread", thread_text(thread)])


def _last_tool_calls(thread: Thread, shown: set[str]) -> str:
    """When the plugin ends a turn, no later call shows the reply that led to it. Hermes's history does."""
    with opened(thread.bot.home.path / STATE_DB) as db:
        row = db.execute(_LAST_TOOL_CALLS).fetchone()
    calls = [call["function"] for call in json.loads(row[0] if row else "[]") if call["id"] not in shown]
    return " ".join(f"{call['name']}({call['arguments']})" for call in calls)
