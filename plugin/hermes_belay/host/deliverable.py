"""What the model writes beside its `yield`. The turn ends there, so its reader must get it now, and once."""

from typing import Any

from ..policy.situation import Surface
from ..wording import to_people
from . import hermes, private
from .runtime import Runtime
from .turn import Turn


def note_response(turn: Turn, message: Any) -> bool:
    """The result is False if the model wrote nothing. From 0.19, Codex's commentary is not in the content."""
    agent, content = turn.loop.agent, str(message.content or "")
    items = getattr(message, "codex_message_items", None) or ()
    commentary = [
        part["text"] for item in items if item.get("phase") == "commentary" for part in item["content"]
    ]
    written = []
    for text in filter(None, [*(each for each in commentary if each.strip() not in content), content]):
        bare = private.without_reasoning(agent, text)
        if visible := (text if bare is None else bare).strip():
            was_streamed = "".join(visible.split()) in "".join(private.streamed_text(agent).split())
            written.append((visible, was_streamed))
    turn.work.add_written(written, continues=turn.loop.step.follows_text)
    return bool(written)


def post_if_unseen(runtime: Runtime, turn: Turn) -> None:
    """Hermes shows such text in a chat only under some settings, and has done so before any tool runs."""
    if turn.has_thread and (text := take_unseen(turn)):
        runtime.post(turn.job, to_people.without_mentions(hermes.redacted(text)))


def take_unseen(turn: Turn) -> str:
    """A parent agent, a cron job's reader and a one-shot caller see nothing but the turn's answer."""
    written = turn.work.take_written()
    if not turn.surface.has_next_turn:
        return "\n\n".join(text for text, _ in written)
    printed = turn.loop.step.text if turn.surface == Surface.TERMINAL else ""
    return "\n\n".join(
        text
        for text, was_streamed in written
        if not (was_streamed or text in printed or _was_shown(turn.loop.agent, text))
    )


def _was_shown(agent: Any, text: str) -> bool:
    """Hermes redacts commentary before it shows it."""
    return any(private.was_shown_between_steps(agent, each) for each in (text, hermes.redacted(text)))
