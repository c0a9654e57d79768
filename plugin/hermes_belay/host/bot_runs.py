"""Two bots can answer each other for ever. A run of such exchanges is one request, so that it ends."""

import time
from dataclasses import dataclass

from .. import markers
from ..policy.judging import REPLY, about_message
from ..policy.replay import text_of
from . import hermes, judge
from .events import Place
from .request import LiveRequest, remember
from .runtime import Runtime

_PROMPT_SECONDS = 60


@dataclass
class Run:
    request: LiveRequest
    replies: int = 1


def continued_by(runtime: Runtime, place: Place, message: object) -> Run | None:
    """An alert is no reply, however many come. With no verdict, a message that follows at once is one."""
    run: Run | None = runtime.bot_runs.pop(place.session_key, None)
    settings = runtime.configured().on(place.platform) if run else None
    if not (run and settings and settings.request.max_bot_replies and runtime.inbox.is_bot(place)):
        return None
    request, verdict = run.request, None
    is_prompt = time.time() - request.row.updated_at < _PROMPT_SECONDS
    if judge.is_on(settings) and request.brief.talk:
        words = hermes.redacted(markers.without_context(str(text_of(message))))
        question = about_message(request.brief, words)
        verdict = judge.ask(runtime, request, runtime.last_turns.get(request.id), question, is_awaited=True)
    if not (verdict == REPLY if verdict else is_prompt):
        return None
    run.replies += 1
    remember(runtime.bot_runs, place.session_key, run)
    return run


def begin(runtime: Runtime, place: Place, request: LiveRequest) -> None:
    if runtime.inbox.is_bot(place):
        remember(runtime.bot_runs, place.session_key, Run(request))
