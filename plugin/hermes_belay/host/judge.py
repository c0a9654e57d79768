"""Asks a fresh model call what people meant. Whatever goes wrong, the result is no verdict."""

import logging

from ..policy.brief import Brief
from ..policy.calls import Call
from ..policy.cost import Tokens
from ..policy.day import first_reached
from ..policy.judging import Question, Verdict, about_outcome, about_repetition
from ..policy.lifecycle import Event
from ..settings import Continue, Judge, Mode, Settings
from . import hermes, lifecycle, private
from .money import charging
from .request import LiveRequest
from .runtime import Runtime
from .turn import Turn

logger = logging.getLogger("hermes_belay")

_TIMEOUT_SECONDS, _AWAITED_SECONDS = 90, 25
_MOST_TOKENS = 2000  # a reasoning model thinks before its one word
_EVENTS = {
    Verdict.DONE: Event.JUDGED_DONE,
    Verdict.GOES_ON: Event.JUDGED_GOES_ON,
    Verdict.WAITS: Event.JUDGED_WAITS,
    Verdict.STOPPED: Event.JUDGED_STOPPED,
    Verdict.JOB: Event.JUDGED_JOB,
}


def is_on(settings: Settings) -> bool:
    return settings.mode != Mode.OBSERVE and settings.judge != Judge.OFF


def settle(runtime: Runtime, job: LiveRequest, nonce: str | None) -> None:
    """A verdict is dropped if anything has happened to the request since it was asked for."""
    verdict, settings = None, runtime.configured().on(job.row.platform)
    with runtime.guard("the judge"):
        with job.lock:
            is_wanted = (
                job.brief.talk and (job.needs_verdict or settings.judge == Judge.ALWAYS) and is_on(settings)
            )
            question = about_outcome(job.brief, running_for(runtime, job)) if is_wanted else None
        verdict = question and ask(runtime, job, runtime.last_turns.get(job.id), question)
    with job.lock:
        if job.row.nonce == nonce:
            event = _EVENTS[Verdict(verdict)] if verdict else Event.NO_VERDICT
            lifecycle.apply(runtime, job, event, may_push=settings.phases.continue_ == Continue.AUTO)


def is_finished(runtime: Runtime, turn: Turn, brief: Brief) -> bool:
    """For a turn whose reader gets nothing but its answer, and whose plan has items left."""
    question = about_outcome(brief)
    return (
        is_on(turn.settings) and ask(runtime, turn.request, turn, question, is_awaited=True) == Verdict.DONE
    )


def repeats_asked_for(runtime: Runtime, turn: Turn, call: Call) -> int:
    """The loop rules know only English, so before they first refuse, the judge reads the request."""
    if not (is_on(turn.settings) and turn.brief.asked):
        return 0
    question = about_repetition(turn.brief, call.tool, hermes.redacted(str(call.arguments)))
    return int(ask(runtime, turn.request, turn, question, is_awaited=True) or 0)


def ask(
    runtime: Runtime, request: LiveRequest, turn: Turn | None, question: Question, *, is_awaited: bool = False
) -> str | None:
    """Never hold the request's lock here. If a turn waits for the answer, it is given less time."""
    request = turn.request if turn else request
    if first_reached(request.spend.day) and (not turn or turn.enforces):
        return None
    try:
        with charging.asking_for_verdict():
            reply = runtime.plugin_context.llm.complete(
                question.messages,
                max_tokens=_MOST_TOKENS,
                timeout=_AWAITED_SECONDS if is_awaited else _TIMEOUT_SECONDS,
                purpose="belay verdict",
            )
    except Exception as error:
        logger.warning("belay: the judge gave no verdict: %s", hermes.redacted(repr(error)))
        answer = None
    else:
        usage, answer = reply.usage, question.answer_in(reply.text)
        tokens = Tokens(
            usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
        )
        charging.charge_verdict(runtime, request, turn, reply.model, reply.provider, tokens)
    if turn:
        with request.lock:
            turn.telemetry.event("verdict", (answer or "none").lower())
            request.sync()
    return answer


def running_for(runtime: Runtime, job: LiveRequest) -> list[str]:
    """Only what will wake the bot can keep a promise. A server that was left running will not."""
    parents = (parent for parent, _ in list(runtime.expected_children.values()))
    workers = [*parents, *(turn for turn in runtime.running_turns() if turn.surface.is_delegated)]
    commands = [
        f"command: {hermes.redacted(command)}"
        for name, command in private.running_jobs().items()
        if private.job_reports_back(name)
        and (link := runtime.requests.link_of(name))
        and link.request_id == job.id
    ]
    return [*commands, *("a subagent" for turn in workers if turn.job is job)]
